package jail

import (
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// A command or a query is judged by the files that it plainly opens. One that
// only mentions a name, or hands it to a program such as ssh or git, passes.

// syntax is the language of a value that the server runs.
type syntax uint8

const (
	shell syntax = iota + 1
	sql
)

const (
	// filePrograms show, copy, change or remove the files that they are given.
	filePrograms = " cat tac bat nl head tail less more strings xxd od hexdump base64 cut sort uniq diff sqlite3" +
		" cp mv rm ln tee truncate shred tar zip type copy move del get-content set-content "
	// patternPrograms do so after a first operand that is a pattern or a script.
	patternPrograms = " grep egrep fgrep rg sed awk jq yq "
	// fileKeywords stand before a file's name in SQL, as DuckDB's read_csv and its like do.
	fileKeywords = " attach database into from to infile outfile dumpfile readfile writefile load_file load_extension" +
		" pg_read_file pg_read_binary_file pg_ls_dir lo_import "
)

// operand is a word that names a file.
type operand struct {
	text   string
	enters bool // it is the folder that the rest of the command runs in
}

// operands judges the files that a command or a query opens.
func (in *inspection) operands(m mention) string {
	if in.server.remote {
		return ""
	}
	var found []operand
	if m.role.syntax == shell {
		found = shellOperands(m.text, false)
	} else {
		found = sqlOperands(m.text)
	}
	if len(found) > maxPaths {
		return tooManyPaths()
	}
	in.elsewhere = false
	folders := in.starts
	for _, o := range found {
		if len(folders) == 0 {
			folders = in.serverFolders()
		}
		if o.enters {
			folders = []string{enter(folders[0], o.text)}
			continue
		}
		names, _ := spellings(o.text, in.windows)
		for _, name := range names {
			if problem := in.operand(name, folders); problem != "" {
				return fmt.Sprintf("it opens %.300q, which %s", o.text, problem)
			}
		}
	}
	return ""
}

// enter returns the folder that cd leads to, or "" for one that must not be
// looked at: a network share, or what is no path.
func enter(from, text string) string {
	name := filepath.ToSlash(expand(text))
	if !isRooted(name) && from != "" {
		name = from + "/" + name
	}
	if !isRooted(name) || strings.HasPrefix(name, "//") || malformed(name) != "" {
		return ""
	}
	return name
}

func isRooted(name string) bool { return strings.HasPrefix(name, "/") || windowsRooted(name) }

// operand judges one spelling. A relative one may be any word, so it counts only
// if the file is there, or would be among spine's own. Only from the first and
// likeliest of folders does it count as outside allowed_roots.
func (in *inspection) operand(name string, folders []string) string {
	if localfs.Within(path.Clean(name), "/dev") {
		return ""
	}
	if isRooted(name) {
		_, problem := in.spelling(name, 1)
		return problem
	}
	for i, folder := range folders {
		full := folder + "/" + name
		if folder == "" || name == "" || !exists(path.Dir(full)) {
			continue
		}
		place, problem := in.absolute(full, 0)
		if problem == "" || place == nil || i > 0 && strings.HasPrefix(problem, outsideProblem) {
			continue
		}
		if place.Exists() || problem == ownProblem {
			return problem
		}
	}
	return ""
}

func sqlOperands(query string) (found []operand) {
	var before, last string
	for t := range tokens(query, "--") {
		// A bare name in quotes is more likely a table's.
		if t.quoted && strings.ContainsAny(t.text, `./\`) &&
			(call.Among(last, fileKeywords) || strings.HasPrefix(last, "read_")) && !call.Among(before, " similar distinct ") {
			found = append(found, operand{text: t.text})
		}
		if t.quoted {
			before, last = last, ""
		} else if t.text != "(" && t.text != "\n" {
			before, last = last, strings.ToLower(t.text)
		}
	}
	return found
}

// shellOperands also looks into the command of sh -c, unless this is one.
func shellOperands(command string, nested bool) (found []operand) {
	var program, last string
	var hereDocument, patternSeen bool
	for t := range tokens(command, "#") {
		switch {
		case t.operator && t.text == "\n" && hereDocument: // what follows is data
			return found
		case t.operator && t.text == "<<":
			hereDocument = true
		case t.operator && t.text != "<" && t.text != ">":
			program, patternSeen = "", false
		case t.operator || last == "<<" || last == "--exclude" || strings.HasPrefix(t.text, "-"):
		case last == "<" || last == ">":
			found = append(found, operand{text: t.text})
		case program == "" && strings.Contains(t.text, "="): // a variable for the program that follows
		case program == "" || call.Among(program, " sudo do then else "):
			program = strings.ToLower(path.Base(t.text))
		case program == "cd":
			found = append(found, operand{t.text, true})
		case call.Among(program, " sh bash zsh ") && call.Among(last, " -c -lc ") && !nested:
			found = append(found, shellOperands(t.text, true)...)
		case program == "curl" && strings.Contains(t.text, "@"):
			found = append(found, operand{text: t.text[strings.IndexByte(t.text, '@')+1:]})
		case call.Among(program, patternPrograms) && !patternSeen:
			patternSeen = true
		case patternSeen || call.Among(program, filePrograms):
			found = append(found, operand{text: t.text})
		}
		last = t.text
	}
	return found
}

// token is a word without its quotes, or an operator.
type token struct {
	text             string
	quoted, operator bool
}

// tokens splits a command or a query, in which comment opens one that ends with
// its line. A backslash escapes only a space, a double quote or the end of a
// line, since on Windows it separates names.
func tokens(text, comment string) iter.Seq[token] {
	return func(yield func(token) bool) {
		var word []byte
		var quote byte // the one that is open
		quoted := false
		flush := func() bool {
			t := token{text: string(word), quoted: quoted}
			word, quoted = word[:0], false
			return t == token{} || yield(t)
		}
		for at := 0; at < len(text); at++ {
			switch char, rest := text[at], text[at:]; {
			case len(word) == 0 && !quoted && strings.HasPrefix(rest, comment):
				line, _, _ := strings.Cut(rest, "\n")
				at += len(line) - 1
			case quote == 0 && strings.HasPrefix(rest, "\\\n"):
				at++
			case quote == 0 && strings.HasPrefix(rest, `\ `), quote != '\'' && strings.HasPrefix(rest, `\"`):
				at++
				word = append(word, text[at])
			case quote == 0 && (char == '\'' || char == '"'):
				quote, quoted = char, true
			case quote != 0 && char == quote:
				quote = 0
			case quote != 0 || strings.IndexByte(" \t\r\n;&|()<>`", char) < 0:
				word = append(word, char)
			case !flush():
				return
			case char > ' ' || char == '\n':
				operator := rest[:1]
				if strings.HasPrefix(rest, "<<") {
					operator, at = "<<", at+1
				}
				if !yield(token{text: operator, operator: true}) {
					return
				}
			}
		}
		flush()
	}
}
