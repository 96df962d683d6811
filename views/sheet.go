package views

import (
	"context"
	"slices"

	"spine/themes"
	"spine/views/widget"
)

// Sheet is a text that lies over the screen until it is closed.
type Sheet struct {
	title   string
	pager   widget.Pager
	actions []Action
	close   func()
	yields  bool
}

// Yielder is a sheet that may be open for long, so that held calls appear over it.
type Yielder interface{ Yields() bool }

// Yields implements Yielder.
func (s *Sheet) Yields() bool { return s.yields }

// pushSheet puts a sheet over all else, and returns what takes it away again.
func (e *Env) pushSheet(sheet Layer) (remove func()) {
	e.Sheets = append(e.Sheets, sheet)
	return func() { e.Sheets = slices.DeleteFunc(e.Sheets, func(other Layer) bool { return other == sheet }) }
}

// Sheet returns the one on top, or nil.
func (e *Env) Sheet() Layer {
	if len(e.Sheets) == 0 {
		return nil
	}
	return e.Sheets[len(e.Sheets)-1]
}

// openSheet shows text. Its actions come before the sheet's own.
func (e *Env) openSheet(title string, text widget.Block, actions ...Action) *Sheet {
	s := &Sheet{title: title, actions: actions}
	s.pager.Show(title, text)
	s.close = e.pushSheet(s)
	return s
}

// Actions implements Layer.
func (s *Sheet) Actions() []Action {
	return slices.Concat(s.actions, closeActions(s.close), []Action{{Name: "help", Help: "close", Run: s.close}}, moveActions(&s.pager, "scroll"))
}

func closeActions(dismiss func()) []Action {
	return []Action{{Name: "back", Help: "close", Hint: "close", Run: dismiss}, {Name: "quit", Help: "close", Run: dismiss}}
}

// Draw implements Layer.
func (s *Sheet) Draw(width, height int) widget.Block {
	width = min(width, 112)
	inner, _ := widget.Inside(width, height)
	return s.pager.Draw(widget.Box{Title: title(s.title), Border: themes.Accent}, width, min(height, s.pager.Rows(inner)+2))
}

// await shows a sheet until work ends. Closing the sheet cancels the work.
func (e *Env) await(title, doing string, work func(ctx context.Context, sheet *Sheet, onLoop func(func())) (then func())) {
	sheet := e.openSheet(title, widget.Lines(themes.Accent, "◐ "+doing))
	remove := sheet.close
	cancel := e.begin(func(ctx context.Context, onLoop func(func())) {
		then := work(ctx, sheet, onLoop)
		if ctx.Err() == nil {
			onLoop(remove)
			onLoop(then)
		}
	})
	sheet.yields = true
	sheet.close = func() {
		cancel()
		remove()
	}
}
