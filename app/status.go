package app

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"spine/ipc"
	"spine/store"
	"spine/views"
	"spine/views/widget"
)

// Status is what spine prints in place of the cockpit when it has no terminal.
type Status struct {
	Config      string // empty if there is none
	ConfigError error
	Untrusted   string
	Paused      bool
	Proxies     []ipc.State
	Today       store.Summary
	StoreError  error
}

// Print writes a few plain lines.
func (s Status) Print(out io.Writer) {
	line := func(label, text string) { fmt.Fprintf(out, "%-11s%s\n", label+":", widget.Safe(text)) }
	line("Config", cmp.Or(s.Config, "none: run spine setup, or spine demo"))
	if s.ConfigError != nil {
		for problem := range strings.SplitSeq(s.ConfigError.Error(), "\n") {
			line("Error", problem)
		}
	}
	if s.Untrusted != "" {
		line("Project", s.Untrusted)
	}
	if len(s.Proxies) == 0 {
		line("Proxies", "none running")
	}
	var env views.Env
	env.SetProxies(s.Proxies)
	for _, p := range env.Proxies {
		line("Proxy", fmt.Sprintf("%s, %s", views.ProxyName(p), cmp.Or(p.Problem, views.Clients(p), "no client yet")))
	}
	for _, server := range env.Servers {
		line("Server", fmt.Sprintf("%s is %s, %s", server.Name, server.State, cmp.Or(server.Error, widget.Count(server.Tools, "tool"))))
	}
	if s.Paused {
		line("Paused", "every call that is not read-only is held")
	}
	if n := len(env.Waiting()); n > 0 {
		line("Approvals", fmt.Sprintf("%d waiting: see spine approvals", n))
	}
	if s.StoreError != nil {
		line("Today", s.StoreError.Error())
	} else {
		calls, tokens := widget.Count(s.Today.Calls, "call"), widget.Count(s.Today.Tokens, "token")
		line("Today", fmt.Sprintf("%s, %s, %d refused", calls, tokens, s.Today.Refused))
	}
	fmt.Fprintln(out, "Run spine in a terminal for the cockpit.")
}
