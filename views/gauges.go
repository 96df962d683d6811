package views

import (
	"fmt"

	"spine/ipc"
	"spine/store"
	"spine/themes"
	"spine/views/widget"
)

// gauges shows today's tokens against each limit: overall, by server and by named client.
func (e *Env) gauges(today store.Spending, width int) (b widget.Block) {
	table := widget.NewTable(width, widget.Column{Width: 7, Grow: 1}, widget.Column{Width: 4, Grow: 4},
		widget.Column{Width: 13, Right: true, Spare: 1}, widget.Column{Width: 6, Right: true})
	row := func(name widget.Line, used, limit int64) widget.Line {
		if limit == 0 {
			return name.Fit(table.Width(0)+2).Add(themes.Plain, widget.Count(used, "token")).Add(themes.Muted, " · no limit")
		}
		share, role, sign := float64(used)/float64(limit), themes.Good, ""
		if share >= 1 {
			role, sign = themes.Bad, "✗ "
		} else if share >= e.Config.TokenBudget.WarnAt {
			role, sign = themes.Warn, "! "
		}
		return table.Row(name, widget.Gauge(role, share, table.Width(1)),
			plain(widget.Number(used)).Add(themes.Muted, " / "+widget.Number(limit)),
			widget.Text(role, fmt.Sprintf("%s%d%%", sign, min(int(100*share), 999))))
	}
	b = widget.Block{row(title("all"), today.Total, e.Config.TokenBudget.DailyLimit)}
	for _, server := range e.Config.Servers {
		if server.TokenLimit > 0 {
			b = append(b, row(plain(server.Name), today.Servers[server.Name], server.TokenLimit))
		}
	}
	for _, client := range e.Config.Clients {
		if client.DailyLimit > 0 {
			b = append(b, row(plain("@"+client.Name), today.Users[client.Name], client.DailyLimit))
		}
	}
	return b
}

// listing says what the definitions of the tools cost on each turn, before and after minifying.
func (e *Env) listing() widget.Block {
	tools := e.tools(func(t *ipc.Tool) bool { return t.Hidden == "" })
	if len(tools) == 0 {
		return nil
	}
	return fact("Tools", cost(tools...))
}
