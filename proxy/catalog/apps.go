package catalog

import (
	"net/url"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// PageScheme opens the URI of an App's page. Hosts accept no other.
const PageScheme = "ui://"

// Qualify returns the URI under which a server's resource is offered when its
// own would not reach it.
func Qualify(server, uri string) string {
	if rest, isPage := strings.CutPrefix(uri, PageScheme); isPage {
		return pagePrefix(server) + rest
	}
	return resourcePrefix(server) + uri
}

// Unqualify undoes Qualify, and reports whether the URI was of that server.
func Unqualify(server, uri string) (string, bool) {
	if rest, isPage := strings.CutPrefix(uri, pagePrefix(server)); isPage {
		return PageScheme + rest, true
	}
	return strings.CutPrefix(uri, resourcePrefix(server))
}

func pagePrefix(server string) string     { return PageScheme + "spine/" + url.PathEscape(server) + "/" }
func resourcePrefix(server string) string { return "spine://" + url.PathEscape(server) + "/" }

// eachPageURI replaces each URI by which a tool's _meta names its page.
func eachPageURI(definition []byte, replace func(uri string) string) []byte {
	meta := wire.Get(definition, "_meta")
	if meta == nil {
		return definition
	}
	change := func(object []byte, key string) []byte {
		uri := wire.Text(wire.Get(object, key))
		if !strings.HasPrefix(uri, PageScheme) {
			return object
		}
		if other := replace(uri); other != uri {
			return wire.Set(object, key, wire.Quote(other))
		}
		return object
	}
	changed := change(change(meta, "ui/resourceUri"), "openai/outputTemplate")
	if ui := wire.Get(changed, "ui"); wire.IsObject(ui) {
		changed = wire.Set(changed, "ui", change(ui, "resourceUri"))
	}
	return wire.Set(definition, "_meta", changed)
}

// visibleTo reports whether a tool is for "model" or for "app". By default it is for both.
func visibleTo(definition []byte, audience string) bool {
	visibility := wire.Get(definition, "_meta", "ui", "visibility")
	if wire.IsString(visibility) {
		return wire.TextIs(visibility, audience)
	}
	return !wire.IsArray(visibility) ||
		slices.ContainsFunc(slices.Collect(wire.Elements(visibility)), func(word []byte) bool { return wire.TextIs(word, audience) })
}

// addApps gives the URI of each page to one server. The tools of any other
// name theirs by a qualified one.
func (t *Table) addApps(promised names) {
	for _, e := range t.Entries {
		e.Shown = eachPageURI(e.Shown, func(uri string) string {
			page := owner{e.Server, uri}
			e.HasPage, t.pages[page], t.appServers[e.Server] = true, true, true
			if t.pageNames.take(uri, page, promised) {
				return uri
			}
			return Qualify(e.Server, uri)
		})
	}
	for _, e := range t.Entries {
		if t.calledByApp(e) && t.tools[t.toolNames[e.Name]] != e {
			t.report(e.Server, "its App may call %.64q, and another tool has that name too; "+
				"spine goes by the App that the client has opened, and an alias for the other tool removes the doubt", e.Name)
		}
	}
}

func (t *Table) calledByApp(e *Entry) bool {
	return t.appServers[e.Server] && e.Hidden == "" && visibleTo(e.Definition, "app")
}

// AppServer returns the server that has this URI for a page of its tools, or "".
func (t *Table) AppServer(uri string) string { return t.pageNames[uri].server }

// IsPage reports whether a tool of this server names one of its URIs as its page.
func (t *Table) IsPage(server, uri string) bool { return t.pages[owner{server, uri}] }

// FindForApp returns the tool that a server's page means by name, or nil.
func (t *Table) FindForApp(s *call.Session, server, name string) *Entry {
	if e := t.tools[owner{server, name}]; e != nil && t.calledByApp(e) && t.Sees(s, server) {
		return e
	}
	return nil
}

// AppTools returns the tools that a session's Apps may call, and its model may not.
func (t *Table) AppTools(s *call.Session) (entries []*Entry) {
	for _, e := range t.Entries {
		if e.AppOnly && t.offers(s, e) {
			entries = append(entries, e)
		}
	}
	return entries
}
