package access

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// maxPaths limits the paths in one call.
const maxPaths = 20_000

var errTooManyPaths = fmt.Errorf("it names more than %d paths. Split it into smaller calls", maxPaths)

// reader is the reading of one call.
type reader struct {
	*Stage
	*tool
	*call.Access
	args   []byte
	mode   mode
	writes bool // the tool or this call may write

	starts   []string // the folders that the call itself gives for its relative paths
	folders  []string // the server's, once needed
	targets  []target // what the call works on
	contexts []target // where it works

	found   finding // the gravest that a file, a command or a query has shown
	decided bool    // found replaces the tool's class, and does not just add to it

	onDisk  bool        // all that it works on is on this machine
	printed call.Labels // of what its commands print
	ruled   bool        // a rule or the profile names the arguments that say where it goes
	named   bool        // its arguments say where it goes
}

// finding is an effect and its reason.
type finding struct {
	effect call.Effect
	reason string
}

func (f *finding) raise(effect call.Effect, format string, args ...any) {
	if effect.Graver(f.effect) {
		*f = finding{effect, fmt.Sprintf(format, args...)}
	}
}

// target is the likeliest place that a mention leads to.
type target struct {
	call.Candidate
	role role
}

func (r *reader) read(mentions []mention) {
	// The folders that relative paths start from come first.
	for _, bases := range []bool{true, false} {
		for _, m := range mentions {
			if m.role.base != bases {
				continue
			}
			if err := r.readMention(m); err != nil {
				r.Reach.Problem = err.Error()
				return
			}
		}
	}
	r.addTrees()
	r.addFiles()
	if r.git == "add" && r.server.sharesDisk {
		r.addStaged()
	}
	if r.creates && r.server.sharesDisk && !r.remote && r.onlyCreates() {
		r.found, r.decided = finding{call.Write, "it only makes new files"}, true
	}
	if r.Effect == call.Destructive && r.server.sharesDisk && r.fillsEmptyCells() {
		r.found, r.decided = finding{call.Write, "it fills only empty cells"}, true
	}
	if r.exports && r.server.sharesDisk && r.keepsExisting() {
		r.found, r.decided = finding{call.Write, "it makes a new file, and overwrite is off"}, true
	}
	r.onDisk = r.server.sharesDisk && !r.transfers && !r.remote && (r.decided || len(r.Files) > 0)
	if !r.server.jailed {
		r.Files = nil
	}
	if r.decided && r.mode.effect == "" || r.found.effect.Graver(r.Effect) && r.mode.effect != call.Read {
		setEffect(r.Access, r.found.effect, r.found.reason)
	}
}

func (r *reader) readMention(m mention) error {
	switch {
	case len(r.targets)+len(r.contexts) >= maxPaths:
		return errTooManyPaths
	case m.role.kind == prose:
		return r.readCode(m)
	}
	before := len(r.Reach.Candidates)
	likeliest, err := r.follow(m)
	if err != nil {
		return fmt.Errorf("%.300q %w", m.text, err)
	}
	decides := m.role.decides || r.onlyWrites && m.role.kind == isPath && !m.role.base
	if (decides || m.role.op == call.OpOverwrite && m.text != "") && r.mode.effect != call.Write {
		r.decided = r.decided || decides
		taken := slices.ContainsFunc(r.Reach.Candidates[before:], func(c call.Candidate) bool { return c.Exists() })
		// Without a profile, only a folder that is here shows that the path is meant for this machine.
		r.judgeWrite(m.text, taken, likeliest != nil && (m.role.op != 0 || likeliest.Missing <= 1 && filepath.IsAbs(m.text)))
	}
	if likeliest == nil {
		return nil
	}
	t := target{*likeliest, m.role}
	if m.role.base && t.Mode.IsDir() {
		r.starts = append(r.starts, t.Path)
	}
	if m.role.context && t.Mode.IsDir() {
		r.contexts = append(r.contexts, t)
	} else {
		r.targets = append(r.targets, t)
	}
	return nil
}

// judgeWrite finds the effect of writing a whole file. sure says that spine
// looked where the server will.
func (r *reader) judgeWrite(text string, taken, sure bool) {
	switch {
	case taken:
		r.found.raise(call.Destructive, "it overwrites %.200q", text)
	case !sure || !r.server.sharesDisk:
		r.found.raise(call.Destructive, "it may overwrite %.200q", text)
	default:
		r.found.raise(call.Write, "%.200q is a new file", text)
	}
}

// onlyCreates reports whether all that the call names is new, in a folder that is here.
func (r *reader) onlyCreates() bool {
	return len(r.targets) > 0 && r.found.effect == "" && !slices.ContainsFunc(r.targets, func(t target) bool {
		return t.Missing != 1 || !filepath.IsAbs(t.Text)
	})
}

// keepsExisting reports whether a call leaves overwrite off, and names a file that is not there yet.
func (r *reader) keepsExisting() bool {
	return !ambiguous(r.args, "overwrite") && slices.Contains([]string{"", "false", "null"}, argument(r.args, "overwrite")) &&
		slices.ContainsFunc(r.targets, func(t target) bool { return t.Missing == 1 && filepath.IsAbs(t.Text) })
}

// addTrees notes what the call moves, copies or removes with all that is inside.
func (r *reader) addTrees() {
	var sources, destinations []call.Candidate
	whole := r.wholeTrees
	for _, t := range r.targets {
		whole = whole || t.role.op == call.OpRemove
		if t.role.destination {
			destinations = append(destinations, t.Candidate)
		} else {
			sources = append(sources, t.Candidate)
		}
	}
	switch {
	case !r.writes || !whole && (!r.aboutFiles || len(destinations) == 0):
	case len(sources) == 0 && whole && (r.Effect == call.Destructive || r.op == call.OpRemove && !r.moves): // delete(target)
		r.Reach.Trees = destinations
	default:
		r.Reach.Trees, r.Reach.Landings = sources, destinations
	}
}

func (r *reader) addFiles() {
	landings := r.Reach.Landings
	for _, t := range r.targets {
		op := r.op
		switch {
		case t.role.op != 0:
			op = t.role.op
		case len(landings) > 0 && t.role.destination && (r.moves || r.copies):
			op = call.OpOverwrite
		case len(landings) > 0 && r.copies && op == call.OpEdit:
			op = call.OpUse
		}
		file := r.addFile(t.Candidate, op)
		if file.Op == call.OpOverwrite && file.Mode.IsRegular() && r.Source == call.SourceName {
			r.judgeWrite(t.Text, true, true)
		}
		file.Partial = file.Op == call.OpRead && (r.partial || r.asksForPart())
		if file.Op == call.OpRemove && len(landings) == 1 {
			file.MovedTo = filepath.FromSlash(landings[0].Path)
		}
	}
	for _, t := range r.contexts {
		op := call.OpStat
		if t.role.op == 0 && r.op.Changes() {
			op = call.OpEdit
		}
		r.addFile(t.Candidate, cmp.Or(t.role.op, op))
	}
}

func (r *reader) addFile(c call.Candidate, op call.Op) *call.File {
	if op.Changes() && r.mode.op != 0 {
		op = min(op, r.mode.op)
	}
	switch {
	case op == call.OpCreate && c.Exists():
		op = call.OpStat
	case (op == call.OpEdit || op == call.OpOverwrite) && !c.Exists():
		op = call.OpCreate
	}
	r.Files = append(r.Files, call.File{Path: filepath.FromSlash(c.Path), Op: op, Operand: c.Operand, Mode: c.Mode, Size: c.Size})
	return &r.Files[len(r.Files)-1]
}

// asksForPart reports whether an argument such as head or offset is set.
func (r *reader) asksForPart() bool {
	for key, value := range wire.Members(r.args) {
		if !wire.IsAbsent(value) && string(value) != "0" && string(value) != "false" && r.role(wire.Quote(key)).ranged {
			return true
		}
	}
	return false
}
