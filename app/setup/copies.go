package setup

import (
	"slices"

	"spine/configs"
	"spine/views/wizard"
)

// staleCopy returns the copy that cfg has of a server of .mcp.json, if the file now starts it otherwise.
func (in *installation) staleCopy(s *clientServer, cfg *configs.Config) *configs.Server {
	if !s.keep || !s.off || s.inert {
		return nil
	}
	now, err := in.convert(s)
	if err != nil {
		return nil
	}
	for _, name := range []string{s.name + "-" + s.origin(), s.name} {
		if copied := cfg.Server(name); copied != nil && copied.UsedBy(in.ID) && slices.Contains(copied.Projects, s.project) {
			if sameLaunch(*copied, now.server) {
				return nil
			}
			return copied
		}
	}
	return nil
}

// offerUpdate offers to bring spine's copy of a server up to date with .mcp.json.
func (r *run) offerUpdate(in *installation, s *clientServer, cfg *configs.Config) {
	copied := in.staleCopy(s, cfg)
	if copied == nil {
		return
	}
	s.asks = s.file.Path + " now starts it otherwise than spine's copy"
	now, _ := in.convert(s) // staleCopy has done so
	switch refused := r.Proxy.CheckCommand(cfg, now.server); {
	case refused != nil:
		r.UI.Line(wizard.Warn, copied.Name, s.asks+", and "+refused.Error())
	case len(copied.Projects) > 1:
		r.UI.Line(wizard.Warn, copied.Name, s.asks+", which other projects use too: edit that in "+r.Path)
	case r.Quick:
		r.UI.Line(wizard.Warn, copied.Name, s.asks+". Without --quick, setup asks")
	default:
		r.offers = append(r.offers, &offer{imported: now, from: in, source: s, updates: copied.Name})
	}
}

// update changes what a server of the config starts, and keeps its other keys.
func (d *draft) update(want configs.Server) {
	cfg, err := d.config()
	if err != nil {
		return
	}
	i := slices.IndexFunc(cfg.Servers, func(s configs.Server) bool { return s.Name == want.Name })
	now := cfg.Servers[i]
	now.Transport, now.Command, now.Args, now.Env = want.Transport, want.Command, want.Args, want.Env
	now.URL, now.Headers = want.URL, want.Headers
	d.text, d.err = configs.SetServer(d.text, i, cfg.Servers[i], now)
}

// StaleCopies names the servers of cfg that were copied from a project's file, and now differ from it.
func (c Connection) StaleCopies(cfg *configs.Config) (stale []string) {
	for _, s := range c.installation.servers {
		if copied := c.installation.staleCopy(s, cfg); copied != nil {
			stale = append(stale, copied.Name+" (from "+s.file.Path+")")
		}
	}
	return stale
}
