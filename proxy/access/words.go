package access

import (
	"regexp"
	"strings"

	sh "mvdan.cc/sh/v3/syntax"
)

// word is an argument without its quotes.
type word struct {
	text    string
	windows string // the same where a backslash separates names
	dynamic bool   // it holds an expansion, which is left as written
	splits  bool   // an expansion may make several words of it
	glob    bool
}

// source is the text of a command, and the variables to which it has so far given a fixed value.
type source struct {
	text      string
	constants map[string]string
}

// define takes in the assignments that a statement at the top of the command is sure to make.
func (src source) define(statement *sh.Stmt) {
	const maxConstants = 32
	var assigns []*sh.Assign
	switch command := statement.Cmd.(type) {
	case *sh.BinaryCmd:
		if command.Op == sh.AndStmt && !statement.Background {
			src.define(command.X)
		}
	case *sh.CallExpr:
		if len(command.Args) == 0 {
			assigns = command.Assigns
		}
	case *sh.DeclClause:
		if command.Variant.Value == "export" {
			assigns = command.Args
		}
	}
	for _, assign := range assigns {
		if statement.Background || assign.Name == nil || assign.Value == nil || assign.Append || assign.Index != nil || len(src.constants) == maxConstants {
			continue
		}
		name, value := assign.Name.Value, src.word(assign.Value)
		if !value.dynamic && !strings.ContainsAny(value.text, " \t\n*[\\") && src.setsOnce(name) {
			src.constants[name] = value.text
		}
	}
}

// setsOnce reports whether a variable's name stands only once, other than to be expanded.
func (src source) setsOnce(name string) bool {
	return len(regexp.MustCompile(`(^|[^$\w{/.-])`+name+`\b`).FindAllStringIndex(src.text, 2)) == 1
}

// constant returns the value of a plain $NAME or ${NAME}, if that is fixed.
func (src source) constant(part sh.WordPart) (value string, ok bool) {
	if _, isVariable := part.(*sh.ParamExp); !isVariable {
		return "", false
	}
	value, ok = src.constants[strings.Trim(src.of(part)[1:], "{}")]
	return value, ok
}

func (src source) of(node sh.Node) string {
	end := min(int(node.End().Offset()), len(src.text))
	return src.text[min(int(node.Pos().Offset()), end):end]
}

func (src source) word(arg *sh.Word) word {
	var w word
	var text, windows strings.Builder
	var add func(parts []sh.WordPart, quoted bool)
	add = func(parts []sh.WordPart, quoted bool) {
		for _, part := range parts {
			var literal string
			switch part := part.(type) {
			case *sh.DblQuoted:
				add(part.Parts, true)
			case *sh.SglQuoted:
				literal, w.dynamic = part.Value, w.dynamic || part.Dollar
			case *sh.Lit:
				w.glob = w.glob || !quoted && strings.ContainsAny(part.Value, "*?[")
				w.splits = w.splits || !quoted && strings.Contains(part.Value, "{") && (len(parts) > 1 || strings.Contains(part.Value, ",") || strings.Contains(part.Value, ".."))
				text.WriteString(withoutEscapes(part.Value, quoted))
				windows.WriteString(strings.ReplaceAll(part.Value, `\ `, " "))
			default:
				if value, ok := src.constant(part); ok {
					literal = value
					break
				}
				literal, w.dynamic = src.of(part), true
				w.splits = w.splits || !quoted || strings.HasPrefix(literal, "$@") || strings.HasPrefix(literal, "${@")
				literal = literal[:min(len(literal), 256)]
			}
			text.WriteString(literal)
			windows.WriteString(literal)
		}
	}
	add(arg.Parts, false)
	w.text, w.windows, w.dynamic = text.String(), windows.String(), w.dynamic || w.splits
	return w
}

func withoutEscapes(literal string, quoted bool) string {
	text := make([]byte, 0, len(literal))
	for at := 0; at < len(literal); at++ {
		if literal[at] == '\\' && at+1 < len(literal) && (!quoted || strings.IndexByte("\"\\$`", literal[at+1]) >= 0) {
			at++
		}
		text = append(text, literal[at])
	}
	return string(text)
}

func isFlag(w word) bool { return strings.HasPrefix(w.text, "-") }

func operandsOf(args []word) (operands []word) {
	for i, arg := range args {
		if arg.text == "--" {
			return append(operands, args[i+1:]...)
		}
		if !isFlag(arg) && (i == 0 || args[i-1].text != "--exclude") {
			operands = append(operands, arg)
		}
	}
	return operands
}
