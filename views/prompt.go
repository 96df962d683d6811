package views

import (
	"slices"

	"spine/themes"
	"spine/views/widget"
)

// Prompt lays the oldest waiting request over whichever screen is shown.
type Prompt struct {
	env     *Env
	request *Request
	later   map[holdID]bool
}

// NewPrompt returns the prompt for request.
func NewPrompt(env *Env, request *Request) *Prompt { return &Prompt{env: env, request: request} }

// Next returns the hold to ask about, or nil.
func (p *Prompt) Next() *Held {
	waiting := p.env.Waiting()
	i := slices.IndexFunc(waiting, func(h Held) bool { return !p.later[h.id()] })
	if i < 0 {
		return nil
	}
	return &waiting[i]
}

// PutOff keeps the holds that wait now from being asked about again.
func (p *Prompt) PutOff() {
	p.later = map[holdID]bool{}
	for _, h := range p.env.Holds {
		p.later[h.id()] = true
	}
}

// Actions implements Layer.
func (p *Prompt) Actions() []Action {
	later := Action{Name: "back", Help: "decide later, on the Approvals screen", Hint: "later", Run: p.PutOff}
	return slices.Concat([]Action{later}, p.request.actions(), moveActions(&p.request.pager, "scroll"))
}

// Draw implements Layer. The keys stand right below the request, where the eye is.
func (p *Prompt) Draw(width, height int) widget.Block {
	width = min(width, 104)
	inner, _ := widget.Inside(width, height)
	actions := slices.DeleteFunc(p.Actions(), func(a Action) bool { return !a.KeyOnly })
	keys := p.env.Keys.Hints(actions, width)
	text := p.request.draw(themes.Warn, width, min(height-1, p.request.pager.Rows(inner)+2))
	more := muted(widget.Number(len(p.env.Waiting())-1) + " more waiting ")
	if len(p.env.Waiting()) == 1 || keys.Width()+more.Width() > width { // the tab has the count too
		more = nil
	}
	return append(text, keys.Join(more.Right(width-keys.Width())))
}
