package views

import (
	"cmp"
	"context"
	"slices"
	"strings"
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

func (g *grantRow) id() holdID { return holdID{g.session.ID, "grant " + g.String()} }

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
	text := fact("Allows", plain(g.String()))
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
				if e.inProject(session.Project) {
					rows = append(rows, grantRow{Granted: granted, session: session, proxy: proxy})
				}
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

func (e *Env) revokeAction(g grantRow) Action {
	done := "revoked " + g.String()
	action := Action{Name: "revoke", Help: "revoke a grant", Hint: "revoke", Danger: true, Run: func() {
		e.Command(done, ipc.Command{Action: ipc.ActionRevoke, Session: g.session.ID, Grant: g.Grant}, g.proxy)
	}}
	if g.session.ID == "" {
		action.Confirm = "Take " + g.String() + " out of " + configs.FileName + "?"
		action.Run = func() {
			e.editConfig(done, func(data []byte) ([]byte, error) { return configs.RevokeGrant(data, g.written) })
		}
	}
	return action
}

// writeGrants blocks.
func writeGrants(config string, grants ...configs.Grant) error {
	return configs.EditFile(config, func(data []byte) (_ []byte, err error) {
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

// grantsIn returns the narrowest grants that would lift what notes tell of.
func grantsIn(notes []event.Note) (grants []configs.Grant) {
	for _, note := range notes {
		if note.Grant.Kind != "" && !slices.Contains(grants, note.Grant) {
			grants = append(grants, note.Grant)
		}
	}
	return grants
}

// proxyOfSession returns the proxy that has a session, if it is open.
func (e *Env) proxyOfSession(session string) (ipc.State, bool) {
	i := slices.IndexFunc(e.Proxies, func(p ipc.State) bool { return ipc.Connected([]ipc.State{p}, session) })
	if i < 0 {
		return ipc.State{}, false
	}
	return e.Proxies[i], true
}

// grantActions returns the actions that lift the refusal or the hold in row.
func (e *Env) grantActions(row *event.Event) []Action {
	grants := grantsIn(row.Notes)
	if len(grants) == 0 {
		return nil
	}
	proxy, open := e.proxyOfSession(row.Session)
	config, ended, what := cmp.Or(proxy.Config, e.Config.Path), unless(open, "its session has ended"), configs.JoinGrants(grants)
	allow := func(decision, span string) func() {
		return func() {
			e.Try("allowed "+what+span+": tell the assistant to try again", func(ctx context.Context) (err error) {
				for _, grant := range grants {
					err = cmp.Or(err, e.Send(ctx, ipc.Command{Action: ipc.ActionGrant, Session: row.Session, Grant: grant, Decision: decision}, proxy))
				}
				return err
			})
		}
	}
	var settings []string
	for _, grant := range grants {
		settings = append(settings, grant.Setting())
	}
	once := Action{Name: "approve", Help: "allow what was refused, once", Hint: "once", Disabled: ended, Run: allow(ipc.DecisionApprove, " once")}
	session := Action{Name: "allow_session", Help: "allow it for that session", Hint: "session", Disabled: ended,
		Run: allow(ipc.DecisionSession, " for the session")}
	always := Action{Name: "allow_always", Help: "always allow it, by a line in the config", Hint: "always",
		Confirm:  "Write " + strings.Join(settings, " and ") + "?",
		Disabled: cmp.Or(unless(!proxy.Remote, remoteConfig), unless(config != "", "there is no config")),
		Run: func() {
			e.Try("always allowing "+what, func(context.Context) error { return writeGrants(config, grants...) })
		}}
	switch {
	case grants[0].NeedsRestart():
		session.Help, always.Help = session.Help+", which restarts the server", always.Help+", which restarts the server"
		always.Confirm = ""
		return []Action{session, always}
	case slices.ContainsFunc(row.Notes, wasHeld): // a key that comes too late for the prompt lands here
		session.Confirm = "Allow " + what + " for that session?"
		return []Action{session, always}
	}
	return []Action{once, session, always}
}

func wasHeld(note event.Note) bool { return note.Held }
