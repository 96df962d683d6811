package gates

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
	"spine/store/event"
)

const (
	// maxExplained is how many hosts, and how many paths, a result's notices name.
	maxExplained = 3
	howToAllow   = " Only the user can allow that, on the Security screen of `spine` or in spine.toml."
)

// explainViolations tells the model what was refused while its call ran, or is still undecided.
func (g *Gate) explainViolations(c *call.Call, v *visit, result *call.Result) {
	g.mu.Lock()
	violations := v.violations[:min(len(v.violations), maxExplained)]
	for _, host := range v.asked {
		if g.questions[host] != nil { // the server has not waited for the answer
			result.Notice("spine runs %s in a sandbox, and is asking the user whether it may reach %s. Once they have allowed that, repeat this call.", g.server, host)
		}
	}
	g.mu.Unlock()
	for _, violation := range violations {
		note := event.Note{Guard: guard, Message: violation.Message}
		if violation.Host != "" {
			note.Grant, note.Rule = g.grantOf(violation.Host), g.setting("hosts")
		}
		g.report(c, result, note)
	}
}

// report gives a note to the trail and to the model.
func (g *Gate) report(c *call.Call, result *call.Result, note event.Note) {
	c.Note(note)
	advice := ""
	if note.Grant.Kind != "" {
		advice = howToAllow
	}
	result.Notice("spine runs %s in a sandbox, and %s.%s", g.server, note.Message, advice)
}

// explainPaths names the sandbox if a call has failed on a path outside it, which
// the server takes for missing or read-only. A write there may also seem to
// succeed, since the server has a /tmp of its own.
func (g *Gate) explainPaths(c *call.Call, result *call.Result) {
	status := g.started.Load()
	if status == nil || status.Rules == nil || result.Outcome != event.OutcomeError && !result.OK() {
		return
	}
	var notes []event.Note
	for _, file := range c.Access.Files {
		if result.OK() && (!file.Op.Changes() || file.Operand || !localfs.Within(file.Path, "/tmp")) {
			continue
		}
		note := g.judge(status.Rules, file)
		isNew := !slices.ContainsFunc(notes, func(other event.Note) bool { return other.Grant == note.Grant })
		if note.Message != "" && isNew && len(notes) < maxExplained {
			notes = append(notes, note)
		}
	}
	for _, note := range notes {
		g.report(c, result, note)
	}
}

// judge returns a note without a message if the rules allow the use of file.
func (g *Gate) judge(rules confine.Rules, file call.File) event.Note {
	needed, kind, verb := confine.Read, configs.GrantRead, "read"
	if file.Op.Changes() {
		needed, kind, verb = confine.Write, configs.GrantWrite, "change"
	}
	rule := rules.For(file.Path)
	if rule.Access >= needed || !file.Op.Changes() && !exists(file.Path) {
		return event.Note{}
	}
	note := event.Note{Guard: guard, Event: event.SandboxViolation, Severity: event.SeverityLow}
	if rule.Path != "" && rules.For(filepath.Dir(rule.Path)).Access > rule.Access {
		note.Message = fmt.Sprintf("the sandbox does not let it %s %s, which is protected, or would run outside later", verb, file.Path)
		return note
	}
	note.Message = fmt.Sprintf("the sandbox does not let it %s %s, which is not in sandbox.%s", verb, file.Path, kind)
	note.Rule = g.setting(string(kind))
	if folder := grantable(file.Path); folder != "" {
		note.Grant = configs.Grant{Kind: kind, Server: g.server, Value: folder}
	}
	return note
}

// grantable returns the nearest folder of a path, or "". One key never opens the
// whole home folder: there it returns the file itself.
func grantable(path string) string {
	folder := path
	for !isFolder(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	switch {
	case !localfs.Within(localfs.Real(configs.Resolve("", "~")), folder):
		return folder
	case folder != path && exists(path):
		return path
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
