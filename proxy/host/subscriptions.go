package host

import (
	"maps"
	"slices"

	"spine/proxy/wire"
)

// The server is asked for all that any window wants to hear, once.

const methodListen = "subscriptions/listen"

type subscriptions struct {
	level  string   // of logs
	stream *request // the host's own subscriptions/listen
	filter []byte   // what that asks for
	ack    *wire.Message
}

// interests is what one window wants to hear.
type interests struct {
	uris    map[string]bool
	listens []*request
	unacked bool
}

// subscribed returns the resources that a window has asked about, in either era.
func (i *interests) subscribed() []string {
	uris := slices.Collect(maps.Keys(i.uris))
	for _, r := range i.listens {
		for uri := range wire.Elements(wire.Get(r.Params, "notifications", "resourceSubscriptions")) {
			uris = append(uris, wire.Text(uri))
		}
	}
	return uris
}

func (h *host) subscribe(r *request) {
	uris, uri := r.window.uris, wire.Text(wire.Get(r.Params, "uri"))
	uris[uri] = true
	r.done = func(response wire.Message) {
		if response.Error != nil {
			delete(uris, uri)
		}
	}
	h.forward(r)
}

func (h *host) unsubscribe(r *request) {
	uri := wire.Text(wire.Get(r.Params, "uri"))
	delete(r.window.uris, uri)
	if h.isWanted(uri) {
		r.reply(wire.Message{Result: []byte("{}")})
	} else {
		h.forward(r)
	}
}

// setLevel takes nothing from other windows. Each proxy leaves out what is below its own client's level.
func (h *host) setLevel(r *request) {
	level := wire.Text(wire.Get(r.Params, "level"))
	if h.sole() == nil && h.level != "" && wire.LogRank(level) >= wire.LogRank(h.level) {
		r.reply(wire.Message{Result: []byte("{}")})
		return
	}
	h.level = level
	h.forward(r)
}

func (h *host) isWanted(uri string) bool {
	return slices.ContainsFunc(h.windows, func(w *window) bool { return w.uris[uri] })
}

func (h *host) dropInterests(w *window) {
	for uri := range w.uris {
		if !h.isWanted(uri) {
			h.own("resources/unsubscribe", wire.Set(nil, "uri", wire.Quote(uri)))
		}
	}
}

// updated passes an update to its subscribers. Some servers send them unasked.
func (h *host) updated(m wire.Message) {
	uri := wire.Text(wire.Get(m.Params, "uri"))
	windows := slices.DeleteFunc(slices.Clone(h.windows), func(w *window) bool {
		return !slices.ContainsFunc(w.subscribed(), func(subscribed string) bool { return wire.UnderURI(uri, subscribed) })
	})
	if len(windows) == 0 {
		windows = h.audience(false)
	}
	sendToEach(windows, m)
}

func (h *host) startListening(r *request) {
	r.window.listens, r.window.unacked = append(r.window.listens, r), true
	h.listen()
}

func (h *host) stopListening(r *request) {
	r.window.listens = slices.DeleteFunc(r.window.listens, func(other *request) bool { return other == r })
	if len(h.windows) > 0 {
		h.listen()
	}
}

// listen opens a modern server's stream anew, unless it already holds what the windows want.
func (h *host) listen() {
	filter, uris, params := wire.Object{}, []string{}, []byte(nil)
	for _, w := range h.windows {
		uris = append(uris, w.subscribed()...)
		for _, r := range w.listens {
			params = r.Params
			for name, wanted := range wire.Members(wire.Get(params, "notifications")) {
				filter[name] = wire.Raw(wanted)
			}
		}
	}
	if len(uris) > 0 {
		slices.Sort(uris)
		filter["resourceSubscriptions"] = slices.Compact(uris)
	}
	last := h.stream
	if last != nil && string(h.filter) == string(wire.Marshal(filter)) {
		h.passAck()
		return
	}
	h.stream, h.filter, h.ack = nil, wire.Marshal(filter), nil
	if params != nil {
		h.stream = h.own(methodListen, wire.Set(params, "notifications", h.filter))
		h.stream.done = h.streamEnded
	}
	if last != nil {
		h.abandon(last, "another subscription takes its place")
	}
}

func (h *host) acknowledged(m wire.Message) {
	id := wire.Get(m.Params, "_meta", wire.MetaSubscription)
	if h.stream != nil && (id == nil || wire.Number(id) == h.stream.id) {
		h.ack = &m
		h.passAck()
	}
}

func (h *host) passAck() {
	for _, w := range h.windows {
		if w.unacked && h.ack != nil {
			w.unacked = false
			w.send(wire.Message{Method: h.ack.Method})
		}
	}
}

// streamEnded ends the windows' streams too. They open them again, unless it was a refusal.
func (h *host) streamEnded(response wire.Message) {
	h.stream = nil
	for _, w := range h.windows {
		for _, r := range w.listens {
			r.reply(response)
		}
		w.listens = nil
	}
}
