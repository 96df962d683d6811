package setup

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/views/wizard"
)

// offer is a server that could go into the config.
type offer struct {
	imported
	from      *installation // nil for a common server
	source    *clientServer
	about     string // a common server
	updates   string // the server of the config that it is a newer form of
	chosen    bool
	sandboxed bool
	shared    bool // with every client that is being connected
}

// origin tells a server from another of its name.
func (o *offer) origin() string {
	switch {
	case o.from == nil:
		return "new"
	case o.source.project != "":
		return o.source.origin()
	}
	return o.from.ID
}

// name is what the person knows it by.
func (o *offer) name() string {
	if o.from == nil {
		return o.server.Name
	}
	return o.source.name
}

// commonServers returns the ones that need no account, less any that the person has.
func commonServers(cfg *configs.Config) (offers []*offer) {
	for _, common := range [][2]string{
		{"filesystem", "read and write files in folders that you name"}, {"memory", "remember facts between chats"},
		{"fetch", "read web pages"}, {"git", "work in git repositories"}, {"playwright", "drive a browser"},
	} {
		server, err := ProfileServer(cfg, common[0], nil)
		if err == nil && !slices.ContainsFunc(cfg.Servers, func(s configs.Server) bool {
			return strings.EqualFold(s.Name, server.Name) || cfg.ProfileOf(&s) == cfg.ProfileOf(&server)
		}) {
			offers = append(offers, &offer{imported: imported{server: server}, about: "new: " + common[1]})
		}
	}
	return offers
}

// gather offers each of a client's servers, or says why it stays there.
func (r *run) gather(in *installation, cfg *configs.Config) error {
	if in.refusal != nil && r.Connect {
		return in.refusal
	}
	for _, problem := range in.problems {
		r.UI.Line(wizard.Warn, in.Title, "this file is left out: "+problem.Error())
	}
	for _, s := range in.servers {
		if config, ok := s.runsSpine(); ok {
			if s.name == entryName && s.project == "" && r.Connect && r.another(config) {
				return fmt.Errorf("%s already runs spine with %s: run 'spine setup --config %[2]q' to go on with that config", in.Title, config)
			}
			if r.another(config) {
				r.stays(in, s, "it is spine itself, with another config")
			}
			continue
		}
		if s.off && s.keep { // as an earlier setup left it
			r.offerUpdate(in, s, cfg)
			continue
		}
		result, err := r.consider(in, s, cfg)
		if err != nil {
			r.stays(in, s, err.Error())
			continue
		}
		r.offers = append(r.offers, &offer{imported: result, from: in, source: s, chosen: s.asks == ""})
	}
	for _, name := range in.addOnServers() {
		r.UI.Line(wizard.Warn, in.Title, "keeps "+name+": setup cannot move the servers of an extension or another profile")
	}
	return nil
}

// consider translates a server. The error says why it has to stay in the client.
func (r *run) consider(in *installation, s *clientServer, cfg *configs.Config) (imported, error) {
	uncovers := s.switchOff == nil && slices.ContainsFunc(s.hides, func(lower *clientServer) bool {
		return !lower.off && !slices.ContainsFunc(r.offers, func(o *offer) bool { return o.source == lower })
	})
	switch {
	case s.off:
		return imported{}, errors.New("it is switched off")
	case s.stays != "":
		return imported{}, errors.New(s.stays)
	case uncovers:
		return imported{}, errors.New("it stands in for a server of its name that stays there")
	case s.asks != "" && r.Quick:
		return imported{}, errors.New(s.asks + ". Without --quick, setup asks")
	}
	result, err := in.convert(s)
	if err != nil {
		return result, err
	}
	if err := r.Proxy.CheckCommand(cfg, result.server); err != nil {
		return result, err
	}
	_, err = (&draft{path: r.Path}).add(result.server, in.ID)
	return result, err
}

// another reports whether an entry's config has servers that ours would displace.
func (r *run) another(config string) bool {
	return exists(config) && !sameFile(config, r.Path)
}

func (r *run) stays(in *installation, s *clientServer, reason string) {
	where := in.Title
	if s.project != "" {
		where += ", for " + s.project
	}
	r.UI.Line(wizard.Warn, cmp.Or(s.name, `""`), fmt.Sprintf("stays in %s: %s", where, reason))
}

// sameServer is the offers of one server, from several clients or projects.
type sameServer []*offer

// group puts the offers of each server together, in their order.
func group(offers []*offer) (groups []sameServer) {
	for _, o := range offers {
		i := slices.IndexFunc(groups, func(g sameServer) bool {
			return strings.EqualFold(g[0].name(), o.name()) && sameLaunch(g[0].server, o.server)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], o)
	}
	return groups
}

// about says who has the server.
func (g sameServer) about() string {
	var owners []string
	for _, o := range g {
		if o.from == nil {
			return o.about
		}
		owner := o.from.Title
		if o.source.project != "" {
			owner += " in " + filepath.Base(o.source.project)
		}
		owners = append(owners, owner)
	}
	return "from " + strings.Join(owners, ", ")
}
