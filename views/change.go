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
	content, whole := argument(args, "content", "contents", "filetext", "newcontent", "text", "data")
	edits := replacements(args)
	if !whole && len(edits) == 0 {
		return nil
	}
	data, err := readSmallFile(hold.Paths[0])
	before := string(data)
	if strings.Contains(before, "\x00") {
		err = errors.New("it is not text")
	}
	name := "Change to " + Tilde(hold.Paths[0])
	if errors.Is(err, fs.ErrNotExist) && len(edits) == 0 {
		name, err = "New file "+Tilde(hold.Paths[0]), nil
	}
	after := content
	if len(edits) > 0 && err == nil {
		after, err = applied(before, edits)
	} else if strings.Contains(strings.ToLower(hold.Tool), "append") || args.Get("mode").Str == "append" || args.Get("append").Bool() {
		after = before + content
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

// argument returns the first of these string members, whether it is written oldText or old_text.
func argument(object gjson.Result, names ...string) (value string, found bool) {
	best := len(names)
	for key, member := range object.ForEach {
		name := strings.ToLower(strings.ReplaceAll(key.Str, "_", ""))
		if i := slices.Index(names, name); i >= 0 && i < best && member.Type == gjson.String {
			value, best = member.Str, i
		}
	}
	return value, best < len(names)
}

func replacements(args gjson.Result) (edits []replacement) {
	for _, edit := range append([]gjson.Result{args}, args.Get("edits").Array()...) {
		old, hasOld := argument(edit, "oldtext", "oldstring", "oldstr", "search", "find")
		with, hasNew := argument(edit, "newtext", "newstring", "newstr", "replace", "replacement")
		if hasOld && hasNew {
			edits = append(edits, replacement{old, with, edit.Get("replace_all").Bool() || edit.Get("replaceAll").Bool()})
		}
	}
	return edits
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
