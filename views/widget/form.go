package widget

import (
	"image/color"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"

	"spine/themes"
)

// Question is one field of a Form. Its texts may come from outside.
type Question struct {
	Title, Help string
	Example     string   // shown while it is empty
	Options     []string // if set, the answer is one of these
	Secret      bool
	Multiline   bool
	Answer      string
	Check       func(answer string) error // may be nil
}

// Form asks questions with huh's fields. It moves the focus itself, and not by
// huh's messages, so that keys which come fast still land in the right field.
type Form struct {
	Questions []Question
	fields    []huh.Field
	focus     int
	problem   error // with the answer that has the focus
	offset    int
}

const mostFieldRows = 8

// NewForm returns a form with the focus on its first question.
func NewForm(questions ...Question) *Form {
	f := &Form{Questions: questions}
	keys := huh.NewDefaultKeyMap()
	keys.Select.Filter.Unbind()
	keys.Text.Editor.Unbind()
	for i := range questions {
		f.fields = append(f.fields, fieldFor(&questions[i]).WithTheme(huh.ThemeFunc(roleStyles)).WithKeyMap(keys))
	}
	f.fields[0].Focus()
	return f
}

func fieldFor(q *Question) huh.Field {
	title, help := Safe(q.Title), Text(themes.Plain, strings.Join(strings.Fields(q.Help), " ")).Clip(300).String()
	switch {
	case q.Options != nil:
		var options []huh.Option[string]
		for _, option := range q.Options {
			options = append(options, huh.NewOption(Safe(option), option))
		}
		return huh.NewSelect[string]().Title(title).Description(help).Options(options...).Value(&q.Answer)
	case q.Multiline:
		return huh.NewText().Title(title).Description(help).Placeholder(Safe(q.Example)).Lines(mostFieldRows).Value(&q.Answer)
	case q.Secret:
		return huh.NewInput().Title(title).Description(help).Prompt("").EchoMode(huh.EchoModePassword).Value(&q.Answer)
	}
	return huh.NewInput().Title(title).Description(help).Prompt("").Placeholder(Safe(q.Example)).Value(&q.Answer)
}

// Type takes a key or a paste, and reports whether it has completed the form.
func (f *Form) Type(msg tea.Msg) (complete bool) {
	key, _ := msg.(tea.KeyPressMsg)
	f.problem = nil
	switch name := key.String(); {
	case name == "shift+tab":
		f.moveTo(max(f.focus-1, 0))
	case name == "tab":
		f.moveTo((f.focus + 1) % len(f.fields))
	case name == "ctrl+s", name == "enter" && f.focus == len(f.fields)-1:
		return f.checkAll()
	case name != "enter":
		f.fields[f.focus].Update(msg)
	case f.check(f.focus):
		f.moveTo(f.focus + 1)
	}
	return false
}

// checkAll takes the focus to the first answer that is wrong, if one is.
func (f *Form) checkAll() bool {
	for i := range f.fields {
		if !f.check(i) {
			f.moveTo(i)
			return false
		}
	}
	return true
}

func (f *Form) check(i int) bool {
	if q := f.Questions[i]; q.Check != nil {
		f.problem = q.Check(q.Answer)
	}
	return f.problem == nil
}

func (f *Form) moveTo(i int) {
	f.fields[f.focus].Blur()
	f.focus = i
	f.fields[i].Focus()
}

// Focus returns the position of the question that has the keys.
func (f *Form) Focus() int { return f.focus }

// Draw returns at most height rows around the focus.
func (f *Form) Draw(width, height int) (b Block) {
	var from, to int
	for i, field := range f.fields {
		rows := styled(field.WithWidth(width).View())
		if f.Questions[i].Multiline {
			rows = trimmed(rows)
		}
		if i == f.focus {
			if f.problem != nil {
				rows = append(rows, Hanging(themes.Bad, "✗ ").Add(themes.Bad, f.problem.Error()).Wrap(width)...)
			}
			from, to = len(b), len(b)+len(rows)
			if at := slices.IndexFunc(rows, isChosen); len(rows) > height && at >= 0 {
				from, to = len(b)+max(at-height+2, 0), len(b)+at+1
			}
		}
		b = append(append(b, rows...), nil)
	}
	b = b[:len(b)-1]
	f.offset = clamp(max(min(f.offset, from), to-height), len(b)-height)
	return b[f.offset:min(f.offset+height, len(b))]
}

// trimmed drops the unused rows at the end of a text area, but for its first.
func trimmed(rows Block) Block {
	for n := 1; n < mostFieldRows && isBlank(rows[len(rows)-1]); n++ {
		rows = rows[:len(rows)-1]
	}
	return rows
}

func hasCursor(l Line) bool {
	return slices.ContainsFunc(l, func(s span) bool { return s.role == themes.Cursor })
}
func isChosen(l Line) bool {
	return slices.ContainsFunc(l, func(s span) bool { return s.role == themes.Good })
}
func isBlank(l Line) bool { return strings.Trim(l.String(), " ┃") == "" && !hasCursor(l) }

const (
	// firstRole is the first of the terminal's 256 colours that stand for roles while huh draws.
	firstRole = 100
	// blurredExample is the colour of the placeholder in an input without the focus, which huh does not style.
	blurredExample = 240
)

// roleStyles has huh draw in colours that styled turns back into roles, so that a form follows the theme.
func roleStyles(dark bool) *huh.Styles {
	colour := func(role themes.Role) color.Color { return lipgloss.ANSIColor(firstRole + role) }
	in := func(role themes.Role) lipgloss.Style { return lipgloss.NewStyle().Foreground(colour(role)) }
	styles := huh.ThemeBase(dark)
	for _, s := range []*huh.FieldStyles{&styles.Focused, &styles.Blurred} {
		s.Description, s.TextInput.Placeholder, s.SelectedOption, s.UnselectedOption = in(themes.Muted), in(themes.Rule), in(themes.Good), in(themes.Muted)
		s.SelectSelector = in(themes.Good).SetString("› ")
	}
	styles.Focused.Base = styles.Focused.Base.BorderForeground(colour(themes.Accent))
	styles.Focused.Title, styles.Blurred.Title = in(themes.Accent).Bold(true), lipgloss.NewStyle().Bold(true)
	return styles
}

var stylePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[([0-9;]*)m") })

// styled reads what huh has drawn with roleStyles.
func styled(view string) (b Block) {
	for text := range strings.SplitSeq(view, "\n") {
		var line Line
		role, at := themes.Plain, 0
		for _, match := range stylePattern().FindAllStringSubmatchIndex(text, -1) {
			line = line.Add(role, text[at:match[0]])
			role, at = roleOf(strings.Split(text[match[2]:match[3]], ";")), match[1]
		}
		b = append(b, line.Add(role, text[at:]))
	}
	return b
}

func roleOf(parameters []string) (role themes.Role) {
	for i := 0; i < len(parameters); i++ {
		switch parameters[i] {
		case "7":
			return themes.Cursor
		case "1":
			role |= themes.Strong
		case "38", "48":
			i = min(i+2, len(parameters)-1)
			if n, _ := strconv.Atoi(parameters[i]); n >= firstRole && n < firstRole+int(themes.Cursor) {
				role |= themes.Role(n - firstRole)
			} else if n == blurredExample {
				role |= themes.Rule
			}
		}
	}
	return role
}
