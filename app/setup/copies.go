package setup

import (
	"encoding/json"
	"slices"

	"spine/configs"
	"spine/views/wizard"
)

// copyRecord ties an entry of .mcp.json, as it was then, to the server that setup made of it.
type copyRecord struct {
	Server string `json:"server"`
	Entry  string `json:"entry_sha256"`
}

// readCopies returns the records by copyKey, and their file's content.
func readCopies() (records map[string]copyRecord, data []byte) {
	records = map[string]copyRecord{}
	data, _ = readOptional(backupPath("copies.json"))
	_ = json.Unmarshal(data, &records) // without them, no update is offered
	return records, data
}

func (s *clientServer) copyKey() string { return s.name + " in " + s.file.Path }

func (s *clientServer) digest() string {
	fields, _ := json.Marshal(s.fields) // they were read from JSON
	return digest(fields)
}

// recordCopies notes the chosen servers whose own file stays as it is.
func (r *run) recordCopies() error {
	records, previous := readCopies()
	copies := slices.DeleteFunc(r.chosen(), func(o *offer) bool { return o.source == nil || !o.source.keep })
	if len(copies) == 0 {
		return nil
	}
	for _, o := range copies {
		records[o.source.copyKey()] = copyRecord{o.server.Name, o.source.digest()}
	}
	data, _ := json.MarshalIndent(records, "", "  ")
	return configs.Replace(backupPath("copies.json"), data, previous)
}

// staleCopy returns the copy that cfg has of a server of .mcp.json, if the file has changed since and now starts it otherwise.
func (in *installation) staleCopy(s *clientServer, cfg *configs.Config) *configs.Server {
	if !s.keep || !s.off || s.inert {
		return nil
	}
	records, _ := readCopies()
	record := records[s.copyKey()]
	copied := cfg.Server(record.Server)
	if copied == nil || record.Entry == s.digest() || !copied.UsedBy(in.ID) || !slices.Contains(copied.Projects, s.project) {
		return nil
	}
	now, err := in.convert(s)
	if err != nil || sameLaunch(*copied, now.server) {
		return nil
	}
	return copied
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
// Its variables and headers go, since their credentials were meant for the old one.
func (d *draft) update(want configs.Server) {
	cfg, err := d.config()
	if err != nil {
		return
	}
	i := slices.IndexFunc(cfg.Servers, func(s configs.Server) bool { return s.Name == want.Name })
	now := cfg.Servers[i]
	if now.Transport != want.Transport {
		now.Transport, now.Cwd = want.Transport, unplaced(cfg, want).Cwd
	}
	if now.Sandboxed() && now.Transport != configs.TransportStdio {
		now.Sandbox = new(*now.Sandbox)
		now.Sandbox.Enabled = false
	}
	now.Command, now.Args, now.URL = want.Command, want.Args, want.URL
	now.Env, now.Headers = want.Env, want.Headers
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
