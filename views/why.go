package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// explanation is a refusal or a hold to be explained.
type explanation struct {
	title   string
	causes  []event.Note
	project string
	proxy   ipc.State    // zero if it has gone
	choices widget.Block // what the keys that give a grant would allow
	actions []Action
}

// causesOf returns the notes that say why a row's call was refused or held.
func causesOf(row *event.Event) []event.Note {
	refusal := row.Outcome == event.OutcomeRefused || row.Outcome == "" && row.Severity != ""
	held := slices.ContainsFunc(row.Notes, wasHeld)
	causes := where(row.Notes, wasHeld)
	for _, note := range slices.Backward(row.Notes) { // a guard's refusal is its last word
		stops := row.Outcome != "" || note.Rule.Key != "" || note.Grant.Kind != "" || note.Event == event.PathViolation || note.Event == event.ToolBlocked
		if refusal && stops && !note.Held && note.Guard == row.Guard && (!held || note.Guard != "approval") {
			return append(causes, note)
		}
	}
	if len(causes) == 0 && (row.Outcome == event.OutcomeRefused || row.Outcome == event.OutcomeHeld) {
		return []event.Note{{Guard: row.Guard, Message: cmp.Or(row.Message, row.Result)}}
	}
	return causes
}

func (e *Env) whyOfRow(row *event.Event) Action {
	if i := slices.IndexFunc(e.Holds, func(h Held) bool { return h.Call == row.Call }); i >= 0 && row.Outcome == outcomeWaiting {
		return e.whyOfHold(e.Holds[i])
	}
	proxy, _ := e.proxyOfSession(row.Session)
	q := explanation{title: "Why " + toolName(row.Server, row.Tool).String() + " was held", causes: causesOf(row),
		project: row.Project, proxy: proxy, actions: e.grantActions(row)}
	if slices.ContainsFunc(q.causes, func(n event.Note) bool { return !n.Held }) && row.Outcome != event.OutcomeHeld {
		q.title = "Why " + toolName(row.Server, row.Tool).String() + " was refused"
	}
	return e.whyAction(q)
}

func (e *Env) whyOfHold(h Held) Action {
	q := explanation{title: "Why " + toolName(h.Server, h.Tool).String() + " is held", causes: h.Notes, project: h.Project, proxy: *h.Proxy}
	if h.Question != "" {
		q.title = "Why spine asks"
	}
	choice := func(action string, grants []configs.Grant, span string) {
		if len(grants) > 0 {
			q.choices = append(q.choices, widget.Hanging(themes.Accent, fmt.Sprintf("%-9s", e.Keys.Of(action))).Add(themes.Plain, configs.JoinGrants(grants)+span))
		}
	}
	choice("allow_session", h.SessionGrants(ipc.DecisionSession), ", for this session")
	choice("allow_folder", h.SessionGrants(ipc.DecisionFolder), ", for this session")
	choice("allow_server", h.SessionGrants(ipc.DecisionServer), ", for this session")
	choice("allow_always", h.Grants, ", always")
	return e.whyAction(q)
}

func (e *Env) whyAction(q explanation) Action {
	action := Action{Name: "why", Help: "show why a call was refused or held, and what lifts that", Hint: "why", Run: func() { e.explain(q) }}
	return action.onlyIf(len(q.causes) > 0, "no refusal or hold is selected")
}

func (e *Env) explain(q explanation) {
	sheet := e.openSheet(q.title, widget.Block{muted("Reading the config…")}, q.actions...)
	cfg := e.Config
	e.Go(func(context.Context) func() {
		files := q.files(cfg)
		var text widget.Block
		var line int
		for _, cause := range q.causes {
			setting := cmp.Or(cause.Rule, cause.Grant.Lacking())
			origin, at := originOf(setting, files)
			switch {
			case q.proxy.Remote && setting.Key != "":
				origin = fact("From", plain(setting.Key+", in the config on "+q.proxy.Host))
			case cause.Guard == "pause":
				origin = fact("From", plain("a person's pause, not the config"))
			case files[0].path == cfg.Path:
				line = cmp.Or(line, at)
			}
			text = widget.Stack(text, fact("Guard", title(cause.Guard)), fact("Rule", widget.Text(themes.Warn, cause.Message)), origin, widget.Block{nil})
		}
		return func() {
			sheet.pager.Show(q.title, widget.Stack(text, q.remedy()))
			if line > 0 {
				sheet.actions = append(sheet.actions, Action{Name: "edit", Help: "go to that line of the config", Hint: "config",
					Run: func() { e.ShowConfig(line) }})
			}
		}
	})
}

// configFile is a config as it stands on disk.
type configFile struct {
	path string
	text []byte
}

// files returns the config of the call's proxy, and then any of its project. It blocks.
func (q explanation) files(own *configs.Config) []configFile {
	path := cmp.Or(q.proxy.Config, own.Path)
	text, _ := readSmallFile(path) // then no setting is found in it
	files := []configFile{{path, text}}
	if q.project == "" {
		return files
	}
	if file := own.ProjectFile(project.Find(q.project)); file != nil {
		files = append(files, configFile{file.Path, file.Text})
	}
	return files
}

// originOf says where a setting stands, and returns its line in the first of files, or 0.
func originOf(setting configs.Setting, files []configFile) (text widget.Block, line int) {
	if setting.Key == "" {
		return fact("From", plain("spine's built-in rules: no setting is on record for it")), 0
	}
	for i, file := range files {
		if i > 0 && !setting.InProjects() {
			break
		}
		for _, passage := range setting.Find(file.path, file.text) {
			if i == 0 {
				line = cmp.Or(line, passage.Line)
			}
			text = append(text, fact("From", plain(fmt.Sprintf("%s, line %d", Tilde(file.path), passage.Line)))...)
			for source := range strings.SplitSeq(passage.Text, "\n") {
				text = append(text, widget.Hanging(themes.Rule, "         │ ").Join(widget.TOML(source)))
			}
		}
	}
	switch value := setting.Default(); {
	case text != nil:
		return text, line
	case value != "":
		return fact("From", plain("the default, as "+Tilde(files[0].path)+" stands now: ").Join(widget.TOML(setting.Key+" = "+value))), 0
	}
	return fact("From", plain(widget.Joined(" of ", setting.Key, cmp.Or(setting.Name, setting.Server))).Add(themes.Muted, ", which "+Tilde(files[0].path)+" does not set now")), 0
}

// remedy says what would lift the causes.
func (q explanation) remedy() widget.Block {
	grants := grantsIn(q.causes)
	switch {
	case len(grants) > 0:
		return widget.Stack(fact("To lift", widget.Text(themes.Good, "allow "+configs.JoinGrants(grants))), settingsOf(grants...),
			section("What the keys on the request allow", q.choices))
	case slices.ContainsFunc(q.causes, wasHeld):
		return fact("To lift", plain("no grant does: each such call needs its own approval"))
	case q.causes[0].Rule.Key != "":
		return fact("To lift", plain("no grant does: change that setting, or do as the rule says"))
	}
	return fact("To lift", plain("no grant does"))
}
