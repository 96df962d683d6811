package views

import (
	"cmp"
	"fmt"
	"slices"

	"spine/ipc"
	"spine/store/quota"
	"spine/themes"
	"spine/views/widget"
)

// allowance is today's tokens against one limit, or none.
type allowance struct {
	name widget.Line
	quota.Status
}

// gauges shows the overall allowance, and then those of servers and named clients, the fullest first.
func (e *Env) gauges(today quota.Spending, width int) (b widget.Block) {
	all := []allowance{{title("all"), quota.Against(today.Total, e.Config.TokenBudget.DailyLimit)}}
	for _, server := range e.Config.Servers {
		if server.TokenLimit > 0 {
			all = append(all, allowance{plain(server.Name), quota.Against(today.Servers[server.Name], server.TokenLimit)})
		}
	}
	for _, client := range e.Config.Clients {
		if client.DailyLimit > 0 {
			all = append(all, allowance{plain("@" + client.Name), quota.Against(today.Users[client.Name], client.DailyLimit)})
		}
	}
	slices.SortStableFunc(all[1:], func(a, b allowance) int { return cmp.Compare(b.Share, a.Share) })
	table := widget.NewTable(width, []widget.Column{
		{Width: 7, Grow: 1}, {Width: 4, Grow: 4}, {Width: 13, Right: true, Spare: 1}, {Width: 6, Right: true},
	}...)
	for _, a := range all {
		b = append(b, a.row(table, e.Config.TokenBudget.WarnAt))
	}
	return b
}

func (a allowance) row(table widget.Table, warnAt float64) widget.Line {
	if a.Limit == 0 {
		return a.name.Fit(table.Width(0)+2).Add(themes.Plain, widget.Count(a.Used, "token")).Add(themes.Muted, " · no limit")
	}
	role, sign := themes.Good, ""
	if a.Remaining == 0 {
		role, sign = themes.Bad, "✗ "
	} else if a.Share >= warnAt {
		role, sign = themes.Warn, "! "
	}
	return table.Row(a.name, widget.Gauge(role, a.Share, table.Width(1)),
		plain(widget.Number(a.Used)).Add(themes.Muted, " / "+widget.Number(a.Limit)),
		widget.Text(role, fmt.Sprintf("%s%d%%", sign, min(100*a.Used/a.Limit, 999))))
}

// toolsCost says what the definitions of the tools cost on each turn, before and after minifying.
func (e *Env) toolsCost() widget.Block {
	tools := e.tools(func(t *ipc.Tool) bool { return t.Hidden == "" })
	if len(tools) == 0 {
		return nil
	}
	return fact("Tools", cost(tools...))
}
