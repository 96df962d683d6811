package access

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"spine/proxy/call"
)

// program is what is known of a program that a command may run.
type program struct {
	effect call.Effect // empty if that is not known
	op     call.Op     // on its operands, or zero if they are not known to be files
	unless string      // the options with which effect does not hold
	script bool        // its first operand is a pattern or a script
	copies bool        // its last operand is where the others go
	runs   bool        // it runs the project's code
}

func programOf(name string, args, operands []word) program {
	is := func(names string) bool { return call.Among(name, names) }
	switch {
	case is(" ls dir pwd echo true false which whoami id uname wc du df stat basename dirname realpath readlink ps printenv" +
		" sleep seq tr nproc lsof pgrep uptime free md5sum sha1sum sha256sum "),
		is(" env hostname ") && len(args) == 0,
		is(" date ") && !slices.ContainsFunc(operands, func(w word) bool { return !strings.HasPrefix(w.text, "+") }) && !hasOption(args, "-s --set"):
		return program{effect: call.Read}
	case is(" printf test [ "):
		return program{effect: call.Read, unless: "-v"}
	case is(" tree file "):
		return program{effect: call.Read, unless: "-o -R -C --compile"}
	case is(" find "):
		return program{effect: call.Read, unless: "-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf"}
	case is(" cat tac nl head tail more strings od hexdump cut diff cmp comm column type get-content "):
		return program{effect: call.Read, op: call.OpUse}
	case is(" sort base64 "), is(" uniq xxd ") && len(operands) < 2:
		return program{effect: call.Read, op: call.OpUse, unless: "-o --output --compress-program"}
	case is(" grep egrep fgrep jq "):
		return program{effect: call.Read, op: call.OpUse, script: true}
	case is(" rg "):
		return program{effect: call.Read, op: call.OpUse, script: true, unless: "--pre --hostname-bin"}
	case is(" sed yq ") && hasOption(args, "-i --in-place --inplace"):
		return program{effect: call.Destructive, op: call.OpEdit, script: true}
	case is(" sed ") && len(operands) > 0 && printingSed().MatchString(operands[0].text):
		return program{effect: call.Read, op: call.OpUse, script: true, unless: "-e -f -I -l --expression --file --line-length"}
	case is(" sed awk yq "):
		return program{op: call.OpUse, script: true}
	case is(" bat less uniq xxd sqlite3 ln tar zip "):
		return program{op: call.OpUse}
	case is(" mkdir touch "):
		return program{effect: call.Write, op: call.OpCreate}
	case is(" tee ") && hasOption(args, "-a --append"):
		return program{effect: call.Write, op: call.OpEdit}
	case is(" tee set-content "):
		return program{effect: call.Write, op: call.OpOverwrite}
	case is(" cp copy "):
		return program{effect: call.Write, op: call.OpUse, copies: true, unless: "-t -T -S -l -s -r -R -a --target-directory --no-target-directory --suffix --link --symbolic-link --recursive --archive --parents"}
	case is(" mv move "):
		return program{effect: call.Write, op: call.OpRemove, copies: true, unless: "-t -T -S --target-directory --no-target-directory --suffix"}
	case is(" rm del shred "):
		return program{effect: call.Destructive, op: call.OpRemove}
	case is(" truncate "):
		return program{effect: call.Destructive, op: call.OpEdit}
	case is(" git "):
		return gitProgram(args)
	case len(args) == 1 && args[0].text == "--version" && is(toolchains), name == "go" && len(args) == 1 && args[0].text == "version":
		return program{effect: call.Read}
	case onlyReports(name, args):
		return program{effect: call.Read, unless: "--kubeconfig --web"}
	case checksProject(name, args, operands):
		return program{effect: call.Write, runs: true, unless: "--fix --write --update-snapshots --updateSnapshot --basetemp --script-shell --eval"}
	}
	return program{}
}

// onlyReports reports whether a command is one of a well-known tool's that change nothing.
func onlyReports(name string, args []word) bool {
	verb := func(at int, verbs string) bool { return at < len(args) && call.Among(args[at].text, verbs) }
	switch name {
	case "docker", "podman":
		return verb(0, " ps images logs inspect version info ") || verb(0, " compose ") && verb(1, " ps logs ")
	case "kubectl":
		return verb(0, " get describe logs top explain version ")
	case "helm", "systemctl":
		return verb(0, " list status history ")
	case "npm", "pip", "pip3", "brew":
		return verb(0, " ls list view show info why outdated freeze ")
	case "pnpm", "yarn": // any other verb may be a script of the project's
		return verb(0, " list why outdated ")
	case "gh", "glab":
		return verb(0, " issue pr mr run release repo auth ci ") && verb(1, " list view status diff checks ")
	}
	return false
}

// toolchains build and test projects.
const toolchains = " node npm pnpm yarn bun deno python python3 pip uv go cargo rustc make mvn gradle java dotnet ruby php gcc tsc pytest "

// checksProject reports whether a command only builds, tests or lints a project, by the usual names.
func checksProject(name string, args, operands []word) bool {
	if slices.ContainsFunc(args, func(w word) bool { return w.dynamic || strings.Contains(w.text, "=") && !isFlag(w) }) {
		return false
	}
	if len(operands) > 1 && operands[0].text == "run" && call.Among(name, " npm pnpm yarn bun uv ") {
		operands = operands[1:]
	}
	const checkers, tasks = " pytest unittest jest vitest mocha tsc mypy eslint ", " test build lint check typecheck vet clippy "
	isTask := func(w word) bool { return call.Among(w.text, tasks) }
	switch {
	case call.Among(name, checkers):
		return true
	case len(operands) == 0:
		return false
	case call.Among(name, " npx uv "), call.Among(name, " python python3 ") && args[0].text == "-m":
		return call.Among(operands[0].text, checkers)
	case call.Among(name, " make mvn gradle "): // each operand is a task
		return !slices.ContainsFunc(operands, func(w word) bool { return !isTask(w) })
	}
	return call.Among(name, " npm pnpm yarn bun deno go cargo dotnet ruff ") && isTask(operands[0])
}

// printingSed matches the scripts that only print a range of lines, or substitute.
var printingSed = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9,$]+p|s/[^/\\\[\n]*/[^/\\\n]*/[gip]*)$`)
})

func gitProgram(args []word) program {
	for len(args) > 1 && call.Among(args[0].text, " -C --no-pager ") {
		if args[0].text == "-C" {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return program{}
	}
	is := func(names string) bool { return call.Among(args[0].text, names) }
	operands := operandsOf(args[1:])
	switch {
	case is(" status diff log show blame grep shortlog describe rev-parse rev-list ls-files ls-tree cat-file merge-base "),
		is(" stash worktree ") && len(args) > 1 && args[1].text == "list",
		is(" remote reflog ") && len(operands) == 0, is(" check-ignore "),
		is(" config ") && len(operands) < 2 && !hasOption(args, "-e --edit --unset --unset-all --remove-section") && !mayHideOption(args) &&
			(len(operands) == 0 || strings.Contains(operands[0].text, ".")):
		return program{effect: call.Read, unless: "-O --output --open-files-in-pager --ext-diff"}
	case is(" branch tag "):
		p := program{effect: call.Write, unless: "-d -D -f -M -C --delete --force"}
		if len(operands) == 0 && !hasOption(args, "-u --set-upstream-to --unset-upstream --edit-description") {
			p.effect = call.Read
		}
		return p
	case is(" add init "):
		return program{effect: call.Write}
	case is(" commit "):
		return program{effect: call.Write, unless: "--amend"}
	case is(" switch "), is(" checkout ") && len(args) > 1 && args[1].text == "-b":
		return program{effect: call.Write, unless: "-f -B -C --force --force-create --discard-changes"}
	case is(" fetch push ") && !slices.ContainsFunc(operands, func(w word) bool { return strings.ContainsAny(w.text, "+:") }):
		return program{effect: call.Write, unless: "-f -d -P --force --force-with-lease --delete --mirror --prune --prune-tags --exec --upload-pack --receive-pack"}
	case is(" reset clean restore rm rebase "):
		return program{effect: call.Destructive}
	}
	return program{}
}

// hasOption reports whether args may hold one of options: a short one also
// inside a cluster, and a long one also cut short.
func hasOption(args []word, options string) bool {
	for _, arg := range args {
		given, _, _ := strings.Cut(arg.text, "=")
		for option := range strings.FieldsSeq(options) {
			long := strings.HasPrefix(given, "--")
			if given == option || long && len(given) > 2 && strings.HasPrefix(option, given) ||
				!long && isFlag(arg) && len(option) == 2 && strings.Contains(given, option[1:]) {
				return true
			}
		}
	}
	return false
}

// mayHideOption reports whether an expansion could turn into an option.
func mayHideOption(args []word) bool {
	for i, arg := range args {
		isMessage := i > 0 && call.Among(args[i-1].text, " -m -am ") && args[0].text == "commit"
		if arg.splits || arg.dynamic && !isMessage || arg.glob && isFlag(arg) {
			return true
		}
	}
	return false
}

// searchedFiles returns the files of a program whose first operand is a pattern or a
// script, unless an option gives that.
func searchedFiles(name string, args []word) (files []word) {
	valued, giving := " -e -f --expression --file ", " -e -f --expression --file --regexp "
	switch name {
	case "grep", "egrep", "fgrep":
		valued = grepValued
	case "rg":
		valued = giving + "-A -B -C -m -g -t -T -r --glob --iglob --type "
	case "awk":
		valued += "-F -v "
	case "jq", "yq":
		valued, giving = "", ""
		args = withoutVariables(args)
	}
	var operands []word
	skipped := 1
	for _, o := range parseOptions(args, valued) {
		switch {
		case o.name == "":
			operands = append(operands, o.value)
		case call.Among(o.name, " -f --file ") && giving != "":
			files, skipped = append(files, o.value), 0
		case call.Among(o.name, giving):
			skipped = 0
		}
	}
	return append(files, operands[min(skipped, len(operands)):]...)
}

// withoutVariables takes each --arg NAME VALUE out of jq's arguments.
func withoutVariables(args []word) (rest []word) {
	for at := 0; at < len(args); at++ {
		if call.Among(args[at].text, " --arg --argjson ") {
			at += 2
		} else {
			rest = append(rest, args[at])
		}
	}
	return rest
}

func (s *script) runProgram(name string, args, operands []word) {
	p, shown := programOf(name, args, operands), name
	if name == "git" && len(operands) > 0 {
		shown += " " + operands[0].text
	}
	if p.effect == "" || p.unless != "" && (hasOption(args, p.unless) || mayHideOption(args)) {
		s.unknown(shown)
	}
	s.runs = s.runs || p.runs
	s.raise(p.effect, "the command runs %.60q", shown)
	if p.op == 0 || len(operands) == 0 {
		return
	}
	if p.script {
		operands = searchedFiles(name, args)
	}
	if p.copies {
		destination := operands[len(operands)-1]
		operands = operands[:len(operands)-1]
		if len(operands) == 0 {
			s.open(destination, call.OpUse, "")
		}
		for _, from := range operands {
			destination.dynamic = destination.dynamic || from.dynamic || from.glob
			s.open(destination, call.OpOverwrite, from.text)
		}
	}
	for _, file := range operands {
		// A search names the file of each line, so only what is protected need be withheld.
		file.dynamic = file.dynamic || file.glob && call.Among(name, " grep egrep fgrep rg ")
		s.open(file, p.op, "")
	}
}
