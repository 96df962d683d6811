package flow

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// inSite returns the owner and name of a repository, which is all that a listing gives.
func inSite(repository string) string {
	_, name, _ := strings.Cut(repository, "/")
	return name
}

func (h *history) isPublic(repository string) bool { return h.knows(factPublic, inSite(repository)) }

// isOpenSite reports whether anyone can have a repository on a host.
func isOpenSite(config *configs.Config, host string) bool {
	return slices.ContainsFunc(config.Profiles(), func(p *configs.Profile) bool { return p.Site == host })
}

// readVisibility learns who can read the repositories that a result describes.
func (h *history) readVisibility(c *call.Call, body []byte) {
	name := call.Lower(c.Tool.Name)
	mayDescribe := c.Access.Repository != "" || strings.Contains(name, "repo") || strings.Contains(name, "project") ||
		c.Access.Opaque && c.Access.Returns&call.Untrusted != 0
	if !mayDescribe || len(body) > maxRead || !bytes.Contains(body, []byte("rivate")) && !bytes.Contains(body, []byte("visibility")) {
		return
	}
	// Anyone can put a description into a file or a page.
	believed := !c.Access.Opaque && (strings.Contains(name, "repo") || strings.Contains(name, "project") || strings.Contains(name, "pull")) &&
		!strings.Contains(name, "file") && !strings.Contains(name, "content")
	h.describe(wire.Get(body, "structuredContent"), believed, 0)
	h.describe([]byte(wire.Text(wire.Get(body, "structuredContent", "stdout"))), false, 0)
	for block := range wire.Elements(wire.Get(body, "content")) {
		h.describe([]byte(wire.Text(wire.Get(block, "text"))), believed, 0)
	}
}

func (h *history) describe(value []byte, believed bool, depth int) {
	const maxDepth = 5
	value = bytes.TrimSpace(value)
	if depth > maxDepth || !wire.IsObject(value) && !wire.IsArray(value) || depth == 0 && wire.Check(value) != nil {
		return
	}
	for element := range wire.Elements(value) {
		h.describe(element, believed, depth+1)
	}
	var name, state string
	for key, member := range wire.Members(value) {
		switch key {
		case "full_name", "path_with_namespace", "nameWithOwner":
			name = call.Lower(wire.Text(member))
		case "private", "isPrivate", "is_private", "visibility":
			state = call.Lower(string(member))
		default:
			h.describe(member, believed, depth+1)
		}
	}
	switch {
	case name == "" || len(name) > 256:
	case state == "false" || state == `"public"`:
		h.learn(fact{factPublic, name}, source{Time: time.Now()})
	case believed && call.Among(state, ` true "private" "internal" `):
		h.learn(fact{factClosed, name}, source{Time: time.Now()})
	}
}
