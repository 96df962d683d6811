package views

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/themes"
	"spine/views/widget"
)

func plain(text string) widget.Line   { return widget.Text(themes.Plain, text) }
func muted(text string) widget.Line   { return widget.Text(themes.Muted, text) }
func title(text string) widget.Line   { return widget.Text(themes.Plain|themes.Strong, text) }
func heading(text string) widget.Line { return widget.Text(themes.Accent|themes.Strong, text) }

// fact returns a labelled line, or nothing if there is no value.
func fact(label string, value widget.Line) widget.Block {
	if len(value) == 0 {
		return nil
	}
	return widget.Block{widget.Hanging(themes.Muted, fmt.Sprintf("%-9s", label)).Join(value)}
}

// section returns text under a heading, or nothing if there is no text.
func section(name string, text widget.Block) widget.Block {
	if len(text) == 0 {
		return nil
	}
	return widget.Stack(widget.Block{nil, heading(name)}, text)
}

// Tilde shortens a path in the user's home.
func Tilde(path string) string {
	home, _ := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, home+string(filepath.Separator)); ok && home != "" {
		return filepath.Join("~", rest)
	}
	return path
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	return widget.Joined(" · ", parts...)
}

// contains reports whether every word of filter is in one of texts, in any letter case.
func contains(filter string, texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter)), func(word string) bool { return !strings.Contains(all, word) })
}

// aside returns text for the end of a line, if there is any.
func aside(text string) string {
	if text == "" {
		return ""
	}
	return " · " + text
}
