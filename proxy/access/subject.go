package access

import (
	"bytes"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// Few calls need what this file tells, so it is worked out on demand.

// The words in the names of tools and arguments that tell what they are for.
const (
	storeWords   = " write edit editor update put set save patch replace modify append insert apply store push upsert overwrite file files "
	publishWords = " send post upload share publish mail email comment comments reply review message gist "
	searchWords  = " list search query find grep history "

	// An argument names an item, or the container that the item is in, or is
	// something else beside the content.
	itemWords      = " path paths file filename filepath uri url id ids key name number slug document doc note page "
	containerWords = " owner repo repository project org organization bucket namespace database table collection folder directory dir" +
		" workspace channel to recipient destination target host "
	metadataWords = " message title subject summary pattern regex query command branch ref label labels tag tags "
)

// Subject is the thing that a call is about, be it local or on a service.
type Subject struct {
	Names    []string // the arguments that identify it, as sorted "name=value"
	Specific bool     // they name one item, not just a container
	Searches bool     // the result may come from other items
	Stores   bool     // the call does nothing but store content in it, or in the files that it names
}

// SubjectOf returns what c is about.
func SubjectOf(c *call.Call) Subject {
	if c.Kind == call.KindResource {
		return Subject{Names: []string{"uri=" + c.Target}, Specific: true}
	}
	var s Subject
	s.collect(c.Args)
	slices.Sort(s.Names)
	s.Names = slices.Compact(s.Names)
	words := call.Words(c.Tool.Name)
	s.Specific = s.Specific && c.Kind == call.KindTool
	s.Searches = call.AnyAmong(words, searchWords)
	// A dry run counts: it gives the content back to the one who sent it.
	s.Stores = c.Tool.Effect != call.Read && !c.Access.Opaque && (s.Specific || len(c.Access.Files) > 0) &&
		call.AnyAmong(words, storeWords) && !call.AnyAmong(words, publishWords) && declaresAll(c)
	return s
}

func (s *Subject) collect(object []byte) {
	for name, value := range wire.Members(object) {
		switch {
		case wire.IsArray(value) && !endsIn(name, itemWords+containerWords):
			for element := range wire.Elements(value) { // such as files: [{path, content}]
				s.collect(element)
			}
		case wire.IsAbsent(value) || !wire.IsString(value) && endsIn(name, " page "): // a page number
		case endsIn(name, itemWords+containerWords):
			words := call.Words(name)
			s.Specific = s.Specific || !call.AnyAmong(words, containerWords)
			if wire.IsString(value) {
				value = []byte(wire.Text(value))
			}
			s.Names = append(s.Names, strings.Join(words, "_")+"="+string(value))
		}
	}
}

func endsIn(name, list string) bool {
	words := call.Words(name)
	return len(words) > 0 && call.Among(words[len(words)-1], list)
}

// declaresAll reports whether a tool declares each argument that could name an
// item. A server ignores any other, so it could only be there for show.
func declaresAll(c *call.Call) bool {
	declared := wire.Get(c.Tool.Definition, "inputSchema", "properties")
	if !wire.IsObject(declared) || len(bytes.TrimSpace(declared[1:])) == len("}") { // it takes anything
		return true
	}
	for name, value := range wire.Members(c.Args) {
		if wire.Get(declared, name) == nil && (wire.IsString(value) || wire.IsArray(value) || wire.IsObject(value) || endsIn(name, itemWords)) {
			return false
		}
	}
	return true
}

// IsContent reports whether an argument of this name is what a tool stores,
// rather than a name or a remark for it.
func IsContent(name string) bool {
	return name != "" && !endsIn(name, itemWords+containerWords+metadataWords)
}

// Content returns the text that c may give as the whole of a file.
func Content(c *call.Call) (text []byte, ok bool) {
	for key, value := range wire.Members(c.Args) {
		if wire.IsString(value) && call.Among(key, " content contents text file_text ") {
			return wire.AppendText(nil, value), true
		}
	}
	return nil, false
}
