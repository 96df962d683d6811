package setup

import (
	"cmp"
	"slices"
	"strings"

	"spine/configs"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

// Works reports whether a server has passed its check.
func Works(server ipc.Server) bool {
	return server.Error == "" && (server.State == ipc.ServerReady || server.State == ipc.ServerIdle)
}

// Cause says why a server failed its check.
func Cause(server ipc.Server) string {
	said := slices.DeleteFunc(strings.Split(cmp.Or(server.Error, "it did not answer in time"), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "    at ") // Node's stack frames bury the cause
	})
	return strings.Join(said, "\n")
}

// Report prints how a server's start went, with the fix, and whether it went well.
func Report(p wizard.Printer, server ipc.Server, config string) bool {
	switch {
	case Works(server) && server.Sandbox != nil && server.Sandbox.Level != "none":
		p.Line(wizard.Good, server.Name, widget.Count(server.Tools, "tool")+", in a sandbox ("+server.Sandbox.Level+")")
	case Works(server):
		p.Line(wizard.Good, server.Name, widget.Count(server.Tools, "tool"))
	case server.State == ipc.ServerLogin:
		p.Line(wizard.Bad, server.Name, "needs a login", "Fix: run 'spine login "+server.Name+"'")
	case server.Sandbox != nil && len(server.Sandbox.Gaps) > 0:
		p.Line(wizard.Bad, server.Name, Cause(server), "Fix: change its sandbox in "+config)
	case server.Sandbox != nil:
		p.Line(wizard.Bad, server.Name, Cause(server), "Fix: it runs in a sandbox, so add what it lacks to its env, or to sandbox.read, write or hosts, in "+config)
	default:
		p.Line(wizard.Bad, server.Name, Cause(server), "Fix: install what it lacks, or correct its entry in "+config)
	}
	return Works(server)
}

// ReportUnfit says why a server that works outside a sandbox gets none.
func ReportUnfit(p wizard.Printer, inside ipc.Server) {
	p.Line(wizard.Warn, inside.Name, "gets no sandbox, since it does not start in one", Cause(inside))
}

// ReportSandbox says what a person should know of a working server's sandbox.
func ReportSandbox(p wizard.Printer, cfg *configs.Config, server ipc.Server) {
	entry := cfg.Server(server.Name)
	if Works(server) && server.Sandbox == nil && entry != nil && cfg.OpensWindow(entry) {
		p.Line(wizard.Note, server.Name, "has no sandbox, in which it could not open its window")
	}
	if server.Sandbox == nil || !Works(server) {
		return
	}
	for _, gap := range server.Sandbox.Gaps {
		p.Line(wizard.Warn, server.Name, "its sandbox holds only in part: "+gap)
	}
	if note := cfg.SandboxNeeds(entry).Note; note != "" {
		p.Line(wizard.Note, server.Name, note)
	}
}
