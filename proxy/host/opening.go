package host

import (
	"slices"

	"spine/proxy/wire"
)

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
)

// opening is how the server was greeted. That happens once, in the era of the
// first window, and the others get the same answer.
type opening struct {
	greeting   *request // the initialize that is open, or that succeeded
	hello      []byte   // its result
	kind       string   // of the window that sent it
	confirmed  bool     // notifications/initialized has followed
	discovered bool     // the server has answered server/discover
}

// greetedWith reports whether the server was told that its client has a capability.
func (o *opening) greetedWith(capability string) bool {
	return o.greeting != nil && wire.Get(o.greeting.Params, "capabilities", capability) != nil
}

// awaitsOpening keeps two windows from opening the server in different eras at once.
func (h *host) awaitsOpening(r *request) bool {
	if h.hello != nil || r.Method != methodInitialize && r.Method != methodDiscover {
		return false
	}
	var probing []*window
	for _, open := range h.open {
		if open.Method == methodDiscover {
			probing = append(probing, open.window)
		}
	}
	return h.greeting != nil || r.Method == methodInitialize && len(probing) > 0 && !slices.Contains(probing, r.window)
}

func (r *request) refuseEra() {
	r.reply(wire.Errorf(CodeOtherEra, "another window has opened it in the other era").Reply(nil))
}

func (h *host) initialize(r *request) {
	switch {
	case h.hello == nil && h.discovered:
		r.refuseEra()
	case h.hello == nil:
		h.greet(r)
	case r.window.Kind != h.kind: // a server may go by what its client can do
		h.move(r.window, r.window.Kind)
		h.turnAway(r)
	default:
		r.reply(wire.Message{Result: h.hello})
	}
}

func (h *host) discover(r *request) {
	if h.hello != nil {
		r.refuseEra()
		return
	}
	r.done = func(response wire.Message) { h.discovered = h.discovered || speaksModern(response.Result) }
	h.forward(r)
}

func speaksModern(discovery []byte) bool {
	for version := range wire.Elements(wire.Get(discovery, "supportedVersions")) {
		if wire.TextIs(version, wire.RevisionModern) {
			return true
		}
	}
	return false
}

func (h *host) greet(r *request) {
	h.greeting, h.kind = r, r.window.Kind
	r.done = func(response wire.Message) {
		h.hello = response.Result
		if h.hello == nil {
			h.greeting = nil
		}
	}
	h.forward(r)
}

func (h *host) initialized(w *window, m wire.Message) {
	w.greeted = true
	if !h.confirmed {
		h.confirmed = true
		h.toServer(m)
	}
	if h.usesRoots { // its jail goes by them too
		h.askForRoots(w)
	}
}
