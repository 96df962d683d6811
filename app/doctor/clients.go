package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spine/app/setup"
	"spine/configs"
	"spine/views/wizard"
)

func (d *Doctor) checkClients(ctx context.Context) {
	connected, desktop := false, setup.Connection{}
	for _, c := range setup.Connections() {
		if d.invalid != "" && c.Runs(d.invalid) { // that fault has been reported
			connected = true
			d.Out.Line(wizard.Note, c.Title, "cannot start spine until the config loads")
			continue
		}
		d.checkClient(c)
		if c.Runs(d.cfg.Path) {
			connected = true
			d.unguarded += len(c.Direct)
			d.checkHook(c)
			d.Proxy.PrepareFor(ctx, d.Out, d.unplaced, c.Client)
			if lost := c.LostDenials(d.unplaced); len(lost) > 0 {
				d.fault(c.Title, "denies "+strings.Join(lost, ", ")+", but reaches those tools under spine's names", runSetup(c))
			}
			if stale := c.StaleCopies(d.unplaced); len(stale) > 0 {
				d.warn(c.Title, "these differ from the project's file that they were copied from: "+strings.Join(stale, ", "), runSetup(c))
			}
			if c.ID == setup.ClaudeDesktop {
				desktop = c
			}
		}
	}
	if !connected {
		d.warn("Clients", "none that spine knows starts it with this config", "run 'spine setup'")
	}
	d.checkDesktop(desktop)
}

func runSetup(c setup.Connection) string { return "run 'spine setup --client " + c.ID + "'" }

func (d *Doctor) checkClient(c setup.Connection) {
	again := runSetup(c)
	if c.Err != nil {
		d.found(c.ID == setup.ClaudeDesktop, c.Title, c.Err.Error(), "correct that file")
		return
	}
	if c.Command != "" {
		_, missing := d.Proxy.LookPath(configs.Server{Command: c.Command})
		_, invalid := configs.Load(c.Config)
		switch stale := c.StalePlace(); {
		case c.Python:
			d.warn(c.Title, "still starts the Python MCP Spine", fmt.Sprintf("run 'spine setup --client %s --config %q'", c.ID, c.Config))
		case missing != nil:
			d.fault(c.Title, "its spine entry starts "+c.Command+", which is not there", again)
		case invalid != nil:
			d.fault(c.Title, "its spine entry has a config that does not load:\n"+invalid.Error(), "correct that file, or "+again)
		case !c.Runs(d.cfg.Path):
			d.warn(c.Title, "starts spine with another config", fmt.Sprintf("check that one with 'spine doctor --config %q'", c.Config))
		case c.RunsOtherProgram():
			d.warn(c.Title, "starts "+c.Command+", which is not this spine, and may be older", again)
		case stale != "":
			d.warn(c.Title, "gives spine another "+stale+" than this terminal has, so the two use different files", again)
		default:
			d.good(c.Title, "starts spine")
		}
	}
	if c.Lost {
		d.warn(c.Title, "has lost the entry that setup gave it", "quit it, and "+again)
	}
	for _, problem := range c.Unread {
		d.warn(c.Title, "may reach servers without spine: "+problem.Error(), "correct that file")
	}
	if len(c.Direct) > 0 {
		d.warn(c.Title, "reaches these servers without spine: "+strings.Join(c.Direct, ", "), again+", which moves them or says why not")
	}
}

func (d *Doctor) checkHook(c setup.Connection) {
	hasHooks, err := c.CheckHook(d.cfg.Path)
	if err != nil {
		d.found(!errors.Is(err, setup.ErrNoHook), c.Title, err.Error(), "correct any setting that is named, and "+runSetup(c))
	} else if hasHooks {
		d.good(c.Title, "sends its own tools through spine")
	}
}

// checkDesktop looks at the servers as an app does that no shell has started.
func (d *Doctor) checkDesktop(desktop setup.Connection) {
	connected, sound := desktop.Command != "", true
	for _, server := range d.cfg.Servers {
		if !server.UsedBy(setup.ClaudeDesktop) || server.Projects != nil {
			continue
		}
		if program := d.Proxy.OutOfSight(server, desktop.Env["PATH"]); program != "" {
			sound = false
			d.found(connected, server.Name, "a desktop app would not find "+server.Command+" on its PATH",
				"write command = "+configs.Format(program))
		}
		for _, name := range server.Variables() {
			if server.Enabled && connected && desktop.Env[name] == "" && !slices.Contains([]string{"HOME", "USER", "PATH", "APPDATA", "USERPROFILE"}, name) {
				d.warn(server.Name, desktop.Title+" does not pass on "+name, fmt.Sprintf("run 'spine secret set %s', and write ${secret:%[1]s}", name))
			}
		}
	}
	if sound && len(d.cfg.Servers) > 0 {
		d.good("PATH", "a desktop app finds the same programs")
	}
}
