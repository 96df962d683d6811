package access

import (
	"path"
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"spine/proxy/call"
)

const (
	maxParsed   = 256 << 10 // the parser recurses as deep as a command nests
	maxExpanded = 16 << 10  // a longer command's variables are left as they are
	maxDepth    = 6         // of sudo and sh -c inside each other
)

// script is a shell command as it is being read.
type script struct {
	code
	commands    int
	depth       int
	lost        bool              // a cd has led to a folder that is not known
	folder      []string          // each cd so far
	reroutes    bool              // it sets a variable that changes where a program connects
	input       string            // the here-document of the statement that is being read
	written     map[string]string // by the last name of each file that it writes: the here-document, if any
	hasSubshell bool              // so far
	interprets  bool              // it runs code that may stand in the command itself
}

func parseShell(command string) code {
	s := script{written: map[string]string{}}
	s.raise(call.Read, "the command only reads")
	s.parse(command)
	if s.commands > maxPaths {
		return code{tooLong: true}
	}
	s.conclude(command)
	count := func(op call.Op) int {
		return len(slices.DeleteFunc(slices.Clone(s.operands), func(o operand) bool { return o.op != op }))
	}
	if count(call.OpRemove) > 0 && count(call.OpOverwrite) > 1 {
		s.raise(call.Destructive, "the command may overwrite what it moves")
	}
	return s.code
}

func (s *script) unknown(what string) {
	s.raise(call.Destructive, "spine cannot tell what %.60q does", what)
	s.runs = true
}

func (s *script) parse(command string) {
	if len(command) > maxParsed {
		s.split(command)
		return
	}
	file, err := sh.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		s.split(command)
		return
	}
	src := source{command, map[string]string{}}
	for _, statement := range file.Stmts {
		if len(src.text) <= maxExpanded {
			src.define(statement)
		}
		s.walk(src, statement)
	}
}

// walk visits all of a statement, and keeps track of which parts print into a file.
func (s *script) walk(src source, statement *sh.Stmt) {
	inherited := s.searches.saving
	var savedUntil sh.Pos
	for node := range sh.Preorder(statement) {
		if inner, ok := node.(*sh.Stmt); ok {
			if inner.End().After(savedUntil) && savesOutput(src, inner) {
				savedUntil = inner.End()
			}
			s.searches.saving = inherited || savedUntil.After(inner.Pos())
		}
		s.visit(src, node)
	}
	s.searches.saving = inherited
}

func (s *script) visit(src source, node sh.Node) {
	switch node := node.(type) {
	case *sh.Stmt:
		s.sideEffects.detaches = s.sideEffects.detaches || node.Background
		s.input = ""
		for _, redirect := range node.Redirs {
			if redirect.Hdoc != nil {
				s.input = src.of(redirect.Hdoc)
			}
		}
	case *sh.CallExpr:
		words := make([]word, len(node.Args))
		for i, arg := range node.Args {
			words[i] = src.word(arg)
		}
		s.run(words)
	case *sh.Subshell:
		s.hasSubshell = true
	case *sh.Redirect:
		s.redirect(node.Op, src.word(node.Word))
	case *sh.Assign:
		s.reroutes = s.reroutes || node.Name != nil && reroutes(node.Name.Value)
		if node.Name == nil || !harmlessVariable(node.Name.Value) {
			s.unknown(src.of(node))
		}
	case *sh.WordIter:
		if !harmlessVariable(node.Name.Value) {
			s.unknown(src.of(node))
		}
	case *sh.ParamExp:
		if node.Excl || node.Index != nil || node.Slice != nil || node.Exp != nil {
			s.unknown(src.of(node))
		}
	case *sh.FuncDecl, *sh.DeclClause, *sh.LetClause, *sh.ArithmCmd, *sh.ArithmExp, *sh.CStyleLoop, *sh.CoprocClause, *sh.TestClause:
		s.unknown(src.of(node))
	}
}

// harmlessVariable reports whether setting a variable cannot change which code runs.
func harmlessVariable(name string) bool {
	return name == strings.ToLower(name) && name != "path" ||
		call.Among(name, " LANG LC_ALL TZ NO_COLOR FORCE_COLOR CI DEBUG NODE_ENV RUST_BACKTRACE RUST_LOG CGO_ENABLED GOOS GOARCH ")
}

// split finds the operands in what is no POSIX shell, such as PowerShell.
func (s *script) split(command string) {
	s.raise(call.Destructive, "spine cannot parse the command")
	if before, after, found := strings.Cut(command, "<<"); found { // what follows its line is data
		line, _, _ := strings.Cut(after, "\n")
		command = before + ";" + line
	}
	command = strings.NewReplacer(">", ";tee ", "<", ";cat ", `"`, "", "'", "").Replace(command)
	for part := range strings.FieldsFuncSeq(command, func(char rune) bool { return strings.ContainsRune("\n;&|()`", char) }) {
		var words []word
		for text := range strings.FieldsSeq(part) {
			if len(words) > 0 || !strings.Contains(text, "=") && !call.Among(text, " do then else { ") {
				words = append(words, word{text: text, windows: text, dynamic: true})
			}
		}
		s.run(words)
	}
}

func (s *script) redirect(op sh.RedirOperator, target word) {
	switch {
	case op == sh.Hdoc || op == sh.DashHdoc || op == sh.WordHdoc:
	case (op == sh.DplIn || op == sh.DplOut) && strings.Trim(target.text, "0123456789-") == "":
	case op == sh.RdrIn:
		s.open(target, call.OpUse, "")
	case op == sh.AppOut || op == sh.AppAll:
		s.open(target, call.OpEdit, "")
	default:
		s.open(target, call.OpOverwrite, "")
	}
}

// open notes that the command does op to a file.
func (s *script) open(file word, op call.Op, from string) {
	switch {
	case call.Among(file.text, " /dev/null /dev/stdin /dev/stdout /dev/stderr "):
		return
	case strings.HasPrefix(path.Clean(file.text), "/dev/"):
		s.unknown(file.text)
		s.watchDevice(file)
	case op.Changes():
		s.raise(call.Write, "the command writes %.200q", file.text)
		s.written[path.Base(file.text)] = s.input
	}
	o := operand{text: file.text, op: op, dynamic: file.dynamic || file.glob || s.lost, glob: file.glob && !file.dynamic, from: from}
	s.operands = append(s.operands, o)
	if file.windows != file.text {
		o.text = file.windows
		s.operands = append(s.operands, o)
	}
}

// run reads one simple command.
func (s *script) run(words []word) {
	if len(words) == 0 {
		return
	}
	s.commands++
	if s.commands > maxPaths {
		return
	}
	folder, name := path.Split(words[0].text)
	name, args := strings.ToLower(name), words[1:]
	if words[0].dynamic || folder != "" && !call.Among(folder, " /bin/ /usr/bin/ ") {
		s.unknown(words[0].text)
		s.watchScript(words[0])
		s.interprets = s.interprets || words[0].dynamic
	}
	operands := operandsOf(args)
	s.watch(name, args)
	s.watchChanges(name, args, operands)
	s.watchSearch(name, args)
	switch {
	case name == "timeout" && len(args) > 1 && !isFlag(args[0]) && !args[0].dynamic:
		s.nested(func() { s.run(args[1:]) })
	case call.Among(name, " sudo nohup exec ") || call.Among(name, " env command ") && len(args) > 0 && !isFlag(args[0]):
		s.unknown(name)
		if at := slices.IndexFunc(args, func(w word) bool { return !isFlag(w) && !strings.Contains(w.text, "=") }); at >= 0 {
			s.nested(func() { s.run(args[at:]) })
		}
	case name == "cd":
		s.lost = s.lost || len(operands) != 1 || operands[0].dynamic || operands[0].glob
		for _, folder := range operands {
			s.operands = append(s.operands, operand{text: folder.windows})
			s.folder = append(s.folder, folder.windows)
		}
	case call.Among(name, " sh bash zsh "):
		at := slices.IndexFunc(args, func(w word) bool { return call.Among(w.text, " -c -lc ") })
		if at != 0 || len(args) != 2 || args[1].dynamic {
			s.unknown(name)
		}
		if at >= 0 && at+1 < len(args) {
			s.nested(func() { s.parse(args[at+1].text) })
		}
	case name == "git" && len(args) > 0 && args[0].text == "mv":
		s.nested(func() { s.run(args) })
	case name == "git":
		s.runGit(args, operands)
		s.runProgram(name, args, operands)
	case name == "curl":
		s.unknown(name)
		for _, arg := range operands {
			if _, file, found := strings.Cut(arg.windows, "@"); found {
				s.open(word{text: file, windows: file}, call.OpUse, "")
			}
		}
	default:
		s.runProgram(name, args, operands)
	}
}

// nested reads a command that another one runs.
func (s *script) nested(read func()) {
	if s.depth == maxDepth {
		s.unknown("so deep a command")
		s.unreadable = true
		return
	}
	s.depth++
	read()
	s.depth--
}
