// Package themes maps the roles of text to colours. A Theme never changes, so
// it may be shared freely.
package themes

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
)

// Role is what a piece of text is for.
type Role uint8

// The roles. Strong and Selected are added to one of the others with |.
const (
	Plain  Role = iota
	Muted       // labels, times and hints
	Rule        // borders, gutters and empty parts of bars
	Accent      // focus, keys and names
	Good        // success, and added lines
	Warn        // needs a look
	Bad         // failure, and removed lines
	Key         // in JSON and TOML
	String      // in JSON and TOML
	Number      // in JSON and TOML, with true, false and null
	Escape      // a character that cannot be shown as itself
	Mark        // what a scanner found
	Badge       // the name of the program, and the present screen
	Notice      // a bar that asks for attention
	Cursor      // in a text field
	roles

	Strong   Role = 1 << 6
	Selected Role = 1 << 7
)

// Theme holds the escape sequence that begins each role.
type Theme [256]string

type palette struct {
	colors    map[Role]color.Color
	selection color.Color // nil where no background is known to be readable
}

// Named returns the theme that [ui] theme names. For auto, dark says what the
// terminal's background is. The colours must also suit a terminal that rounds them to 256.
func Named(name string, dark bool) *Theme {
	hex := lipgloss.Color
	switch {
	case name == "ansi":
		return palette{colors: map[Role]color.Color{
			Accent: lipgloss.Cyan, Good: lipgloss.Green, Warn: lipgloss.Yellow, Bad: lipgloss.Red,
			Key: lipgloss.Cyan, String: lipgloss.Green, Number: lipgloss.Magenta,
		}}.theme()
	case name == "light" || name != "dark" && !dark:
		return palette{selection: hex("#dde6f7"), colors: map[Role]color.Color{
			Muted: hex("#616a78"), Rule: hex("#b9c0cc"), Accent: hex("#1c5fd0"),
			Good: hex("#17753a"), Warn: hex("#955c00"), Bad: hex("#c01f28"),
			Key: hex("#0b6a8a"), String: hex("#3f6b16"), Number: hex("#7c3fc4"),
		}}.theme()
	}
	return palette{selection: hex("#272f4d"), colors: map[Role]color.Color{
		Muted: hex("#8f99ad"), Rule: hex("#454e63"), Accent: hex("#79a8ff"),
		Good: hex("#72d596"), Warn: hex("#f0c064"), Bad: hex("#ff7d8a"),
		Key: hex("#72cbe8"), String: hex("#b2d98b"), Number: hex("#c9a2ff"),
	}}.theme()
}

func (p palette) theme() *Theme {
	var t Theme
	for role := range roles {
		for _, extra := range []Role{0, Strong, Selected, Strong | Selected} {
			t[role|extra], _, _ = strings.Cut(p.style(role, extra).Render("\x00"), "\x00")
		}
	}
	return &t
}

// style marks by reverse video, not by a background, wherever the mark must survive NO_COLOR.
func (p palette) style(role, extra Role) lipgloss.Style {
	style := lipgloss.NewStyle().Bold(extra&Strong != 0)
	switch role {
	case Escape:
		return style.Foreground(p.colors[Number]).Reverse(true)
	case Mark:
		return style.Foreground(p.colors[Bad]).Reverse(true)
	case Badge:
		return style.Foreground(p.colors[Accent]).Reverse(true).Bold(true)
	case Notice:
		return style.Foreground(p.colors[Warn]).Reverse(true)
	case Cursor:
		return style.Reverse(true)
	}
	if c, ok := p.colors[role]; ok {
		style = style.Foreground(c)
	} else if role != Plain {
		style = style.Faint(true)
	}
	switch {
	case extra&Selected == 0:
		return style
	case p.selection == nil:
		return style.Faint(false).Bold(true)
	}
	return style.Background(p.selection)
}
