package views

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"spine/themes"
	"spine/views/widget"
)

// replacement is one step of an edit-style call.
type replacement struct {
	old, new string
	all      bool
}

// fileChange shows what a held call would do to the one file that it names. It
// goes by the usual names of arguments, and returns nothing for other calls. It blocks.
func fileChange(hold Held) widget.Block {
	if len(hold.Paths) != 1 || hold.Proxy.Remote {
		return nil
	}
	args := gjson.Parse(hold.Arguments)
	contents := arguments(args, "content", "contents", "filetext", "newcontent", "text", "data")
	edits, readings := replacements(args)
	name := "Change to " + Tilde(hold.Paths[0])
	readings += len(contents)
	switch {
	case readings == 0:
		return nil
	case readings > 1: // a harmless one may be there only to be shown
		return section(name, widget.Block{widget.Text(themes.Warn, "! no diff: the arguments give more than one change. Read them all.")})
	}
	data, err := readSmallFile(hold.Paths[0])
	before := string(data)
	if strings.Contains(before, "\x00") {
		err = errors.New("it is not text")
	}
	if errors.Is(err, fs.ErrNotExist) && len(edits) == 0 {
		name, err = "New file "+Tilde(hold.Paths[0]), nil
	}
	var after string
	switch {
	case err != nil:
	case len(edits) > 0:
		after, err = applied(before, edits)
	case strings.Contains(strings.ToLower(hold.Tool), "append"):
		after = before + contents[0]
	case args.Get("mode").Str == "append" || args.Get("append").Bool():
		name, after = name+", if the tool appends as asked", before+contents[0]
	default:
		after = contents[0]
	}
	if err == nil && len(after) > maxFileSize {
		err = errTooLarge
	}
	if err != nil {
		text := widget.Block{widget.Text(themes.Warn, "! no diff against the file: "+firstLine(err))}
		for _, edit := range edits {
			if len(edit.old)+len(edit.new) <= maxFileSize {
				text = append(text, widget.Diff(edit.old+"\n", edit.new+"\n")...)
			}
		}
		return section(name, text)
	}
	if before == after {
		return section(name, widget.Block{muted("The content stays the same.")})
	}
	return section(name, widget.Diff(before, after))
}

// arguments returns the string members of these names, whether written oldText or old_text.
func arguments(object gjson.Result, names ...string) (values []string) {
	for key, member := range object.ForEach {
		if member.Type == gjson.String && slices.Contains(names, strings.ToLower(strings.ReplaceAll(key.Str, "_", ""))) {
			values = append(values, member.Str)
		}
	}
	return values
}

// replacements returns the edits in args, and in how many ways they can be read.
func replacements(args gjson.Result) (edits []replacement, readings int) {
	for _, steps := range [][]gjson.Result{{args}, args.Get("edits").Array()} {
		ways := 0
		for _, step := range steps {
			old := arguments(step, "oldtext", "oldstring", "oldstr", "search", "find")
			with := arguments(step, "newtext", "newstring", "newstr", "replace", "replacement")
			if len(old) > 0 && len(with) > 0 {
				ways = max(ways, len(old), len(with))
				edits = append(edits, replacement{old[0], with[0], step.Get("replace_all").Bool() || step.Get("replaceAll").Bool()})
			}
		}
		readings += ways
	}
	return edits, readings
}

func applied(text string, edits []replacement) (string, error) {
	for _, edit := range edits {
		if strings.Contains(text, "\r\n") && !strings.Contains(edit.old, "\r") {
			edit.old, edit.new = strings.ReplaceAll(edit.old, "\n", "\r\n"), strings.ReplaceAll(edit.new, "\n", "\r\n")
		}
		times := strings.Count(text, edit.old)
		if times == 0 || edit.old == "" {
			return "", errors.New("the text to replace is not in it")
		}
		if !edit.all {
			times = 1
		}
		if len(text)+times*len(edit.new) > maxFileSize {
			return "", errTooLarge
		}
		text = strings.Replace(text, edit.old, edit.new, times)
	}
	return text, nil
}
