package setup

import (
	"slices"
	"strings"

	"spine/configs/project"
)

// codexWithholds is true of all but the few variables that every server gets.
func codexWithholds(name string) bool {
	const given = "HOME LOGNAME PATH SHELL USER LANG LC_ALL TERM TMPDIR TZ " +
		"PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE USERNAME USERPROFILE APPDATA LOCALAPPDATA PROGRAMFILES PROGRAMDATA TEMP TMP"
	return !slices.Contains(strings.Fields(given), strings.ToUpper(name))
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
