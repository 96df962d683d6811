package access

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/call"
)

// maxGuesses bounds the words of one command that are looked for on the disk.
const maxGuesses = 256

// sideEffects is what a command may do to files besides its operands. It serves undo, and no guard.
type sideEffects struct {
	guesses  []guess
	discards []string // the folders in which it may destroy files that it does not name
	possible bool     // it may change more than its operands
	detaches bool     // it starts a job with &, and neither waits for it nor ends it
}

// guess is a word that may name files which the command changes.
type guess struct {
	cds  []string // that came before it
	text string
	into string // if set, the folder to which those files go
}

// watchChanges notes the side effects of one simple command.
func (s *script) watchChanges(name string, args, operands []word) {
	p, effects := programOf(name, args, operands), &s.sideEffects
	effects.detaches = effects.detaches && !call.Among(name, " wait kill ")
	certain := p.effect != "" && (p.unless == "" || !hasOption(args, p.unless))
	if name == "cd" || certain && p.effect == call.Read {
		return
	}
	plain := call.Among(name, " rm mv cp mkdir touch tee ") && !hasOption(args, "-b --backup")
	effects.possible = effects.possible || !plain
	if certain && p.effect == call.Write && !p.copies {
		return
	}
	if discardsUnnamed(name, args, operands) {
		effects.discards = append(effects.discards, gitFolder(name, args, s.folder))
	}
	for _, arg := range args {
		text := arg.text[strings.IndexByte(arg.text, '=')+1:] // as in of=FILE
		effects.guesses = append(effects.guesses, guess{cds: s.folder, text: text})
		if p.copies && arg.glob {
			effects.guesses = append(effects.guesses, guess{s.folder, text, args[len(args)-1].text})
		}
	}
}

// discardsUnnamed reports whether a command deletes or resets files that cannot be read off it.
func discardsUnnamed(name string, args, operands []word) bool {
	has := func(words string) bool {
		return slices.ContainsFunc(args, func(w word) bool { return call.Among(w.text, words) })
	}
	switch name {
	case "git":
		return has(" reset clean restore checkout stash rm ") || has(" switch ") && has(" -f --force --discard-changes ")
	case "find", "xargs":
		return has(" -delete rm ")
	}
	return name == "rm" && slices.ContainsFunc(operands, func(w word) bool { return w.dynamic })
}

// gitFolder returns where a command runs, relative to where the script began.
func gitFolder(name string, args []word, cds []string) (folder string) {
	if name == "git" && len(args) > 1 && args[0].text == "-C" {
		cds = append(slices.Clone(cds), args[1].text)
	}
	return after(".", cds)
}

// after returns where some cds lead from a folder.
func after(folder string, cds []string) string {
	for _, cd := range cds {
		cd = filepath.ToSlash(expand(cd))
		if isRooted(cd) {
			folder = ""
		}
		folder = path.Join(folder, cd)
	}
	return folder
}

// readSideEffects fills in Access.SideEffects. A cd may fail or last only for a
// subshell, so each word is also tried where the command began.
func (r *reader) readSideEffects(parsed code) {
	effects, start := parsed.sideEffects, slices.Concat(r.starts, r.serverFolders())[0]
	r.SideEffects.None = !effects.possible && !parsed.runs && r.onlyCommand(true) &&
		!slices.ContainsFunc(parsed.operands, func(o operand) bool { return o.op == 0 || o.dynamic && o.op.Changes() })
	r.SideEffects.Detaches = r.SideEffects.Detaches || effects.detaches
	if r.server.remote {
		return
	}
	for _, folder := range effects.discards {
		r.SideEffects.Discards = append(r.SideEffects.Discards, filepath.FromSlash(enter(start, folder)))
	}
	for _, g := range effects.guesses[:min(len(effects.guesses), maxGuesses)] {
		for _, folder := range slices.Compact([]string{start, enter(start, after(".", g.cds))}) {
			r.SideEffects.Guesses = append(r.SideEffects.Guesses, call.Guess{Pattern: enter(folder, g.text), Into: intoFolder(folder, g.into)})
		}
	}
}

func intoFolder(from, text string) string {
	if text == "" {
		return ""
	}
	return enter(from, text)
}
