package flow

import (
	"regexp"
	"slices"
	"sync"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// pageReport matches the lines in which browser servers say where they are. A
// page can forge more of them, which only adds to the hosts that must be trusted.
var pageReport = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:- Page URL: |Page navigated to |Navigated to |\d+: (?:.* \()?|uid=\S+ RootWebArea .*url=")([a-z]+:[^\s")]*[^\s").])`)
})

// followBrowser keeps track of what a browser shows after c, and returns the first such page.
func (h *history) followBrowser(c *call.Call, body []byte) call.Destination {
	const maxPages = 64
	if h.pages == nil {
		h.pages, h.reports = map[string][]call.Destination{}, map[string]bool{}
	}
	server := c.Tool.Server
	var pages []call.Destination
	for block := range wire.Elements(wire.Get(body, "content")) {
		for _, match := range pageReport().FindAllStringSubmatch(wire.Text(wire.Get(block, "text")), maxPages) {
			h.reports[server] = true
			page, ok := call.ParseURL(match[1])
			if !ok && match[1] != "about:blank" {
				page = call.ServerDestination(server)
			}
			if page.Name != "" {
				pages = append(pages, page)
				h.learn(fact{factFetched, page.Name}, source{Time: time.Now()})
			}
		}
	}
	asked := slices.DeleteFunc(slices.Clone(c.Access.Destinations), func(d call.Destination) bool { return d.Kind != call.ToHost })
	switch {
	case len(pages) > 0 && wire.Get(c.Args, "pageId") != nil: // the other tabs are still there
		pages = append(pages, slices.DeleteFunc(h.pages[server], func(old call.Destination) bool { return old.Name == pages[0].Name })...)
	case len(pages) > 0:
	case len(asked) > 0 && !c.Access.Computes:
		pages = asked
	case h.reports[server] || c.Effect() == call.Read || len(c.Access.Destinations) > 0:
		pages = h.pages[server]
	default: // a click may have led anywhere
	}
	if len(pages) == 0 || len(pages) >= maxPages {
		delete(h.pages, server)
		return call.Destination{}
	}
	h.pages[server] = pages
	return pages[0]
}

// shown returns where text goes that is given to a browser's page.
func (h *history) shown(server string) []call.Destination {
	pages := slices.Clone(h.pages[server])
	for i := range pages {
		pages[i].Fetch = false
	}
	if len(pages) == 0 {
		return []call.Destination{call.ServerDestination(server)}
	}
	return pages
}
