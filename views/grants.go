package views

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// grantRow is a grant in force: a session's, or one in the config.
type grantRow struct {
	configs.Granted
	session ipc.Session // zero for one in the config
	proxy   ipc.State
	written configs.WrittenGrant
}

func (g *grantRow) id() holdID { return holdID{g.session.ID, "grant " + g.Grant.String()} }

func (g *grantRow) span() string {
	switch {
	case g.session.ID == "":
		return "always"
	case g.Once:
		return "once"
	}
	return "session"
}

func (g *grantRow) describe(config string) widget.Block {
	text := fact("Allows", plain(g.Grant.String()))
	if g.session.ID == "" {
		return widget.Stack(text, fact("Lasts", plain("always, by a line in "+Tilde(config))))
	}
	lasts := "until the session ends"
	if g.Once {
		lasts = "for one call"
	}
	return widget.Stack(text, fact("Lasts", plain(lasts)),
		fact("Client", plain(sessionName(g.session.Client, g.session.Project)).Add(themes.Muted, " session:"+g.session.ID)),
		fact("Given", plain("by "+g.By+" at "+widget.Clock(g.Since, time.Now()))))
}

func (e *Env) sessionGrants() (rows []grantRow) {
	for _, proxy := range e.Proxies {
		for _, session := range proxy.Sessions {
			for _, granted := range session.Grants {
				rows = append(rows, grantRow{Granted: granted, session: session, proxy: proxy})
			}
		}
	}
	return rows
}

// writtenGrants blocks. A config that cannot be read has none; the Config screen says why.
func writtenGrants(config string) (rows []grantRow) {
	data, _ := readSmallFile(config)
	grants, _ := configs.Grants(data)
	for _, written := range grants {
		rows = append(rows, grantRow{Granted: configs.Granted{Grant: written.Grant}, written: written})
	}
	return rows
}

func (e *Env) revoking(g grantRow) Action {
	done := "revoked " + g.Grant.String()
	action := Action{Name: "revoke", Help: "revoke this grant", Hint: "revoke", Danger: true, Run: func() {
		e.Command(done, ipc.Command{Action: ipc.ActionRevoke, Session: g.session.ID, Grant: g.Grant}, g.proxy)
	}}
	if config := e.Config.Path; g.session.ID == "" {
		action.Confirm = "Take " + g.Grant.String() + " out of " + configs.FileName + "?"
		action.Run = func() {
			e.Try(done, func(context.Context) error {
				return editConfig(config, func(data []byte) ([]byte, error) { return configs.RevokeGrant(data, g.written) })
			})
		}
	}
	return action
}

// writeGrants blocks.
func writeGrants(config string, grants ...configs.Grant) error {
	return editConfig(config, func(data []byte) (_ []byte, err error) {
		for _, grant := range grants {
			data, err = configs.AddGrant(data, grant)
			if err != nil {
				return nil, err
			}
		}
		return data, nil
	})
}

// settingsOf shows what "always" would write.
func settingsOf(grants ...configs.Grant) (text widget.Block) {
	for _, grant := range grants {
		text = append(text, fact("Always", muted(grant.Setting()))...)
	}
	return text
}

// exceptionFor returns the narrowest grant that would lift the refusal in e, if there is one.
func exceptionFor(e *event.Event) (configs.Grant, bool) {
	for _, note := range e.Notes {
		if note.Grant.Kind != "" {
			return note.Grant, true
		}
	}
	return configs.Grant{}, false
}

// excepting returns the actions that lift the refusal in row.
func (e *Env) excepting(row *event.Event) []Action {
	grant, ok := exceptionFor(row)
	if !ok {
		return nil
	}
	config, ended := e.Config.Path, "its session has ended"
	var proxy ipc.State
	for _, p := range e.Proxies {
		if slices.ContainsFunc(p.Sessions, func(s ipc.Session) bool { return s.ID == row.Session }) {
			proxy, config, ended = p, p.Config, ""
		}
	}
	allow := func(decision, span string) func() {
		command := ipc.Command{Action: ipc.ActionGrant, Session: row.Session, Grant: grant, Decision: decision}
		return func() { e.Command("allowed "+grant.String()+span+": tell the assistant to try again", command, proxy) }
	}
	actions := []Action{
		{Name: "approve", Help: "allow what was refused, once", Hint: "once", Disabled: ended, Run: allow(ipc.DecisionApprove, " once")},
		{Name: "allow_session", Help: "allow it for that session", Hint: "session", Disabled: ended, Run: allow(ipc.DecisionSession, " for the session")},
		{Name: "allow_always", Help: "always allow it, by a line in the config", Hint: "always", Confirm: "Write " + grant.Setting() + "?",
			Disabled: cmp.Or(unless(!proxy.Remote, remoteConfig), unless(config != "", "there is no config")),
			Run: func() {
				e.Try("always allowing "+grant.String(), func(context.Context) error { return writeGrants(config, grant) })
			}},
	}
	if grant.NeedsRestart() {
		actions = actions[2:]
		actions[0].Help, actions[0].Hint, actions[0].Confirm = "open it to the server for good, which restarts it", "grant", ""
	}
	return actions
}
