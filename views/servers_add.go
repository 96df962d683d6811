package views

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// NewServer is a server as a person has described it: by a profile, a command or a URL.
type NewServer struct {
	Name    string
	Profile string
	Command string // a line of words; with a Profile, only its arguments
	URL     string
	// Env holds NAME=VALUE, or NAME alone to ask for a secret. Headers holds NAME: VALUE.
	Env, Headers []string
	Project      string // the only one that has it, if set
	Force        bool   // add it even if it does not start
}

// addition is the dialog that adds one server.
type addition struct {
	*Servers
	server  NewServer
	form    *widget.Form
	takes   []func(answer string) // one for each question
	answers map[string]string     // to what the server has asked for, which a second attempt need not ask again
}

func (s *Servers) pickNew() {
	choices := []Choice{
		{Name: "A command", Detail: "a program on this machine", Run: func() { s.describeNew(NewServer{}, false) }},
		{Name: "A URL", Detail: "a remote server", Run: func() { s.describeNew(NewServer{}, true) }},
	}
	for _, p := range s.env.Config.Profiles() {
		if len(p.Start.Command) > 0 {
			choices = append(choices, Choice{Name: p.Name, Detail: strings.Join(p.Start.Command, " "), Run: func() {
				s.describeNew(NewServer{Name: p.Name, Profile: p.Name, Command: strings.Join(p.Start.Args, " ")}, false)
			}})
		}
	}
	s.env.Pick("Add a server", choices...)
}

func (s *Servers) describeNew(server NewServer, remote bool) {
	a := &addition{Servers: s, server: server, answers: map[string]string{}}
	var questions []widget.Question
	ask := func(q widget.Question, take func(string)) {
		questions, a.takes = append(questions, q), append(a.takes, take)
	}
	ask(widget.Question{Title: "Name", Answer: server.Name, Example: "notes", Check: required}, func(answer string) { a.server.Name = answer })
	takeCommand := func(answer string) { a.server.Command = answer }
	switch {
	case server.Profile != "":
		ask(widget.Question{Title: "Arguments", Help: "${PROJECT} is each session's project.", Example: "none", Answer: server.Command}, takeCommand)
	case remote:
		ask(widget.Question{Title: "URL", Example: "https://mcp.example.com/mcp", Check: required}, func(answer string) { a.server.URL = answer })
		ask(widget.Question{Title: "Headers (optional)", Help: "One on each line. spine asks for a login or a token by itself.",
			Example: "NAME: VALUE", Multiline: true}, func(answer string) { a.server.Headers = linesOf(answer) })
	default:
		ask(widget.Question{Title: "Command", Help: "No shell runs it. Put double quotes around an argument with spaces.",
			Example: "npx -y @acme/notes-mcp", Check: required}, takeCommand)
		ask(widget.Question{Title: "Variables (optional)", Help: "One on each line. With a name alone, spine asks for a secret.",
			Example: "NAME=VALUE", Multiline: true}, func(answer string) { a.server.Env = linesOf(answer) })
	}
	if root := s.configured.value.place.Root; root != "" {
		const all = "every project"
		ask(widget.Question{Title: "For", Options: []string{all, "only " + event.ProjectName(root)}, Answer: all},
			func(answer string) { a.server.Project = unless(answer == all, root) })
	}
	a.form = widget.NewForm(questions...)
	a.fillIn()
}

func required(answer string) error {
	if strings.TrimSpace(answer) == "" {
		return errors.New("it is required")
	}
	return nil
}

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func (a *addition) fillIn() {
	a.env.openForm("Add "+cmp.Or(a.server.Profile, "a server"), a.form, func(complete bool) {
		if !complete {
			return
		}
		for i, take := range a.takes {
			take(strings.TrimSpace(a.form.Questions[i].Answer))
		}
		clear(a.answers)
		a.run(false)
	})
}

func (a *addition) run(force bool) {
	cfg, server := a.env.Config, a.server
	server.Force = force
	a.env.await("Add "+server.Name, startingServer,
		func(ctx context.Context, _ *Sheet, onLoop func(func())) func() {
			status, err := a.manager.Add(ctx, cfg, server, func(what string, secret bool) (string, error) {
				answer := make(chan string, 1)
				onLoop(func() { a.askFor(what, secret, answer) })
				select {
				case value := <-answer:
					if value != "" {
						return value, nil
					}
				case <-ctx.Done():
				}
				return "", errors.New("nothing was given for " + what + ", so nothing was changed")
			})
			return func() { a.conclude(status, err) }
		})
}

func (a *addition) askFor(what string, secret bool, answer chan<- string) {
	if value := a.answers[what]; value != "" {
		answer <- value
		return
	}
	q := widget.Question{Title: "It needs " + what, Secret: secret, Check: required}
	if secret {
		q.Help = "It is kept as a secret, not in " + configs.FileName + "."
	}
	form := widget.NewForm(q)
	a.env.openForm("Add "+a.server.Name, form, func(complete bool) {
		if complete {
			a.answers[what] = strings.TrimSpace(form.Questions[0].Answer)
		}
		answer <- a.answers[what]
	})
}

func (a *addition) conclude(status ipc.Server, err error) {
	name := a.server.Name
	if err == nil {
		a.wanted, a.asked = name, configuredKey{}
		a.Refresh()
	}
	switch {
	case err != nil:
		a.showFailure(status, err)
	case status.State == ipc.ServerLogin:
		a.login(name)
	case status.Error != "":
		a.env.Say(themes.Warn, "! added "+name+", which does not start")
	default:
		a.env.Conclude("added "+name+", with "+widget.Count(status.Tools, "tool"), nil)
	}
}

func (a *addition) showFailure(status ipc.Server, err error) {
	sheet := a.env.openSheet(a.server.Name+" was not added", describeFailure(err.Error(), status.Stderr))
	sheet.actions = []Action{{Name: "edit_arguments", Help: "go back to the form", Hint: "edit", Run: func() {
		sheet.close()
		a.fillIn()
	}}}
	if status.Error != "" {
		sheet.actions = append(sheet.actions, Action{Name: "add_server", Help: "add it all the same", Hint: "add it all the same", Danger: true, Run: func() {
			sheet.close()
			a.run(true)
		}})
	}
}
