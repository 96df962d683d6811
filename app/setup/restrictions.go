package setup

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
)

// The decisions of a client's permission rules.
const (
	allow = "allow"
	ask   = "ask"
	deny  = "deny"
)

// list is a list of strings in a client's JSON file.
type list struct {
	Path string   `json:"-"`
	Keys []string `json:"keys"`
}

// permission is one of a client's rules, which may name the tools of a server.
type permission struct {
	rule     string // in the client's words, such as mcp__git__git_commit
	decision string
	project  string // the folder that it is for; empty for all
	list     *list  // where the same rule goes for spine's names; nil if there is no such place
}

func (in *installation) permit(rules []string, decision, folder string, into *list) {
	for _, rule := range rules {
		in.permissions = append(in.permissions, permission{rule, decision, folder, into})
	}
}

// safeName spells a server or a tool as the clients' rules do.
func safeName(name string) string {
	return regexp.MustCompile(`[^A-Za-z0-9_-]`).ReplaceAllString(name, "_")
}

func claudePrefix(server string) string { return "mcp__" + safeName(server) + "__" }
func geminiPrefix(server string) string { return "mcp_" + safeName(server) + "_" }

// codexWithholds is true of all but the few variables that every server gets.
func codexWithholds(name string) bool {
	const given = "HOME LOGNAME PATH SHELL USER LANG LC_ALL TERM TMPDIR TZ " +
		"PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE USERNAME USERPROFILE APPDATA LOCALAPPDATA PROGRAMFILES PROGRAMDATA TEMP TMP"
	return !slices.Contains(strings.Fields(given), strings.ToUpper(name))
}

// geminiWithholds goes by Gemini CLI's list of sensitive names.
func geminiWithholds(name string) bool {
	return regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|KEY|AUTH|CRED|PRIVATE|CERT`).MatchString(name)
}

// claudeRestrictions reads Claude Code's state of each project, and its settings in dir.
func claudeRestrictions(dir, goos string) func(*installation) error {
	managed := cmp.Or(map[string]string{
		"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
	}[goos], "/etc/claude-code")
	return func(in *installation) error {
		shared := slices.DeleteFunc(slices.Clone(in.servers), func(s *clientServer) bool { return s.project == "" })
		keys, err := in.addClaudeProjects()
		if err != nil {
			return err
		}
		own := filepath.Join(dir, "settings.json")
		user, err := in.readClaudeSettings("", own, own)
		if err != nil {
			return err
		}
		if _, err := in.readClaudeSettings("", filepath.Join(managed, "managed-settings.json"), own); err != nil {
			in.problems = append(in.problems, err)
		}
		for _, folder := range in.folders {
			local, settings := filepath.Join(folder, ".claude", "settings.local.json"), []map[string]any(nil)
			for _, path := range []string{filepath.Join(folder, ".claude", "settings.json"), local} {
				if configs.SameFile(path, own) {
					continue
				}
				document, err := in.readClaudeSettings(folder, path, local)
				if err != nil { // Claude Code passes over it too
					in.problems = append(in.problems, err)
				}
				settings = append(settings, document)
			}
			root := cmp.Or(project.Find(folder).Root, folder)
			key := cmp.Or(keys[folder], keys[root], filepath.ToSlash(root))
			for _, s := range shared {
				if s.project == folder {
					in.judgeShared(s, key, user, settings)
				}
			}
		}
		return nil
	}
}

// addClaudeProjects adds the servers that "claude mcp add" keeps for each
// project. It returns the key that each folder has in the file.
func (in *installation) addClaudeProjects() (map[string]string, error) {
	keys, projects := map[string]string{}, objectAt(in.user.document, "projects")
	for _, key := range slices.Sorted(maps.Keys(projects)) {
		folder := project.Find(key).Folder
		keys[folder] = key
		if len(objectAt(projects, key, in.table)) > 0 {
			f, err := in.parse(in.Path, in.user.data, []string{"projects", key, in.table})
			if err != nil {
				return nil, err
			}
			for _, s := range in.add(f, folder) {
				s.switchOff = in.claudeSwitch(key)
			}
		}
		in.switchOffNamed(among(stringsAt(projects, key, "disabledMcpServers")), folder)
	}
	return keys, nil
}

func (in *installation) claudeSwitch(key string) *list {
	return &list{in.Path, []string{"projects", key, "disabledMcpServers"}}
}

// judgeShared says whether a server of .mcp.json has been approved. The
// project's own settings count only in a folder that the user has trusted.
func (in *installation) judgeShared(s *clientServer, key string, user map[string]any, ofProject []map[string]any) {
	state := objectAt(in.user.document, "projects", key)
	s.keep, s.switchOff = true, in.claudeSwitch(key)
	s.off = s.off || slices.Contains(stringsAt(state, "disabledMcpServers"), s.name)
	s.asks, s.inert = "it is in "+s.file.Path+", and you have not approved it in Claude Code", true
	for i, settings := range append([]map[string]any{user, state}, ofProject...) {
		if slices.Contains(stringsAt(settings, "disabledMcpjsonServers"), s.name) {
			s.off, s.inert = true, true
			return
		}
		approves := settings["enableAllProjectMcpServers"] == true || slices.Contains(stringsAt(settings, "enabledMcpjsonServers"), s.name)
		if approves && (i < 2 || state["hasTrustDialogAccepted"] == true) {
			s.asks, s.inert = "", false
		}
	}
}

// readClaudeSettings takes the rules of one file. Their new forms go into writable.
func (in *installation) readClaudeSettings(folder, path, writable string) (map[string]any, error) {
	document, err := in.readDocument(path)
	if err != nil {
		return nil, err
	}
	for _, decision := range []string{allow, ask, deny} {
		keys := []string{"permissions", decision}
		in.permit(stringsAt(document, keys...), decision, folder, &list{writable, keys})
	}
	names := func(key string) (names []string, onlyNames bool) {
		items, _ := document[key].([]any)
		for _, item := range items {
			if name, ok := valueAt(item, "serverName").(string); ok {
				names = append(names, name)
			}
		}
		return names, len(names) == len(items)
	}
	denied, exact := names("deniedMcpServers")
	in.switchOffNamed(among(denied), folder)
	if allowed, _ := names("allowedMcpServers"); document["allowedMcpServers"] != nil {
		in.allowOnly(allowed, folder, "allowedMcpServers in "+path)
	}
	for _, s := range in.servers {
		if !exact {
			s.stays = path + " denies servers by their command or URL"
		}
		if mentions(document["hooks"], strings.TrimSuffix(claudePrefix(s.name), "__")) {
			s.stays = "a hook in " + path + " names its tools, and would no longer run"
		}
	}
	return document, nil
}

// allowOnly applies a list of the only servers that may start.
func (in *installation) allowOnly(allowed []string, folder, where string) {
	in.switchOffNamed(func(name string) bool { return !slices.Contains(allowed, name) }, folder)
	if slices.Contains(allowed, entryName) {
		return
	}
	refusal := fmt.Errorf("%s would not start spine: add %q to %s", in.Title, entryName, where)
	if folder == "" {
		in.refusal = refusal
	}
	for _, s := range in.servers {
		if slices.Contains(allowed, s.name) && (s.project == "" || s.project == folder) {
			s.stays = refusal.Error()
		}
	}
}

// codexRestrictions leaves out the files of projects that Codex does not trust.
func codexRestrictions(in *installation) error {
	var trusted []string
	for key, state := range objectAt(in.user.document, "projects") {
		if valueAt(state, "trust_level") == "trusted" {
			trusted = append(trusted, project.Find(key).Folder)
		}
	}
	for _, s := range in.servers {
		if s.project != "" && !slices.Contains(trusted, s.project) && !slices.Contains(trusted, project.Find(s.project).Root) {
			s.off = true
		}
	}
	return nil
}

func geminiRestrictions(in *installation) error {
	dir := filepath.Dir(in.Path)
	in.allowList = &list{in.Path, []string{"tools", "allowed"}}
	in.readGeminiSettings("", in.Path, in.user.document)
	for _, folder := range in.folders {
		path := filepath.Join(folder, in.projectFiles[0])
		if document, err := in.readDocument(path); err == nil && !configs.SameFile(path, in.Path) { // load has noted an error
			in.readGeminiSettings(folder, path, document)
		}
	}
	enablement, err := in.readDocument(filepath.Join(dir, "mcp-server-enablement.json"))
	if err != nil {
		return err
	}
	for key, state := range enablement {
		if valueAt(state, "enabled") == false {
			in.switchOffNamed(func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), key) }, "")
			if key == entryName {
				in.refusal = fmt.Errorf("%s would not start spine: run 'gemini mcp enable spine'", in.Title)
			}
		}
	}
	trust, err := in.readDocument(filepath.Join(dir, "trustedFolders.json"))
	for folder, level := range trust {
		for _, s := range in.servers {
			s.off = s.off || level == "DO_NOT_TRUST" && s.project == project.Find(folder).Folder
		}
	}
	return cmp.Or(err, in.readGeminiPolicies(filepath.Join(dir, "policies")))
}

func (in *installation) readGeminiSettings(folder, path string, document map[string]any) {
	in.switchOffNamed(among(slices.Concat(stringsAt(document, "mcp", "excluded"), stringsAt(document, "excludeMCPServers"))), folder)
	if allowed := slices.Concat(stringsAt(document, "mcp", "allowed"), stringsAt(document, "allowMCPServers")); len(allowed) > 0 {
		in.allowOnly(allowed, folder, "mcp.allowed (or allowMCPServers) in "+path)
	}
	for _, kind := range [][2]string{{"allowed", allow}, {"confirmationRequired", ask}, {"exclude", deny}} {
		keys := []string{"tools", kind[0]}
		rules, into := stringsAt(document, keys...), &list{path, keys}
		if len(rules) > 0 && folder != "" && committed(path) {
			into = nil
		}
		in.permit(rules, kind[1], folder, into)
	}
}

// readGeminiPolicies takes the plain rules for one server. Where a restriction
// has conditions or exceptions, only Gemini CLI can apply it.
func (in *installation) readGeminiPolicies(dir string) error {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.toml"))
	var rules []any
	for _, path := range paths {
		document, err := Client{format: tomlFormat{}}.readDocument(path)
		if err != nil {
			return err
		}
		more, _ := document["rule"].([]any)
		rules = append(rules, more...)
	}
	for _, s := range in.servers {
		decisions, conditional := map[any]bool{}, false
		for _, rule := range rules {
			names, decision := geminiRuleNames(rule, s.name), valueAt(rule, "decision")
			plain := !slices.ContainsFunc(slices.Collect(maps.Keys(objectAt(rule))), func(key string) bool {
				return !slices.Contains(strings.Fields("mcpName toolName decision priority denyMessage deny_message name"), key)
			})
			if len(names) == 0 {
				continue
			}
			decisions[decision], conditional = true, conditional || !plain && decision != allow
			if plain && decision == allow {
				in.permit(names, allow, "", in.allowList)
			} else if plain && decision == deny {
				in.permit(names, deny, "", nil)
			}
		}
		if conditional || decisions["ask_user"] || decisions[allow] && decisions[deny] {
			s.stays = "the policies in " + dir + " restrict it in a way that spine cannot carry over"
		}
	}
	return nil
}

// geminiRuleNames returns the tools of a server that a policy names, with their prefix.
func geminiRuleNames(rule any, server string) (names []string) {
	tools, prefix := stringsAt(rule, "toolName"), geminiPrefix(server)
	if valueAt(rule, "mcpName") != server {
		return slices.DeleteFunc(tools, func(tool string) bool { return !strings.HasPrefix(tool, prefix) })
	}
	if len(tools) == 0 {
		tools = []string{"*"}
	}
	for _, tool := range tools {
		names = append(names, prefix+tool)
	}
	return names
}

// staysIfNamedIn is for permission rules that setup does not translate: a server
// that they name stays where they apply. They are under keys, in the client's
// files and in others, of which relative ones are a project's.
func staysIfNamedIn(keys []string, others ...string) func(*installation) error {
	return func(in *installation) error {
		paths := []string{in.Path}
		for _, name := range slices.Concat(in.projectFiles, others) {
			if filepath.IsAbs(name) {
				paths = append(paths, name)
				continue
			}
			for _, folder := range in.folders {
				paths = append(paths, filepath.Join(folder, name))
			}
		}
		for _, path := range paths {
			document, _ := in.readDocument(path) // nor can the client read it
			for _, s := range in.servers {
				if slices.ContainsFunc(keys, func(key string) bool { return mentions(document[key], s.name) }) {
					s.stays = "the permissions in " + path + " name it, and spine cannot carry those over"
				}
			}
		}
		return nil
	}
}

// mentions reports whether a key or a rule within node has name as a word of its
// own. Prose, such as a prompt, does not count.
func mentions(node any, name string) bool {
	switch node := node.(type) {
	case string:
		word := `(^|[(:|^])` + regexp.QuoteMeta(name) + `($|[_:*.|)])`
		return !strings.Contains(node, " ") && strings.Contains(node, name) && regexp.MustCompile(word).MatchString(node)
	case []any:
		return slices.ContainsFunc(node, func(item any) bool { return mentions(item, name) })
	case map[string]any:
		for key, item := range node {
			if mentions(key, name) || mentions(item, name) {
				return true
			}
		}
	}
	return false
}
