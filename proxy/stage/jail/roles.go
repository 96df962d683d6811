package jail

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// role is what a parameter's name and schema say about its values.
type role struct {
	kind        kind
	base        bool // a folder that the call's relative paths start from
	context     bool // where the tool works, not what it works on
	destination bool
	local       bool   // on this machine, even if the tool's other paths are not
	label       bool   // "name", which is a path inside "files"
	hosted      bool   // a path in a hosted repository, or a link on a page
	talk        bool   // a message or a note
	syntax      syntax // of a command or a query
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
	destinationWords = " destination dest dst target to new output out outdir outfile "
)

// thingWords, in a parameter's description, say that it names something in a
// knowledge graph or on a web page, even if that is called after a file.
const thingWords = " entity entities element dropdown fill press "

// Words in the names of tools.
const (
	fileToolWords = pathWords + "fs cat mkdir rm rmdir mv cp "
	// treeWords carry off or remove all that is inside a folder.
	treeWords = " move mv rename copy cp duplicate delete remove rm rmdir trash zip tar archive compress pack backup upload sync link symlink "
	// writeWords put text into a file, if the tool takes one.
	writeWords = " write edit editor create append insert replace update patch save push "
	// transferWords cross between this machine and a service.
	transferWords = " upload download attach import export clone sync save local "
	// hostedWords end the name of a tool that works inside a hosted repository.
	hostedWords = " contents file files commits tree blame comment review "
	// shallowWords do not look inside a file, so its size is no matter.
	shallowWords = " info stat metadata exists size list move mv rename delete remove rm trash "
)

// maxKeys bounds the names that are remembered for one tool.
const maxKeys = 1024

// profile is what a tool's definition says about the paths in its calls.
type profile struct {
	server     *server
	remote     bool // its paths are mostly in a repository or a bucket
	hosted     bool // it works inside a repository that it knows by owner and name
	pages      bool // it works on pages of blocks, whose attachments are links with a caption
	writesFile bool
	aboutFiles bool
	onFile     bool // as in read_file, whose "name" is a path
	wholeTrees bool
	shallow    bool
	// roles maps the literal of a key, at any depth, to its role. It is replaced as it grows.
	roles atomic.Pointer[map[string]role]
}

func newProfile(t *call.Tool, s *server) *profile {
	words := call.Words(t.Name)
	p := &profile{
		server:     s,
		aboutFiles: call.AnyAmong(words, fileToolWords) || call.AnyAmong(words, " move copy rename ") && len(words) == 1,
		onFile:     call.AnyAmong(words[max(0, len(words)-1):], pathWords),
		wholeTrees: t.Effect != call.Read && call.AnyAmong(words, treeWords),
		shallow:    call.AnyAmong(words, shallowWords),
	}
	schema := wire.Get(t.Definition, "inputSchema")
	// The schema decides, not the arguments: a model could add an "owner" to any call.
	for key, property := range wire.Members(wire.Get(schema, "properties")) {
		p.remote = p.remote || namesRemote(key, property)
	}
	if !call.AnyAmong(words, transferWords) {
		p.hosted = p.remote && wire.Get(schema, "properties", "owner") != nil && call.AnyAmong(words[max(0, len(words)-1):], hostedWords)
		p.pages = !p.aboutFiles && (bytes.Contains(schema, []byte(`"rich_text"`)) || bytes.Contains(schema, []byte(`"block_id"`)))
	}
	roles := map[string]role{}
	p.survey(schema, roles, 0)
	takesFile := slices.ContainsFunc(slices.Collect(maps.Values(roles)), func(r role) bool { return r.kind == isPath && !r.context })
	p.writesFile = t.Effect != call.Read && call.AnyAmong(words, writeWords) && (p.aboutFiles || takesFile)
	p.roles.Store(&roles)
	return p
}

// namesRemote reports whether a parameter says where on some service a path lies.
func namesRemote(key string, schema []byte) bool {
	name := strings.Join(call.Words(key), "")
	return call.Among(name, " projectid repoid repositoryid reposlug repofullname bucket bucketname driveid siteid ") ||
		call.Among(name, " repo repository reponame repositoryname ") && !describesPath(schema)
}

// survey gives a role to each property of a schema, at any depth.
func (p *profile) survey(schema []byte, roles map[string]role, depth int) {
	if depth > 16 {
		return
	}
	for element := range wire.Elements(schema) {
		p.survey(element, roles, depth+1)
	}
	for keyword, value := range wire.Members(schema) {
		if keyword != "properties" {
			p.survey(value, roles, depth+1)
			continue
		}
		for key, property := range wire.Members(value) {
			literal, r := string(wire.Quote(key)), p.roleOf(key, property)
			if known, ok := roles[literal]; !ok || r.kind > known.kind {
				roles[literal] = r
			}
			p.survey(property, roles, depth+1)
		}
	}
}

// role returns the role of a key, also of one that the schema does not have.
func (p *profile) role(literal []byte) role {
	roles := *p.roles.Load()
	r, ok := roles[string(literal)]
	if !ok {
		r = p.roleOf(wire.Text(literal), nil)
		if len(roles) < maxKeys && len(literal) < 64 {
			grown := maps.Clone(roles)
			grown[string(literal)] = r
			p.roles.Store(&grown)
		}
	}
	return r
}

// roleOf goes by the last word of a name, which says what the value is:
// file_content is prose, and content_file a path.
func (p *profile) roleOf(key string, schema []byte) role {
	words := call.Words(strings.ReplaceAll(key, "ſ", "s")) // Go's decoder takes one for the other
	if len(words) == 0 {
		return role{kind: unknown}
	}
	last, before := words[len(words)-1], words[:len(words)-1]
	r := role{kind: unknown, destination: call.AnyAmong(words, destinationWords), label: call.Among(last, " name names ")}
	described := call.Words(wire.Text(wire.Get(schema, "description")))
	switch {
	case call.Among(last, " folder folders ") && !p.aboutFiles && !describesPath(schema): // mail has folders too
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
	case p.aboutFiles && call.Among(last, placeWords) || p.onFile && r.label && len(before) == 0:
		r.kind = isPath
	case !p.aboutFiles && call.AnyAmong(described, thingWords) && !call.AnyAmong(described, pathWords+"url uri "):
		r.kind = prose
	}
	r.local = r.kind == isPath && (slices.Contains(words, "local") || slices.Contains(described[:min(len(described), 5)], "local"))
	r.hosted = !r.local && (p.hosted && key == "path" || p.pages && key == "url")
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
