package flow

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

const trustAnnotations = "io.modelcontextprotocol/trust-annotations"

// readPrompt keeps what the user names. A client also shows its hook the prompts
// that the model has scheduled, and the reports of its agents.
func (h *history) readPrompt(prompt string) {
	prompt = strings.TrimSpace(prompt)
	if h.knows(factWritten, hashedName(prompt)) || strings.HasPrefix(prompt, "<task-notification>") {
		return
	}
	how := reading{words: true, prompt: true}
	h.keep(&digest{source: source{Time: time.Now()}, Prompt: true, Vouches: true, names: namesIn(wire.Quote(prompt), how)})
}

func hashedName(text string) string { return strconv.FormatUint(hash(text), 36) }

// readArguments keeps the links and prompts that the model writes, so that they do not come back as someone else's.
func (h *history) readArguments(c *call.Call) {
	if h.labels&call.Untrusted == 0 {
		return
	}
	now := source{Time: time.Now()}
	if c.Tool.Server == call.BuiltinServer && c.Access.Returns == 0 {
		for key, value := range wire.Members(c.Args) {
			if call.Among(key, " prompt message ") {
				h.learn(fact{factWritten, hashedName(strings.TrimSpace(wire.Text(value)))}, now)
			}
		}
	}
	if h.labels&call.Private == 0 {
		return
	}
	for name := range links(c.Args) {
		h.learn(fact{factWritten, hashedName(name)}, now)
	}
}

// trustEarly trusts where c went before any stranger could have chosen that. A
// host that was only read is the stranger, and what a command left unreadable is no place.
func (h *history) trustEarly(c *call.Call) {
	for _, d := range c.Access.Destinations {
		unreadable := d.Kind == call.ToPage || d.Kind == call.ToServer && (c.Access.Opaque || c.Access.Runs)
		if !unreadable && (!d.Fetch || d.IsLoopback()) {
			h.learn(fact{factUsed, d.Name}, source{Time: c.Started})
		}
	}
}

// readResult takes in a result, and returns its digest.
func (h *history) readResult(c *call.Call, result *call.Result, remotes func() []string) *digest {
	d := &digest{source: source{Tool: c.Tool.Name, Time: time.Now()}, Labels: labelsOf(c, result), body: result.Body}
	if result.Error != nil {
		d.body = result.Error
	}
	exposed := h.labels == call.Untrusted|call.Private
	d.Vouches = !exposed || !c.Access.Computes && (d.Labels != call.Private || len(c.Access.Files) > 0)
	if exposed && d.Labels&call.Private != 0 {
		d.files = c.Access.Paths()
	}
	var page call.Destination
	if c.Access.Browser {
		page = h.followBrowser(c, d.body)
	}
	for _, to := range c.Access.Destinations {
		if to.Kind == call.ToHost && page.Name == "" && d.Labels&call.Untrusted != 0 {
			page = to
		}
		if to.Kind == call.ToHost && to.Fetch {
			h.learn(fact{factFetched, to.Name}, source{Time: d.Time})
		}
	}
	d.base, d.Where = page.URL, placeOf(c, page)
	if d.Labels&call.Untrusted != 0 && h.learn(fact{kind: factUntrusted}, d.source) {
		for _, name := range remotes() { // before a stranger can have one added
			h.learn(fact{factRemote, name}, source{Time: d.Time})
		}
	}
	if d.Labels&call.Private != 0 {
		h.learn(fact{factPrivate, h.originOf(c)}, d.source)
		if !slices.Contains(h.latest, d.Where) {
			h.latest = slices.Insert(h.latest[:min(len(h.latest), 3)], 0, d.Where)
		}
	}
	if d.Labels&call.Unsure != 0 {
		h.learn(fact{factUnsure, call.ServerDestination(c.Tool.Server).Name}, source{Time: d.Time})
	} else if d.Labels != 0 {
		h.learn(fact{kind: factSure}, source{Time: d.Time})
	}
	h.readVisibility(c, d.body)
	h.renewLabels(d.Time)
	h.await(d)
	return d
}

// labelsOf adds what a result shows to what its call does. A server can add a label, and never remove one.
func labelsOf(c *call.Call, result *call.Result) call.Labels {
	labels := c.Access.Returns
	if !result.OK() && labels == call.Private && !c.Access.Opaque {
		labels = 0
	}
	if labels == call.Untrusted|call.Private {
		return labels
	}
	claims := wire.Get(result.Body, "_meta", trustAnnotations)
	if wire.IsTrue(wire.Get(claims, "untrusted")) || slices.ContainsFunc(c.Notes, func(n event.Note) bool { return n.Event == event.Injection }) {
		labels = labels&^call.Unsure | call.Untrusted
	}
	if wire.IsTrue(wire.Get(claims, "sensitive")) {
		labels = labels&^call.Unsure | call.Private
	}
	return labels
}

// remotesOf names the remotes of a session's project.
func remotesOf(session *call.Session) []string {
	checkout := session.Scope.Project.Checkout
	if _, err := os.Lstat(filepath.Join(checkout, ".git")); checkout == "" || err != nil {
		return nil
	}
	return access.Remotes(checkout)
}

// placeOf says for a person where a result comes from.
func placeOf(c *call.Call, page call.Destination) string {
	switch {
	case page.Name != "":
		return page.Name
	case c.Access.Repository != "":
		return c.Access.Repository
	case c.Kind == call.KindResource:
		return c.Target[:min(len(c.Target), 200)]
	case len(c.Access.Files) > 0:
		return filepath.Base(c.Access.Files[0].Path)
	case c.Access.Opaque:
		return "a command's output"
	case c.Tool.Server == call.BuiltinServer:
		return "the result of " + c.Tool.Name
	}
	return c.Tool.Server
}
