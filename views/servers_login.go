package views

import (
	"context"
	"slices"

	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

func (s *Servers) login(name string) {
	place, pasted := s.configured.value.place, make(chan string, 1)
	s.env.await("Log in to "+name, "Asking the server how to log in…", func(ctx context.Context, sheet *Sheet, onLoop func(func())) func() {
		advice, err := s.manager.Login(ctx, place, name, func(address, code string) {
			onLoop(func() { s.showLogin(sheet, address, code, pasted) })
		}, pasted)
		return func() {
			if err != nil {
				s.env.openSheet("The login to "+name+" did not happen", widget.Lines(themes.Warn, err.Error()))
				return
			}
			if advice != "" {
				s.env.openSheet("Logged in to "+name, widget.Lines(themes.Warn, advice))
			}
			s.env.Command("logged in to "+name, ipc.Command{Action: ipc.ActionRestart, Server: name}, s.env.awaitingLogin(name)...)
		}
	})
}

func (e *Env) awaitingLogin(server string) []ipc.State {
	return where(e.Proxies, func(p ipc.State) bool {
		return !p.Remote && slices.ContainsFunc(p.Servers, func(s ipc.Server) bool { return s.Name == server && s.State == ipc.ServerLogin })
	})
}

func (s *Servers) showLogin(sheet *Sheet, address, code string, pasted chan<- string) {
	text := widget.Block{plain("Finish the login in your browser. If none has opened, copy this address into one:"), nil, widget.Text(themes.Accent, address)}
	sheet.actions = []Action{s.env.copyAction("the address", true, func() string { return address })}
	if code != "" {
		sheet.pager.Show(address, widget.Stack(text, widget.Block{nil}, fact("Code", title(code))))
		return
	}
	sheet.pager.Show(address, append(text, nil,
		muted("If the browser is on another machine, its last page will not load: press "+s.env.Keys.Of("open")+", and paste that page's address.")))
	sheet.actions = append(sheet.actions, Action{Name: "open", Help: "paste the address that the browser ended at", Hint: "paste an address", Run: func() {
		form := widget.NewForm(widget.Question{Title: "The address that the browser ended at"})
		s.env.openForm(sheet.title, form, func(complete bool) {
			if complete && len(pasted) == 0 {
				pasted <- form.Questions[0].Answer
			}
		})
	}})
}
