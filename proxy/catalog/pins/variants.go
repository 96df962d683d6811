package pins

import (
	"log/slog"

	"spine/proxy/call"
)

// AcceptVariants pins what a server lists to a new kind of client, given what it
// lists at the same moment to a known kind. A tool is left for Review to report
// if it has changed for the known kind too, was reported before, or is poisoned.
func (p *Pins) AcceptVariants(server string, reference, tools []*call.Tool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mode == "off" {
		return
	}
	err := p.table.Update(bucket, server, func(stored []byte) ([]byte, error) {
		pinned, err := decode(stored)
		if err != nil {
			return nil, err
		}
		unchanged := map[string]bool{}
		for _, tool := range reference {
			if stored == nil && !p.isPoisoned(tool) { // trust on first use
				pinned.accept(tool)
			}
			unchanged[tool.Name] = pinned.accepts(tool)
		}
		for _, tool := range tools {
			isUnchanged, shared := unchanged[tool.Name]
			switch {
			case pinned.accepts(tool) || pinned.Reported[tool.Name] != "" || p.isPoisoned(tool):
			case isUnchanged:
				pinned.addVariant(tool.Name, string(tool.Definition))
			case !shared && pinned.Accepted[tool.Name] == "":
				pinned.accept(tool)
			}
		}
		return pinned.encode(&listing{tools: tools}, false), nil
	})
	if err != nil {
		slog.Error("cannot pin the definitions", "server", server, "error", err)
	}
}
