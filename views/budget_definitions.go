package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

const (
	recentLists    = 100 // among which each client's latest is found
	costliestTools = 8
	worthRouting   = 4000 // tokens a turn
)

// definitions is what tools cost before any is called.
type definitions struct {
	lists []event.Event // each client's latest
	allTime
}

// allTime is what the whole trail and the cache know of servers. It is slow to read, and seldom changes.
type allTime struct {
	used   map[string]bool // the servers that have ever been called
	cached []ipc.Tool
}

// expense is a row of that table, with the edit of the config that cuts it.
type expense struct {
	name   widget.Line
	tokens int
	key    string // as the edit writes it
	edit   func(config []byte) ([]byte, error)
}

func latestLists(ctx context.Context, trail *store.Store, filter store.Filter) (latest []event.Event, err error) {
	filter.Types = []string{event.ToolList}
	lists, err := trail.Events(ctx, filter, 0, recentLists)
	for _, list := range lists {
		if !slices.ContainsFunc(latest, func(e event.Event) bool { return e.Client == list.Client && e.User == list.User }) {
			latest = append(latest, list)
		}
	}
	return latest, err
}

// loadAllTime reads the totals of the whole trail. With idle set, it also reads that config's cached tools.
func loadAllTime(ctx context.Context, trail *store.Store, manager ServerManager, idle *configs.Config) (s allTime, err error) {
	calls, err := trail.MostUsed(ctx, time.Unix(0, 0))
	s.used = map[string]bool{}
	for _, group := range calls {
		s.used[group.Server] = true
	}
	if idle != nil && len(idle.Servers) > 0 {
		s.cached, _ = manager.CachedTools(idle.Everywhere(project.Current())) // without them, the table has the clients alone
	}
	return s, err
}

func clientName(list event.Event) string {
	return cmp.Or(list.User, clients.Identify("", list.Client).ID, list.Client, "unnamed")
}

// perTurn says what the definitions cost each client in a turn.
func (d definitions) perTurn() widget.Block {
	var line widget.Line
	for _, list := range d.lists {
		if line != nil {
			line = line.Add(themes.Muted, " · ")
		}
		line = line.Add(themes.Muted, clientName(list)+" ").Add(themes.Plain, widget.Number(list.Tokens))
	}
	if line == nil {
		return nil
	}
	return fact("A turn", line)
}

// expenses lists the clients, the servers that were never used, and the costliest tools.
func (d definitions) expenses(env *Env) (rows []expense) {
	for _, list := range d.lists {
		name := clientName(list)
		row := expense{name: plain(name).Add(themes.Muted, " in each turn"), tokens: list.Tokens}
		if list.Tokens > worthRouting && env.Config.For(configs.Scope{Clients: []string{name}}).Routing.MaxTools == 0 {
			row.key = fmt.Sprint("max_tools = ", configs.RoutedTools)
			row.edit = func(config []byte) ([]byte, error) {
				return configs.SetClientKey(config, name, "max_tools", configs.RoutedTools)
			}
		}
		rows = append(rows, row)
	}
	tools := env.tools(func(*ipc.Tool) bool { return true })
	if len(tools) == 0 {
		tools = slices.Clone(d.cached)
	}
	tools = slices.DeleteFunc(tools, func(t ipc.Tool) bool { return t.Hidden != "" || t.AppOnly })
	for _, server := range env.Config.Servers {
		row := expense{name: plain(server.Name).Add(themes.Warn, " never used"), key: "enabled = false"}
		row.edit = func(config []byte) ([]byte, error) { return configs.SwitchServer(config, server.Name, "", false) }
		for _, tool := range toolsOf(server.Name, tools) {
			row.tokens += tool.ListedTokens
		}
		if row.tokens > 0 && d.used != nil && !d.used[server.Name] {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(tools, func(a, b ipc.Tool) int { return cmp.Compare(b.ListedTokens, a.ListedTokens) })
	for _, tool := range tools[:min(len(tools), costliestTools)] {
		rows = append(rows, expense{toolName(tool.Server, tool.Name), tool.ListedTokens, `action = "deny"`, func(config []byte) ([]byte, error) {
			return configs.SetRule(config, configs.Rule{Server: tool.Server, Pattern: configs.Literal(tool.Name), Action: "deny"})
		}})
	}
	return rows
}

// cutAction returns the action that writes an expense's key into the config.
func (e *Env) cutAction(x expense) Action {
	return Action{Name: "cut_tokens", Help: "cut what a client, server or tool costs, by a key in the config", Hint: "cut", Danger: true,
		Disabled: unless(x.edit != nil, "there is little to cut here"), Confirm: fmt.Sprintf("%s: write %s?", x.name, x.key),
		Run: func() { e.editConfig("wrote "+x.key, x.edit) }}
}
