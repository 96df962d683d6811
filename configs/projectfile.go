package configs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spine/configs/project"
)

// ProjectFile returns the spine.toml at the top of p's checkout. It is nil if
// there is none, or if that is c itself.
func (c *Config) ProjectFile(p project.Project) *ProjectFile {
	path := filepath.Join(p.Checkout, FileName)
	if p.Checkout == "" || c.Path == "" || SameFile(path, c.Path) || SameFile(path, UserFile()) {
		return nil
	}
	return ReadProjectFile(path, false)
}

// ProjectFilePath returns where the file that needs trust in p is or would be, or "".
func (c *Config) ProjectFilePath(p project.Project) string {
	switch {
	case c.Found:
		return c.Path
	case p.Checkout == "":
		return ""
	}
	return filepath.Join(p.Checkout, FileName)
}

// Within returns c as it holds in a project: with what the project's own file
// adds, and with ${PROJECT} filled in.
func (c *Config) Within(p project.Project) *Config { return c.With(c.ProjectFile(p)).In(p) }

// With returns c with what f adds. A file that has lost its trust adds only
// denials, so that no edit of it can lift one. f may be nil.
func (c *Config) With(f *ProjectFile) *Config {
	if f == nil || f.Earlier == nil {
		return c
	}
	view := *c
	for _, version := range []*ProjectFile{f, f.Earlier} {
		if version.Err != nil || f.Trusted && version != f {
			continue
		}
		added := version.Config
		for _, server := range added.Servers {
			server.Jail = true // or it would reach the paths that the user has denied
			if f.Trusted && c.Shadowing(server) == nil {
				view.Servers = append(slices.Clip(view.Servers), server)
			}
		}
		for _, rule := range added.Security.Tools {
			rule.FromProject, rule.Paths = true, f.anchored(rule.Paths)
			if f.Trusted || rule.Action == "deny" {
				view.Security.Tools = append(slices.Clip(view.Security.Tools), rule)
			}
		}
		view.Security.Path.DeniedPatterns = slices.Concat(view.Security.Path.DeniedPatterns, f.anchored(added.Security.Path.DeniedPatterns))
		view.projectPaths = view.projectPaths || added.projectPaths
	}
	view.scoped = view.hasScopes()
	return &view
}

// anchored makes the relative ones among path patterns start at f, and not at the user's config.
func (f *ProjectFile) anchored(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, pattern := range patterns {
		if first, _, _ := strings.Cut(filepath.ToSlash(pattern), "/"); first == "." || first == ".." {
			patterns[i] = filepath.Join(escapeGlob(filepath.Dir(f.Path)), pattern)
		}
	}
	return patterns
}

// Shadowing returns the user's server that stands in for one of a project's: one
// with its name, or the same one under another, which would escape the user's
// rules for it.
func (c *Config) Shadowing(added Server) *Server {
	for i, own := range c.Servers {
		same := own.Command == added.Command && slices.Equal(own.Args, added.Args) && own.URL == added.URL
		restricted := !own.Enabled || own.Sandbox != nil || slices.ContainsFunc(c.Security.Tools, func(rule Rule) bool {
			return rule.Action == "deny" && rule.Server != "" && Match(rule.Server, own.Name) || strings.HasPrefix(rule.Pattern, own.Name+"__")
		})
		if strings.EqualFold(own.Name, added.Name) || same && restricted {
			return &c.Servers[i]
		}
	}
	return nil
}

// OtherSettings returns the values, by key, that count only if f is Whole.
func (f *ProjectFile) OtherSettings() map[string]any {
	settings := map[string]any{}
	document, _ := DecodeTOML(f.Path, f.Text)
	var walk func(key string, value any)
	walk = func(key string, value any) {
		table, isTable := value.(map[string]any)
		for name, item := range table {
			walk(join(key, name), item)
		}
		if !isTable && key != "servers" && key != "security.tools" && key != "security.path.denied_patterns" {
			settings[key] = value
		}
	}
	walk("", document)
	return settings
}

// tightened returns the user's rule for a tool with what the project's adds. A
// project can deny, hold, audit and slow a tool, and lift nothing.
func (r *Rule) tightened(added *Rule) *Rule {
	switch {
	case r.Action == "deny":
		return r
	case added.Action == "deny":
		return added
	}
	merged := *r
	if added.Action == "audit" {
		merged.Action = added.Action
	}
	if added.RequireConfirmation != nil && *added.RequireConfirmation {
		merged.RequireConfirmation = added.RequireConfirmation
	}
	merged.RateLimit = cmp.Or(min(r.RateLimit, added.RateLimit), r.RateLimit, added.RateLimit)
	return &merged
}

// WatchProjectFile calls changed whenever the file that path names, or the trust
// in it, has changed and come to rest, until ctx ends. It blocks.
func WatchProjectFile(ctx context.Context, path func() string, changed func()) {
	ticker := time.NewTicker(2 * pollEvery)
	defer ticker.Stop()
	seen, reported := "", ""
	for {
		now := fingerprint(path())
		if now == seen && now != reported {
			reported = now
			changed()
		}
		seen = now
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// fingerprint is empty where there is no file, which costs one system call.
func fingerprint(path string) string {
	stamp := func(path string) string {
		info, err := os.Stat(path)
		if err != nil {
			return ""
		}
		return fmt.Sprintln(path, info.ModTime(), info.Size())
	}
	file := stamp(path)
	if file == "" {
		return ""
	}
	return file + stamp(filepath.Dir(trustPath(path)))
}
