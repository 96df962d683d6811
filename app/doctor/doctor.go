// Package doctor looks for what would keep spine from working, and gives the fix
// for each fault. It repairs nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"

	"spine/app/setup"
	"spine/configs"
	"spine/configs/project"
	"spine/views/widget"
	"spine/views/wizard"
)

// Doctor makes one round of checks, on one goroutine.
type Doctor struct {
	Out    wizard.Printer
	Config string // as --config names it
	Proxy  setup.Proxy
	// Model says what the embedding model lacks, if anything.
	Model func(name string) error
	// Plugins loads the plugins, and returns their names.
	Plugins func(context.Context, *configs.Config) ([]string, error)

	unplaced  *configs.Config // before it is given a project
	cfg       *configs.Config
	invalid   string // the config, if it does not load
	unguarded int    // servers of connected clients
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
	cfg, err := configs.Open(d.Config)
	d.cfg, d.unplaced = configs.Default(), configs.Default()
	switch {
	case errors.Is(err, configs.ErrNotFound):
		d.fault("Config", "there is no "+configs.UserFile(), "run 'spine setup'")
	case errors.Is(err, configs.ErrUntrusted):
		d.fault("Config", err.Error(), "run 'spine trust', or 'spine setup' for a config of your own")
	case err != nil:
		d.invalid, _ = configs.Locate(d.Config)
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
