package setup

import (
	"context"
	"maps"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/views/wizard"
)

// Trust shows what a project's file would run and allow beside the user's
// config, and records the person's yes.
func Trust(ui *wizard.Wizard, file *configs.ProjectFile, user *configs.Config) error {
	if file.Err != nil {
		return file.Err
	}
	if file.Earlier != nil && !file.Trusted {
		ui.Say("It has changed since you trusted it:")
		ui.Diff(file.Path, string(file.Earlier.Text), string(file.Text))
		ui.Heading("As it is now")
	} else {
		ui.Heading(file.Path)
	}
	showProjectFile(ui.Printer, file, user)
	if file.Trusted {
		ui.Say("\nYou trust it already. 'spine trust --revoke' takes that back.")
		return nil
	}
	if err := ui.Trust(); err != nil {
		return err
	}
	if err := file.Trust(); err != nil {
		return err
	}
	ui.Line(wizard.Good, "Trusted", "running proxies take it up by themselves")
	return nil
}

// PrepareTrusted starts the servers that a file has just been trusted with, so that
// the first list of each connected client holds their tools.
func (p Proxy) PrepareTrusted(ctx context.Context, out wizard.Printer, file *configs.ProjectFile, user *configs.Config) {
	cfg := *user.With(user.ProjectFile(project.Current()))
	cfg.Servers = cfg.Servers[len(user.Servers):]
	if len(cfg.Servers) == 0 || !Connected(cfg.Path) {
		return
	}
	servers, _, _ := p.Check(ctx, &cfg) // a proxy reports what keeps them from being checked
	for _, server := range servers {
		Report(out, server, file.Path)
	}
	p.PrepareAll(ctx, out, &cfg)
}

func showProjectFile(p wizard.Printer, file *configs.ProjectFile, user *configs.Config) {
	for _, server := range file.Config.Servers {
		if own := user.Shadowing(server); own != nil {
			p.Line(wizard.Note, server.Name, "gives way to your own server "+own.Name, otherKeys(server)...)
		} else {
			p.Line(wizard.Warn, server.Name, launchLine(server), otherKeys(server)...)
		}
	}
	for _, rule := range file.Config.Security.Tools {
		mark := wizard.Warn
		if rule.Action == "deny" {
			mark = wizard.Good
		}
		p.Line(mark, "Rule", rule.Action+" "+configs.Format(rule))
	}
	if patterns := file.Config.Security.Path.DeniedPatterns; len(patterns) > 0 {
		p.Line(wizard.Good, "Denied paths", strings.Join(patterns, ", "))
	}
	others := file.OtherSettings()
	keys := slices.Sorted(maps.Keys(others))
	if !file.Whole && len(keys) > 0 {
		p.Line(wizard.Note, "Ignored", "only your own config can set "+strings.Join(keys, ", "))
		return
	}
	for _, key := range keys {
		p.Line(wizard.Warn, "Setting", key+" = "+configs.Format(others[key]))
	}
	if plugins := file.Config.Plugins; plugins.Enabled {
		p.Line(wizard.Warn, "Plugins", "runs the plugins in "+plugins.Directory)
	}
}

// launchLine says in a line what a server starts or connects to.
func launchLine(server configs.Server) string {
	if server.Transport != configs.TransportStdio {
		return "connects to " + server.URL
	}
	return "runs " + commandLine(server)
}

func commandLine(server configs.Server) string {
	words := append([]string{server.Command}, server.Args...)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"'") {
			words[i] = configs.Format(word)
		}
	}
	return strings.Join(words, " ")
}

// otherKeys returns the keys that launchLine leaves out, so that none goes unseen.
func otherKeys(server configs.Server) []string {
	server.Name = ""
	if server.Transport == configs.TransportStdio {
		server.Command, server.Args = "", nil
	} else {
		server.URL = ""
	}
	return strings.FieldsFunc(configs.FormatTable(server), func(char rune) bool { return char == '\n' })
}
