package views

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store/quota"
	"spine/themes"
	"spine/views/widget"
)

// Allowances is a day's tokens against the limits. Servers and clients appear if they have one.
type Allowances struct {
	Date string `json:"date"`
	quota.Status
	Servers map[string]quota.Status `json:"servers,omitempty"`
	Clients map[string]quota.Status `json:"clients,omitempty"`
}

// AllowancesOf holds a day's spending against the limits of cfg.
func AllowancesOf(cfg *configs.Config, day string, spending quota.Spending) Allowances {
	a := Allowances{day, quota.Against(spending.Total, cfg.TokenBudget.DailyLimit), map[string]quota.Status{}, map[string]quota.Status{}}
	for _, server := range cfg.Servers {
		if server.TokenLimit > 0 {
			a.Servers[server.Name] = quota.Against(spending.Servers[server.Name], server.TokenLimit)
		}
	}
	for _, client := range cfg.Clients {
		if client.DailyLimit > 0 {
			a.Clients[client.Name] = quota.Against(spending.Users[client.Name], client.DailyLimit)
		}
	}
	return a
}

// gauge is one of Allowances, with its name.
type gauge struct {
	name widget.Line
	quota.Status
}

// gauges shows the overall allowance, and then those of servers and named clients, the fullest first.
func (e *Env) gauges(today quota.Spending, width int) (b widget.Block) {
	allowances := AllowancesOf(e.Config, quota.Day(time.Now()), today)
	all := []gauge{{title("all"), allowances.Status}}
	for _, name := range slices.Sorted(maps.Keys(allowances.Servers)) {
		all = append(all, gauge{plain(name), allowances.Servers[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(allowances.Clients)) {
		all = append(all, gauge{plain("@" + name), allowances.Clients[name]})
	}
	slices.SortStableFunc(all[1:], func(a, b gauge) int { return cmp.Compare(b.Share, a.Share) })
	table := widget.NewTable(width, []widget.Column{
		{Width: 7, Grow: 1}, {Width: 4, Grow: 4}, {Width: 13, Right: true, Spare: 1}, {Width: 6, Right: true},
	}...)
	for _, g := range all {
		b = append(b, g.row(table, e.Config.TokenBudget.WarnAt))
	}
	return b
}

func (g gauge) row(table widget.Table, warnAt float64) widget.Line {
	if g.Limit == 0 {
		return g.name.Fit(table.Width(0)+2).Add(themes.Plain, widget.Count(g.Used, "token")).Add(themes.Muted, " · no limit")
	}
	role, sign := themes.Good, ""
	if g.Remaining == 0 {
		role, sign = themes.Bad, "✗ "
	} else if g.Share >= warnAt {
		role, sign = themes.Warn, "! "
	}
	return table.Row(g.name, widget.Gauge(role, g.Share, table.Width(1)),
		plain(widget.Number(g.Used)).Add(themes.Muted, " / "+widget.Number(g.Limit)),
		widget.Text(role, fmt.Sprintf("%s%d%%", sign, min(100*g.Used/g.Limit, 999))))
}

// toolsCost says what the definitions of the tools cost on each turn, before and after minifying.
func (e *Env) toolsCost() widget.Block {
	tools := e.tools(func(t *ipc.Tool) bool { return t.Hidden == "" })
	if len(tools) == 0 {
		return nil
	}
	return fact("Tools", cost(tools...))
}
