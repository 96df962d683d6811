package access

import (
	"maps"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// role is what a parameter's name and schema say about its values.
type role struct {
	kind        kind
	base        bool // a folder that the call's relative paths start from
	context     bool // where the tool works, not what it works on
	destination bool
	local       bool    // on this machine, even if the tool's other paths are not
	label       bool    // "name", which is a path inside "files"
	hosted      bool    // a path in a hosted repository, or a link on a page
	talk        bool    // a message or a note
	syntax      syntax  // of a command or a query
	ranged      bool    // it picks a part of a file
	op          call.Op // from the profile, on the file that it names
	decides     bool    // by the profile, it alone decides the effect of a call
	part        part    // in saying where a call goes
}

type kind uint8

const (
	prose   kind = iota // never a path, whatever it looks like
	unknown             // a path if it looks like one
	isPath              // always a path
)

// Words in the names of parameters.
const (
	pathWords = " path paths pathname file files filename filenames filepath filepaths fname dir dirs dirname dirpath" +
		" directory directories folder folders cwd workdir outdir outfile infile "
	placeWords = " source sources src destination dest dst target targets from to input inputs output out old new" +
		" location root attachment attachments image document workspace project repo repository db database "
	// talkWords name what is said to people, which no tool runs or opens.
	talkWords = " body message messages description title comment comments thought observations note notes summary label labels" +
		" answer question reason insight contents "
	proseWords = talkWords + "content text texts prompt query queries q search pattern patterns regex regexp glob globs" +
		" exclude excludes ignore code script sql command function expression selector xpath pointer route endpoint href" +
		" str string replacement diff patch markdown html "
	// foreignWords make a path one of another kind: json_path.
	foreignWords     = " json url api field property route request remote http query element node menu category s "
	contextWords     = " cwd workdir working root base repo repository project workspace vault "
	rangeWords       = " head tail offset limit length range line lines page pages start end max sheet "
	destinationWords = " destination dest dst target to new output out outdir outfile "
)

// thingWords, in a parameter's description, say that it names something in a
// knowledge graph or on a web page, even if that is called after a file.
const thingWords = " entity entities element dropdown fill press "

// maxKeys bounds the names that are remembered for one tool.
const maxKeys = 1024

// survey gives a role to each property of a schema, at any depth.
func (t *tool) survey(schema []byte, roles map[string]role, depth int) {
	if depth > 16 {
		return
	}
	for element := range wire.Elements(schema) {
		t.survey(element, roles, depth+1)
	}
	for keyword, value := range wire.Members(schema) {
		if keyword != "properties" {
			t.survey(value, roles, depth+1)
			continue
		}
		for key, property := range wire.Members(value) {
			literal, r := string(wire.Quote(key)), t.roleOf(key, property)
			if known, ok := roles[literal]; !ok || r.kind > known.kind {
				roles[literal] = r
			}
			t.survey(property, roles, depth+1)
		}
	}
}

// role returns the role of a key, also of one that the schema does not have.
func (t *tool) role(literal []byte) role {
	roles := *t.roles.Load()
	r, ok := roles[string(literal)]
	if !ok {
		r = t.roleOf(wire.Text(literal), nil)
		if len(roles) < maxKeys && len(literal) < 64 {
			grown := maps.Clone(roles)
			grown[string(literal)] = r
			t.roles.Store(&grown)
		}
	}
	return r
}

// roleOf adds what the profile says of a parameter to what its name and schema do.
func (t *tool) roleOf(key string, schema []byte) role {
	r := t.guessRole(key, schema)
	r.part = partOf(key, schema)
	switch use := t.arguments[key]; use {
	case "":
	case "range":
		r.ranged = true
	case "shell":
		r.syntax, r.decides = shell, true
	case "sql":
		r.syntax, r.decides = sql, true
	case "patch":
		r.kind, r.syntax = prose, patch
	case "folder":
		r.kind, r.base, r.context = isPath, true, true
	default:
		r.kind, r.local, r.hosted, r.decides = isPath, true, false, use == "write"
		r.op = map[string]call.Op{
			"stat": call.OpStat, "use": call.OpUse, "read": call.OpRead, "create": call.OpCreate,
			"edit": call.OpEdit, "write": call.OpOverwrite, "output": call.OpOverwrite, "remove": call.OpRemove,
		}[use]
	}
	return r
}

// guessRole goes by the last word of a name, which says what the value is:
// file_content is prose, and content_file a path.
func (t *tool) guessRole(key string, schema []byte) role {
	words := call.Words(strings.ReplaceAll(key, "ſ", "s")) // Go's decoder takes one for the other
	if len(words) == 0 {
		return role{kind: unknown}
	}
	last, before := words[len(words)-1], words[:len(words)-1]
	r := role{kind: unknown, destination: call.AnyAmong(words, destinationWords), label: call.Among(last, " name names ")}
	r.ranged = call.AnyAmong(words, rangeWords)
	described := call.Words(wire.Text(wire.Get(schema, "description")))
	switch {
	case call.Among(last, " folder folders ") && !t.aboutFiles && !describesPath(schema): // mail has folders too
	case call.Among(strings.Join(words, ""), pathWords): // also fileName, and pAth
		r.kind = isPath
	case call.Among(last, pathWords) || r.label && call.AnyAmong(before, pathWords):
		if call.AnyAmong(before, " exclude excluded ignore ignored ") || slices.Equal(before, []string{"x"}) {
			r.kind = prose
		} else if !call.AnyAmong(before, foreignWords) {
			r.kind = isPath
		}
	case describesPath(schema):
		r.kind = isPath
	case call.Among(last, proseWords):
		r.kind, r.talk = prose, call.Among(last, talkWords)
	case t.aboutFiles && call.Among(last, placeWords) || t.onFile && r.label && len(before) == 0:
		r.kind = isPath
	case !t.aboutFiles && call.AnyAmong(described, thingWords) && !call.AnyAmong(described, pathWords+"url uri "):
		r.kind = prose
	}
	r.local = r.kind == isPath && (slices.Contains(words, "local") || slices.Contains(described[:min(len(described), 5)], "local"))
	r.hosted = !r.local && (t.hosted && key == "path" || t.pages && key == "url")
	if call.Among(last, " sql query queries statement statements ") {
		r.syntax = sql
	} else if call.Among(last, " command commands cmd script args ") {
		r.syntax = shell
	}
	if schema != nil && !r.destination && (r.kind == isPath || call.Among(key, " repo repository ")) {
		r.context = call.AnyAmong(words, contextWords)
		r.base = r.context || len(words) == 1 && call.Among(last, " dir directory folder ")
	}
	return r
}

// describesPath reports whether a schema opens by calling its value a path.
func describesPath(schema []byte) bool {
	if strings.HasSuffix(wire.Text(wire.Get(schema, "format")), "path") {
		return true
	}
	const fillers = " the a an of to optional absolute relative local full list array source destination target input output or "
	words := call.Words(wire.Text(wire.Get(schema, "description")))
	start := slices.IndexFunc(words, func(word string) bool { return !call.Among(word, fillers) })
	if start < 0 {
		return false
	}
	first, second := words[start], append(words, "")[start+1]
	return call.Among(first, " path paths filename filepath ") && second != "pattern" && second != "patterns" ||
		call.Among(first, " file directory folder ") && (second == "" || call.Among(second, " path paths name to where in "))
}
