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

func geminiPrefix(server string) string { return "mcp_" + safeName(server) + "_" }

// geminiWithholds goes by Gemini CLI's list of sensitive names.
func geminiWithholds(name string) bool {
	return regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|KEY|AUTH|CRED|PRIVATE|CERT`).MatchString(name)
}

func geminiRestrictions(in *installation) error {
	in.allowList = &list{in.Path, []string{"tools", "allowed"}}
	in.readGeminiSettings("", in.Path, in.user.document)
	for _, folder := range in.folders {
		path := filepath.Join(folder, in.projectFiles[0])
		if document, err := readDocument(in.format, path); err == nil && !configs.SameFile(path, in.Path) { // load has noted an error
			in.readGeminiSettings(folder, path, document)
		}
	}
	enablement, err := readDocument(in.format, in.Home.Path("mcp-server-enablement.json"))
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
	trust, err := readDocument(in.format, in.Home.Path("trustedFolders.json"))
	for folder, level := range trust {
		for _, s := range in.servers {
			s.off = s.off || level == "DO_NOT_TRUST" && s.project == project.Find(folder).Folder
		}
	}
	return cmp.Or(err, in.readGeminiPolicies(in.Home.Path("policies")))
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
		document, err := readDocument(tomlFormat{}, path)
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
