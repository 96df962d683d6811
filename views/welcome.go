package views

import (
	"fmt"

	"spine/themes"
	"spine/views/widget"
)

// Welcome stands in for the screens while there is no config.
type Welcome struct {
	Env          *Env
	Wizard, Demo func()
}

// Actions implements Layer.
func (w Welcome) Actions() []Action {
	return []Action{
		{Name: "wizard", Help: "set spine up for the servers that you have", Hint: "wizard", Run: w.Wizard},
		{Name: "demo", Help: "see the demo, which changes nothing", Hint: "demo", Run: w.Demo},
		{Name: "open", Help: "run the wizard", Run: w.Wizard},
	}
}

// Draw implements Layer.
func (w Welcome) Draw(width, height int) widget.Block {
	choice := func(action, name, command, text string) widget.Block {
		key := widget.Text(themes.Badge, " "+w.Env.Keys.Of(action)+" ")
		return widget.Block{nil, key.Join(title("  "+name)).Add(themes.Muted, "  "+command),
			widget.Hanging(themes.Plain, fmt.Sprintf("%*s", key.Width()+2, "")).Add(themes.Plain, text)}
	}
	return widget.Stack(
		widget.Block{
			heading("┏━┓┏━┓╻┏┓╻┏━╸"), heading("┗━┓┣━┛┃┃┗┫┣╸ "), heading("┗━┛╹  ╹╹ ╹┗━╸"), nil,
			plain("spine guards, audits and trims what passes between your assistant and its MCP servers."),
			nil, muted("There is no spine.toml yet."),
		},
		choice("wizard", "Run the setup wizard", "spine setup", "It finds the servers that your clients have, and puts spine in front of them."),
		choice("demo", "See the demo", "spine demo", "Sample servers and a scripted client, in a temporary folder."),
	).Centre(width, height)
}
