// Package doctor looks for what would keep spine from working, and gives the fix
// for each fault. It repairs nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/project"
	"spine/views/widget"
	"spine/views/wizard"
)

// Doctor makes one round of checks, on one goroutine.
type Doctor struct {
	Out   wizard.Printer
	Load  func() (*configs.Config, error)
	Proxy setup.Proxy
	// Model says what the embedding model lacks, if anything.
	Model func(name string) error
	// Plugins loads the plugins, and returns their names.
	Plugins func(context.Context, *configs.Config) ([]string, error)

	unplaced  *configs.Config // before it is given a project
	cfg       *configs.Config
	unguarded int // servers of connected clients
	faults    int
}

// Run prints every finding, and reports whether nothing is broken.
func (d *Doctor) Run(ctx context.Context) bool {
	d.checkConfig()
	machine := d.Proxy.SelfTest() // first, since servers start by its result
	if len(d.cfg.Servers) > 0 {
		d.Out.Heading("Servers")
		d.checkServers(ctx)
	}
	d.Out.Heading("Clients")
	d.checkClients(ctx)
	d.Out.Heading("This machine")
	d.checkStore(ctx)
	d.checkPermissions()
	d.checkSandbox(machine)
	d.checkProxies(ctx)
	d.checkModel()
	d.checkPlugins(ctx)
	switch {
	case d.faults > 0:
		d.Out.Say("\n%s to fix.", widget.Count(d.faults, "fault"))
	case d.unguarded > 0:
		d.Out.Say("\nNo faults, but connected clients reach %s unguarded.", widget.Count(d.unguarded, "server"))
	default:
		d.Out.Say("\nNothing is broken.")
	}
	return d.faults == 0
}

func (d *Doctor) good(topic, format string, args ...any) {
	d.Out.Line(wizard.Good, topic, fmt.Sprintf(format, args...))
}

// found reports a fault if broken is set, and otherwise a warning.
func (d *Doctor) found(broken bool, topic, what, fix string) {
	mark := wizard.Warn
	if broken {
		mark = wizard.Bad
		d.faults++
	}
	d.Out.Line(mark, topic, what, "Fix: "+fix)
}

func (d *Doctor) fault(topic, what, fix string) { d.found(true, topic, what, fix) }
func (d *Doctor) warn(topic, what, fix string)  { d.found(false, topic, what, fix) }

// checkConfig leaves the defaults in place of a config that cannot be read, so
// that the other checks still run.
func (d *Doctor) checkConfig() {
	cfg, err := d.Load()
	d.cfg, d.unplaced = configs.Default(), configs.Default()
	switch {
	case errors.Is(err, configs.ErrNotFound):
		d.fault("Config", "there is no "+configs.UserFile(), "run 'spine setup'")
	case errors.Is(err, configs.ErrUntrusted):
		d.fault("Config", err.Error(), "run 'spine trust', or 'spine setup' for a config of your own")
	case err != nil:
		d.fault("Config", err.Error(), "correct the file, and check it with 'spine verify'")
	default:
		d.good("Config", "%s", cfg.Path)
		here := project.Current()
		file := cfg.ProjectFile(here)
		for _, warning := range cfg.With(file).Warnings() {
			d.Out.Line(wizard.Warn, "Config", warning)
		}
		d.checkProjectFile(cfg, file)
		d.unplaced = cfg.With(file)
		d.cfg = d.unplaced.Everywhere(here)
	}
}

func (d *Doctor) checkProjectFile(cfg *configs.Config, file *configs.ProjectFile) {
	if file == nil {
		return
	}
	if err := file.Problem(); err != nil {
		d.warn("Project", err.Error(), "run 'spine trust'")
		return
	}
	d.good("Project", "%s is trusted", file.Path)
	for _, server := range file.Config.Servers {
		if own := cfg.Shadowing(server); own != nil {
			d.Out.Line(wizard.Note, server.Name, "of the project gives way to your own server "+own.Name)
		}
	}
}

func (d *Doctor) checkServers(ctx context.Context) {
	servers, _, err := d.Proxy.Check(ctx, d.unplaced)
	if err != nil {
		d.fault("Servers", "cannot be started: "+err.Error(), "remove that cause, and run 'spine doctor' again")
		return
	}
	for _, server := range servers {
		if !setup.Report(d.Out, server, d.cfg.Path) {
			d.faults++
		}
		setup.ReportSandbox(d.Out, d.cfg, server)
		for _, fault := range server.Faults {
			d.Out.Line(wizard.Warn, server.Name, fault)
		}
	}
	for _, server := range d.cfg.Servers {
		if !server.Enabled {
			d.Out.Line(wizard.Note, server.Name, "is switched off, or needs a project that is not here")
		}
	}
}

func (d *Doctor) checkClients(ctx context.Context) {
	connected, desktop := false, setup.Connection{}
	for _, c := range setup.Connections() {
		d.checkClient(c)
		if c.Runs(d.cfg.Path) {
			connected = true
			d.unguarded += len(c.Direct)
			d.checkHook(c)
			d.Proxy.PrepareFor(ctx, d.Out, d.unplaced, c.Client)
			if lost := c.LostDenials(d.unplaced); len(lost) > 0 {
				d.fault(c.Title, "denies "+strings.Join(lost, ", ")+", but reaches those tools under spine's names", "run 'spine setup --client "+c.ID+"'")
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

func (d *Doctor) checkClient(c setup.Connection) {
	again := "run 'spine setup --client " + c.ID + "'"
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
		d.found(!errors.Is(err, setup.ErrNoHook), c.Title, err.Error(), "correct any setting that is named, and run 'spine setup --client "+c.ID+"'")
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
