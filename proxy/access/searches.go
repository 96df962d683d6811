package access

import (
	"regexp"
	"slices"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"spine/proxy/call"
)

// grepValued are the options of grep that take a value.
const grepValued = " -e -f --file --regexp -A -B -C -m --include --exclude --exclude-dir "

// searches are the recursive greps of a command, with folders relative to where it began.
type searches struct {
	all      []call.Search
	followed int  // how many of them come before a command that may fail
	saving   bool // the output of the command that is being read goes into a file
}

// savesOutput reports whether a statement's standard output ends in a file.
func savesOutput(src source, statement *sh.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *sh.BinaryCmd:
		if (command.Op == sh.Pipe || command.Op == sh.PipeAll) && savesOutput(src, command.Y) {
			return true
		}
	case *sh.CallExpr:
		if len(command.Args) > 1 && command.Args[0].Lit() == "tee" {
			return true
		}
	}
	return slices.ContainsFunc(statement.Redirs, func(r *sh.Redirect) bool {
		writes := slices.Contains([]sh.RedirOperator{sh.RdrOut, sh.AppOut, sh.RdrClob, sh.RdrAll, sh.AppAll}, r.Op)
		return writes && (r.N == nil || r.N.Value == "1") && !strings.HasPrefix(src.of(r.Word), "/dev/")
	})
}

// watchSearch notes one simple command.
func (s *script) watchSearch(name string, args []word) {
	if !call.Among(name, " echo printf true head tail grep egrep fgrep sort uniq wc cut tr ") {
		s.searches.followed = len(s.searches.all)
	}
	if !call.Among(name, " grep egrep fgrep ") {
		return
	}
	search := call.Search{Saved: s.searches.saving}
	var patterns, operands []word
	given := map[string]bool{}
	for _, o := range parseOptions(args, grepValued) {
		given[o.name] = true
		switch o.name {
		case "":
			operands = append(operands, o.value)
		case "-e", "--regexp":
			patterns = append(patterns, o.value)
		case "--include":
			search.Include = append(search.Include, o.value.text)
		case "--exclude":
			search.Exclude = append(search.Exclude, o.value.text)
		case "--exclude-dir":
			search.ExcludeFolders = append(search.ExcludeFolders, o.value.text)
		}
	}
	has := func(options string) bool {
		return slices.ContainsFunc(strings.Fields(options), func(option string) bool { return given[option] })
	}
	if !has("-r -R --recursive") || has("-l -L -c -q --files-with-matches --count --quiet") {
		return
	}
	if patterns == nil && len(operands) > 0 && !has("-f --file") {
		patterns, operands = operands[:1], operands[1:]
	}
	if len(operands) == 0 {
		operands = []word{{text: "."}}
	}
	for _, folder := range operands {
		search.Folders = append(search.Folders, after(".", append(slices.Clone(s.folder), folder.text)))
		if len(s.folder) > 0 && s.hasSubshell { // its cd may be over
			search.Folders = append(search.Folders, after(".", []string{folder.text}))
		}
	}
	if !has("-v --invert-match -f --file") { // otherwise any line may be printed
		search.Pattern = grepPattern(patterns, name == "egrep" || has("-E -P"), name == "fgrep" || has("-F"))
	}
	if has("-i --ignore-case") {
		search.Pattern = "(?i)" + search.Pattern
	}
	s.searches.all = append(s.searches.all, search)
}

// basicSyntax turns grep's basic expressions into extended ones.
var basicSyntax = strings.NewReplacer(`\\`, `\\`, `\|`, `|`, `\(`, `(`, `\)`, `)`, `\{`, `{`, `\}`, `}`, `\+`, `+`, `\?`, `?`,
	`|`, `\|`, `(`, `\(`, `)`, `\)`, `{`, `\{`, `}`, `\}`, `+`, `\+`, `?`, `\?`)

// grepPattern joins patterns. It matches anything where it cannot tell.
func grepPattern(patterns []word, extended, fixed bool) string {
	var alternatives []string
	for _, pattern := range patterns {
		switch {
		case pattern.dynamic:
			return ""
		case fixed:
			pattern.text = regexp.QuoteMeta(pattern.text)
		case !extended:
			pattern.text = basicSyntax.Replace(pattern.text)
		}
		alternatives = append(alternatives, strings.NewReplacer(`\<`, `\b`, `\>`, `\b`).Replace(pattern.text))
	}
	return strings.Join(alternatives, "|")
}

// readSearches fills in Access.Searches.
func (r *reader) readSearches(parsed code) {
	start := slices.Concat(r.starts, r.serverFolders())[0]
	for n, search := range parsed.searches.all {
		if n >= parsed.searches.followed && !search.Saved && !r.Streams {
			continue
		}
		for i, folder := range search.Folders {
			search.Folders[i] = enter(start, folder)
		}
		r.Searches = append(r.Searches, search)
	}
}
