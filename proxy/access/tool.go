package access

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// Words in the names of tools.
const (
	fileToolWords = pathWords + "fs cat mkdir rm rmdir mv cp "
	moveWords     = " move mv rename "
	removeWords   = " delete remove rm rmdir trash "
	copyWords     = " copy cp duplicate zip tar archive pack backup link symlink "
	// treeWords carry off or remove all that is inside a folder.
	treeWords = moveWords + removeWords + copyWords + "compress upload sync "
	// writeWords put text into a file, if the tool takes one.
	writeWords = " write edit editor create append insert replace update patch save push "
	showWords  = " read cat view open show load get fetch retrieve head tail content contents "
	// statWords do not look inside a file, and aboutWords do not show what they find there.
	statWords  = " info stat metadata exists size list "
	aboutWords = statWords + "stats meta hash checksum tree search find grep count status diff log history" +
		" blame symbols outline diagnostics problems permissions "
	// consumeWords take a file as it is.
	consumeWords = " upload attach send drop run execute test lint build compile analyze navigate "
	// transferWords cross between this machine and a service.
	transferWords = " upload download attach import export clone sync save local "
	// hostedWords end the name of a tool that works inside a hosted repository.
	hostedWords = " contents file files commits tree blame comment review "
	// runWords say of a tool only that it runs what it is given.
	runWords = " run exec execute shell bash write apply "
)

// tool is what a definition and a profile say about all the calls of one tool.
type tool struct {
	server    *server
	arguments map[string]string      // from the profile
	cases     []*configs.ProfileTool // likewise
	switches  []string               // the declared parameters that may choose a mode
	verbKey   string                 // the one of them that lists the verbs which its name lacks

	op         call.Op // on the files that it names, unless a role says otherwise
	moves      bool
	copies     bool
	partial    bool   // it never shows a whole file
	editor     bool   // it both shows and changes files
	runs       syntax // its effect is that of the command or query which it is given
	onlyWrites bool   // its effect is that of writing the file which it is given
	remote     bool   // its paths are mostly in a repository or a bucket
	hosted     bool   // it works inside a repository that it knows by owner and name
	pages      bool   // it works on pages of blocks, whose attachments are links with a caption
	writesFile bool
	aboutFiles bool
	onFile     bool // as in read_file, whose "name" is a path
	wholeTrees bool
	evaluates  bool   // it runs a script in a page of a browser
	creates    bool   // its name says that it makes the file which it names
	exports    bool   // it makes a file, and replaces one only if it is told to
	transfers  bool   // it carries what it is given to a service
	git        string // see gitVerb

	exchange // what it sends and returns
	rule     *configs.Rule

	inert func(key []byte) bool // isInert, bound once
	// roles maps the literal of a key, at any depth, to its role. It is replaced as it grows.
	roles atomic.Pointer[map[string]role]
}

func newTool(definition *call.Tool, s *server) *tool {
	words, writes := call.Words(definition.Name), definition.Effect != call.Read
	last := words[max(0, len(words)-1):]
	t := &tool{
		server:     s,
		evaluates:  slices.Contains(words, "evaluate") && (definition.Profile != nil || call.AnyAmong(words, " browser puppeteer page ")),
		creates:    definition.Source == call.SourceAnnotations && call.AnyAmong(words[:min(len(words), 1)], " create write save export "),
		transfers:  call.AnyAmong(words, publishWords+"push attach drop sync deploy "),
		git:        gitVerb(words),
		op:         opOf(words, definition.Effect),
		moves:      writes && call.AnyAmong(words, moveWords),
		copies:     writes && call.AnyAmong(words, copyWords),
		partial:    call.AnyAmong(words, " head tail lines range chunk "),
		editor:     slices.Contains(words, "editor"),
		aboutFiles: call.AnyAmong(words, fileToolWords) || call.AnyAmong(words, " move copy rename ") && len(words) == 1,
		onFile:     call.AnyAmong(last, pathWords),
		wholeTrees: writes && call.AnyAmong(words, treeWords),
	}
	t.inert = t.isInert
	schema := wire.Get(definition.Definition, "inputSchema")
	if overwrite := wire.Get(schema, "properties", "overwrite"); overwrite != nil && !wire.IsTrue(wire.Get(overwrite, "default")) {
		t.exports = definition.Effect == call.Destructive && call.AnyAmong(words[:min(len(words), 1)], " export copy convert download ")
	}
	_, verb := byName(definition.Name)
	// The schema decides, not the arguments: a model could add an "owner" to any call.
	for key, property := range wire.Members(wire.Get(schema, "properties")) {
		t.remote = t.remote || namesRemote(key, property)
		if writes && t.isSwitch(key, words) {
			t.switches = append(t.switches, key)
		}
		if verb == "" && t.verbKey == "" && call.Among(key, actionKeys) && (key == "command" || wire.Get(property, "enum") != nil) {
			t.verbKey = key
		}
	}
	if !call.AnyAmong(words, transferWords) {
		t.hosted = t.remote && wire.Get(schema, "properties", "owner") != nil && call.AnyAmong(last, hostedWords)
		t.pages = !t.aboutFiles && (bytes.Contains(schema, []byte(`"rich_text"`)) || bytes.Contains(schema, []byte(`"block_id"`)))
	}
	if entry, cases := definition.Profile.Tool(definition.Name); entry != nil {
		t.arguments, t.cases, t.switches = entry.Arguments, cases, nil
		for _, entry := range cases {
			t.switches = slices.AppendSeq(t.switches, maps.Keys(entry.When))
		}
	} else if writes {
		t.runs = languageOf(words, definition.Definition)
		t.onlyWrites = t.op == call.OpOverwrite && t.onFile && !t.remote && allAmong(words, " write create save fs local text file ")
	}
	roles := map[string]role{}
	t.survey(schema, roles, 0)
	takesFile := slices.ContainsFunc(slices.Collect(maps.Values(roles)), func(r role) bool { return r.kind == isPath && !r.context })
	t.writesFile = writes && call.AnyAmong(words, writeWords) && (t.aboutFiles || takesFile)
	t.roles.Store(&roles)
	t.exchange, t.rule = newExchange(t, definition), definition.Rule(s.config)
	return t
}

func allAmong(words []string, list string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !call.Among(word, list) })
}

// opOf guesses from a tool's name what it does to the files that it names.
func opOf(words []string, effect call.Effect) call.Op {
	shows := call.AnyAmong(words, showWords) && !call.AnyAmong(words, aboutWords)
	switch {
	case shows && (effect == call.Read || effect == call.Write && call.Among(words[0], " open load ")):
		return call.OpRead
	case effect == call.Read && call.AnyAmong(words, statWords):
		return call.OpStat
	case effect == call.Read:
		return call.OpUse
	case call.AnyAmong(words, " edit editor replace patch append insert "):
		return call.OpEdit
	case call.AnyAmong(words, " write save ") || slices.Equal(words, []string{"create", "file"}):
		return call.OpOverwrite
	case call.AnyAmong(words, consumeWords) || len(words) > 1 && words[0] == "git" && call.Among(words[1], " add commit "):
		return call.OpUse
	case call.AnyAmong(words, moveWords+removeWords):
		return call.OpRemove
	}
	return call.OpEdit
}

// languageOf returns the language that a tool runs, if its name says no more than that.
func languageOf(words []string, definition []byte) syntax {
	switch {
	case slices.ContainsFunc(words, func(word string) bool { return classOf(word) != "" && !call.Among(word, runWords) }):
	case call.AnyAmong(words, " sql query statement migration ") && bytes.Contains(bytes.ToLower(definition), []byte("sql")):
		return sql
	case call.AnyAmong(words, " command cmd shell bash terminal ") && allAmong(words, " run exec execute command cmd shell bash terminal in "):
		return shell
	}
	return 0
}

// namesRemote reports whether a parameter says where on some service a path lies.
func namesRemote(key string, schema []byte) bool {
	name := strings.Join(call.Words(key), "")
	return call.Among(name, " projectid repoid repositoryid reposlug repofullname bucket bucketname driveid siteid ") ||
		call.Among(name, " repo repository reponame repositoryname ") && !describesPath(schema)
}

// isInert implements call.Reach.Inert.
func (t *tool) isInert(key []byte) bool {
	if key == nil {
		return t.writesFile
	}
	r := t.role(key)
	return r.talk || r.syntax == patch || t.writesFile && r.syntax == 0
}
