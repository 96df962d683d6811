package setup

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
)

func claudePrefix(server string) string { return "mcp__" + safeName(server) + "__" }

// claudeRestrictions reads Claude Code's settings, and its state of each project.
func claudeRestrictions(in *installation) error {
	managed := cmp.Or(map[string]string{
		"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
	}[runtime.GOOS], "/etc/claude-code")
	shared := slices.DeleteFunc(slices.Clone(in.servers), func(s *clientServer) bool { return s.project == "" })
	keys, err := in.addClaudeProjects()
	if err != nil {
		return err
	}
	own := in.Home.Path("settings.json")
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

// addClaudeProjects adds the servers that "claude mcp add" keeps for each
// project. It returns the key that each folder has in the file.
func (in *installation) addClaudeProjects() (map[string]string, error) {
	keys, projects := map[string]string{}, objectAt(in.user.document, "projects")
	for _, key := range slices.Sorted(maps.Keys(projects)) {
		folder := project.Find(key).Folder
		keys[folder] = key
		if len(objectAt(projects, key, in.table)) > 0 {
			f, err := in.user.tableAt([]string{"projects", key, in.table})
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
	document, err := readDocument(in.format, path)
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
