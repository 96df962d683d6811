package jail

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/proxy/localfs"
	"spine/proxy/scan"
)

// The built-in patterns, separated by spaces. Those for files leave a folder of
// the same name alone, such as a virtual environment called .env.
const (
	secretFolders = ".ssh .aws .gnupg"
	secretFiles   = ".env .env.* .env-* .env_* *.env .envrc *.pem *.key *.p12 *.pfx id_rsa* id_dsa* id_ecdsa* id_ed25519*" +
		" secrets.* .netrc .git-credentials .pgpass"
	clientConfigs = "spine.toml claude_desktop_config.json* .claude.json* .mcp.json .cursor/mcp.json .vscode/mcp.json" +
		" User/mcp.json User/profiles/*/mcp.json .codex/config.toml .gemini/settings.json mcp_config.json" +
		" .claude/settings.json .claude/settings.local.json .codex/hooks.json .cursor/hooks.json .zed/settings.json opencode.json opencode.jsonc"
	templates = ".env*{.,-,_}{example,sample,template} .env.dist example.env sample.env"
	// aboutSecrets are code and manuals. Scripts such as secrets.py are judged
	// by their content, since people do keep passwords there.
	aboutSecrets = "secrets.{go,rs,java,kt,scala,cs,c,cc,cpp,ts,tsx,d.ts,proto} secrets.{test,spec,service,module,controller}.* .env.d.ts .env.schema" +
		" secrets.{example,sample,template}.* secrets*.{example,sample,template} {doc,docs}/**/secrets.{md,mdx,rst}" +
		" .github/workflows/secrets.{yml,yaml} {locale,locales,i18n}/**/secrets.{json,yml,yaml,po}"
	// committedConfigs are protected so that no call changes them. Teams commit them.
	committedConfigs = ".claude/settings.json .codex/hooks.json .mcp.json .cursor/mcp.json .vscode/mcp.json spine.toml .cursor/hooks.json .zed/settings.json opencode.json opencode.jsonc"
	// backDoors lead to a process's secrets, or to a file without its name.
	backDoors = "/proc/[0-9]*/{environ,cmdline,mem,fd,cwd,root,task,map_files} /.vol /.nofollow /.resolve ..namedfork"
)

// bounds are the limits that one config sets.
type bounds struct {
	own                             []localfs.Folded
	roots                           []string // resolved; nil sets no limit
	denied                          localfs.Patterns
	configured                      localfs.Patterns // those of denied that the user has written
	files                           localfs.Patterns
	templates                       localfs.Patterns // exceptions to wildcards, outside denied folders
	harmless                        localfs.Patterns // exceptions to files
	allowed                         localfs.Patterns // exceptions to denied and files
	maybeKeys, maybeCode, committed localfs.Patterns
	maxSize                         int64
	scanner                         *scan.Scanner
}

func newBounds(config *configs.Config, scanner *scan.Scanner) *bounds {
	settings, dir := config.Security.Path, filepath.Dir(config.Path)
	b := &bounds{
		denied:     localfs.Trees(dir, slices.Concat(settings.DeniedPatterns, strings.Fields(secretFolders+" "+backDoors))...),
		configured: localfs.Trees(dir, settings.DeniedPatterns...),
		files:      localfs.Files(strings.Fields(secretFiles + " " + clientConfigs)...),
		templates:  localfs.Files(strings.Fields(templates)...),
		harmless:   localfs.Files(strings.Fields(aboutSecrets)...),
		allowed:    localfs.Trees(dir, settings.AllowedPatterns...),
		maybeKeys:  localfs.Files(strings.Fields(maybeKeys)...),
		maybeCode:  localfs.Files(strings.Fields(maybeCode)...),
		committed:  localfs.Files(strings.Fields(committedConfigs)...),
		scanner:    scanner,
		maxSize:    settings.MaxFileSize,
	}
	// Dotfile managers keep these elsewhere, under other names, behind links.
	for _, name := range strings.Fields(secretFolders + " .claude.json .cursor/mcp.json .codex/config.toml .gemini/settings.json") {
		b.denied = append(b.denied, localfs.Trees(dir, "~/"+name)...)
	}
	if codex := os.Getenv("CODEX_HOME"); codex != "" {
		b.denied = append(b.denied, localfs.Trees(dir, filepath.Join(codex, "config.toml"))...)
	}
	for _, client := range clients.All() {
		if hooks := client.Hooks; hooks != nil {
			b.denied = append(b.denied, localfs.Trees(dir, client.Home.Path(hooks.File))...)
		}
	}
	for _, own := range config.OwnPaths() {
		link := path.Join(localfs.Real(filepath.Dir(own)), filepath.Base(own))
		b.own = append(b.own, localfs.Fold(own), localfs.Fold(link), localfs.Fold(localfs.Real(own)))
	}
	b.own = slices.Compact(b.own)
	if settings.AllowedRoots != nil {
		b.roots = []string{}
	}
	for _, root := range settings.AllowedRoots {
		b.roots = append(b.roots, localfs.Real(root))
	}
	return b
}

// granting returns b with the exceptions that a session has been granted.
func (b *bounds) granting(grants []configs.Granted) *bounds {
	for _, granted := range grants {
		wider := *b
		switch path := filepath.ToSlash(granted.Value); {
		case granted.Kind == configs.GrantPath:
			wider.allowed = slices.Concat(b.allowed, localfs.Tree(path))
		case granted.Kind == configs.GrantRoot && b.roots != nil:
			wider.roots = append(slices.Clip(b.roots), path)
		}
		b = &wider
	}
	return b
}

// isSecret reports whether a file is protected for what it holds.
func (b *bounds) isSecret(name string) bool {
	return b.protected(name, false) != "" && b.committed.Match(localfs.Fold(name)) == ""
}

// The methods below return what is wrong with a clean path, to follow its
// name in a sentence, or "".

const ownProblem = "is one of spine's own files, which no tool may touch"

// protected checks a path against spine's own files and the patterns.
func (b *bounds) protected(name string, isDir bool) string {
	folded := localfs.Fold(name)
	if localfs.WithinAny(folded, b.own) {
		return ownProblem
	}
	pattern := b.denied.Match(folded)
	if pattern == "" && !isDir {
		pattern = b.files.Match(folded)
		if pattern != "" && (b.harmless.Match(folded) != "" || b.isHarmless(name, folded)) {
			return ""
		}
	}
	if pattern == "" || b.allowed.Match(folded) != "" ||
		strings.Contains(pattern, "*") && b.templates.Match(folded) != "" && b.protected(path.Dir(name), true) == "" {
		return ""
	}
	return fmt.Sprintf("matches the denied pattern %q. Only the user can make an exception, in `spine` or with allowed_patterns in spine.toml", pattern)
}

// outside checks a resolved path against allowed_roots.
func (b *bounds) outside(name string) string {
	if b.roots == nil || b.withinRoots(name) {
		return ""
	}
	// A git worktree has the bounds of its repository.
	if main, ok := project.InMainCheckout(name); ok && b.withinRoots(filepath.ToSlash(main)) {
		return b.protected(filepath.ToSlash(main), true)
	}
	return fmt.Sprintf("is outside allowed_roots. Stay within %q, or ask the user to add the folder, in `spine` or in spine.toml", b.roots)
}

func (b *bounds) withinRoots(name string) bool {
	return slices.ContainsFunc(b.roots, func(root string) bool { return under(name, root) })
}

// under asks the file system whether another spelling of root is the same folder.
func under(name, root string) bool {
	if localfs.Within(name, root) {
		return true
	}
	if !localfs.Within(localfs.Fold(name), localfs.Fold(root)) {
		return false
	}
	names := strings.Split(name, "/")
	spelt, _ := os.Stat(strings.Join(names[:min(len(names), strings.Count(root, "/")+1)], "/"))
	actual, _ := os.Stat(root)
	return os.SameFile(spelt, actual)
}
