package access

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// Words in the names of tools and servers.
const (
	// webWords name what anyone may have published.
	webWords = " web website webpage site url urls http https curl browse scrape crawl news feed feeds rss wikipedia article articles" +
		" tweet tweets reddit youtube transcript documentation docs paper papers research internet "
	browserWords = " browser puppeteer playwright selenium chrome "
	// mailWords name what is exchanged with other people.
	mailWords = " mail email emails gmail outlook imap inbox mailbox message messages thread threads chat chats conversation conversations" +
		" channel channels slack discord telegram whatsapp sms dm reply replies "
	// sharedWords name what other people put into the user's accounts.
	sharedWords = mailWords + "issue issues ticket tickets comment comments review reviews discussion discussions pr" +
		" notification notifications event events calendar meeting meetings post posts feedback jira shared attachment attachments "
	// ownWords name what the user keeps.
	ownWords = pathWords + "note notes vault memory memories entities nodes graph sql query table tables database db schema record records" +
		" collection row rows sheet workbook cells range document documents contact contacts customer customers account profile" +
		" secret secrets private plan plans env config settings git todo todos "
	// blandWords name what is neither private nor anyone's writing.
	blandWords = " time timezone date weather forecast echo ping sum add calculate convert random uuid thinking think version health geocode elevation "

	sendWords = publishWords + "forward invite notify tweet broadcast dispatch push deploy submit "
	// filingWords sort mail, which gives nobody else anything.
	filingWords = " mark label labels archive unarchive star unstar flag mute snooze move modify "
	// requestWords say that a tool's URL is where the call goes, and not something that it stores.
	requestWords = webWords + "fetch request put post patch navigate goto open connect visit download webhook hook api call send upload submit "
	// pointerWords work a browser without giving the page any text.
	pointerWords = " click hover drag resize close back forward reload scroll tabs tab page pages wait media screenshot snapshot trace audit" +
		" devtools screencast install navigate "
	makeWords = sendWords + "create add write insert append save "
)

// exchange is what a definition and a profile say of a tool's dealings with the world.
type exchange struct {
	words      []string
	definition []byte
	returns    call.Labels
	sendsTo    []string // from the profile
	streams    bool     // likewise
	// declared are its parameters, or nil if it takes any.
	declared map[string]bool
	site     func() string // the host of its repositories

	local     bool // it sends only what its arguments plainly say
	onFiles   bool // the same, in a call that names local files
	hasVerb   bool
	database  bool // it works on a collection or a table of a named database
	browser   bool
	downloads bool // it fetches a page, and runs none of its scripts
	messages  bool // it talks to people
	sends     bool // its name says so
	tidies    bool // it deletes, files or drafts
	keeps     bool // whatever it writes stays with the user or the server's provider
	requests  bool // see requestWords
	mayFetch  bool // it declares a URL, a host or a repository
	invites   bool // it makes an event, which only its guests get
	runsCode  bool // on this machine
	gitRemote bool // it is git's push, fetch, pull or clone
}

func newExchange(t *tool, definition *call.Tool) exchange {
	profile := cmp.Or(definition.Profile, &configs.Profile{})
	words := call.Words(changeRequests().ReplaceAllString(definition.Name, "_pr_"))
	named := func(list string) bool { return call.AnyAmong(words, list) }
	either := func(list string) bool { return named(list) || call.AnyAmong(call.Words(t.server.name), list) }
	x := exchange{words: words, definition: definition.Definition, site: t.server.siteOf(definition), messages: either(mailWords)}
	needs := x.readSchema(t, wire.Get(definition.Definition, "inputSchema"))

	isGit := len(words) > 1 && words[0] == "git"
	x.hasVerb = slices.ContainsFunc(words, func(word string) bool { return classOf(word) != "" })
	drafts := named(" draft drafts ") && (x.messages || named(" note notes ") || call.AnyAmong(words[len(words)-1:], " draft "))
	x.tidies = (drafts || x.messages && named(filingWords) && !needs.prose || named(removeWords+"download clear purge ") && !named(makeWords+"update set ")) &&
		!named(" send publish forward share post submit upload ")
	x.sends = named(sendWords) && !x.tidies
	mayBeLocal := !t.server.isService && !t.remote && !x.sends && !named(sharedWords)
	x.browser = profile.Reach == "browser" || definition.Profile == nil && either(browserWords)
	x.downloads = !x.browser && call.Among(strings.Join(words, "_"), " fetch web_fetch ")
	x.local = profile.Reach == "local" || t.runs != 0 || isGit || mayBeLocal && openWorldHint(definition) == "false"
	x.onFiles = mayBeLocal && (t.aboutFiles || needs.file || x.declared == nil)
	x.database = x.declared["database"] && (x.declared["collection"] || x.declared["table"]) && !x.sends
	x.keeps = x.tidies || x.database || !x.sends && named(" memory memories entities observations relations ") ||
		!named(makeWords+"update edit set ") && (named(" search ask ") || !x.hasVerb && named(webWords+blandWords))
	x.requests = x.browser || named(requestWords) || !x.hasVerb && needs.url
	x.mayFetch = x.mayFetch || x.declared == nil && x.requests
	x.runsCode = mayBeLocal && named(" run exec execute eval evaluate interact stdin repl process terminal shell command ") && !named(" tool action workflow request api pipeline ")
	x.gitRemote = isGit && call.Among(words[1], " push fetch pull clone ")

	// A tool that makes something answers with what it was given.
	reads := definition.Effect == call.Read || !x.hasVerb || x.browser || t.runs != 0 || named(" run exec execute eval evaluate interact ")
	entry, _ := profile.Tool(definition.Name)
	entry = cmp.Or(entry, &configs.ProfileTool{})
	x.sendsTo, x.streams = entry.SendsTo, entry.Streams
	switch {
	case entry.Returns != nil:
		x.returns = labelsOf(entry.Returns)
	case !reads && named(makeWords):
	case profile.Returns != nil:
		x.returns = labelsOf(profile.Returns)
	case x.browser:
		x.returns = call.Untrusted
	case reads || named(sharedWords):
		described := call.Words(wire.Text(wire.Get(definition.Definition, "description")))
		x.returns = t.server.guessLabels(openWorldHint(definition), words, described[:min(len(described), 10)])
		if t.remote {
			x.returns |= call.Untrusted
		}
	}
	return x
}

var changeRequests = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(pull|merge)[-_ ]?requests?`) })

func openWorldHint(t *call.Tool) string {
	return string(wire.Get(t.Definition, "annotations", "openWorldHint"))
}

// readSchema notes what the parameters show, and returns what a call must give: prose if it may.
func (x *exchange) readSchema(t *tool, schema []byte) (needs struct{ file, url, prose bool }) {
	for key, property := range wire.Members(wire.Get(schema, "properties")) {
		if x.declared == nil {
			x.declared = map[string]bool{}
		}
		x.declared[key] = true
		r := t.roleOf(key, property)
		needs.prose = needs.prose || r.kind == prose && r.syntax == 0
		x.mayFetch = x.mayFetch || r.part == location || r.part == hostname || r.part == repository
		x.invites = x.invites || r.part == recipient && call.AnyAmong(x.words, " create insert ") && call.AnyAmong(x.words, " event meeting ")
		if required := wire.Get(schema, "required"); required == nil || bytes.Contains(required, wire.Quote(key)) {
			needs.file, needs.url = needs.file || r.kind == isPath, needs.url || r.part == location
		}
	}
	return needs
}

// guessLabels goes by a tool's name, then by its server's, then by how its
// description opens. What none of them explains may be anything.
func (s *server) guessLabels(openWorld string, name, described []string) call.Labels {
	const both = call.Untrusted | call.Private
	serverName := call.Words(s.name)
	own := call.Private
	if openWorld == "true" || s.isService || call.AnyAmong(slices.Concat(name, serverName), webWords+sharedWords) {
		own = both
	}
	for _, words := range [][]string{name, serverName} {
		switch {
		case call.AnyAmong(words, sharedWords):
			return both
		case call.AnyAmong(words, ownWords):
			return own
		case call.AnyAmong(words, webWords):
			return call.Untrusted
		case call.AnyAmong(words, blandWords) && (!s.isService || len(words) == 1):
			return map[string]call.Labels{"true": call.Untrusted}[openWorld]
		}
	}
	switch {
	case call.AnyAmong(described, " web internet wikipedia ") && !call.AnyAmong(described, ownWords+sharedWords):
		return call.Untrusted
	case openWorld == "false" || own == both:
		return own
	}
	return both | call.Unsure
}

func labelsOf(names []string) (labels call.Labels) {
	for _, name := range names {
		labels |= map[string]call.Labels{"untrusted": call.Untrusted, "private": call.Private}[name]
	}
	return labels
}

// readLabels says what the result of c is. It follows readDestinations.
func (r *reader) readLabels(c *call.Call, rule *configs.Rule) {
	isURL := func(d call.Destination) bool { return d.Kind == call.ToHost && d.URL != "" }
	fetches := (r.named || c.Effect() == call.Read) && slices.ContainsFunc(r.Destinations, isURL)
	guessed := c.Tool.Profile == nil
	r.Browser = r.browser
	switch {
	case rule != nil && rule.Returns != nil:
		r.Returns = labelsOf(rule.Returns)
	case r.Opaque && r.decided:
		r.Returns = r.printed
	case fetches && guessed && !call.AnyAmong(r.words, ownWords+mailWords+"issue ticket "):
		r.Returns = call.Untrusted
	case fetches:
		r.Returns = r.returns | call.Untrusted
	case c.Kind == call.KindPrompt:
	case r.onDisk && r.onFiles && guessed && !r.browser && r.returns != 0 && !call.AnyAmong(r.words, sharedWords+webWords):
		r.Returns = call.Private | r.printed
	case c.Kind == call.KindResource && len(r.Files) > 0:
		r.Returns = call.Private
	case c.Kind == call.KindResource:
		r.Returns = r.resourceLabels(c.Target)
	default:
		r.Returns = r.returns
		if r.runsCode {
			r.Returns |= r.printed
		}
	}
}

func (r *reader) resourceLabels(uri string) call.Labels {
	if profile := r.server.config.ProfileOf(r.server.config.Server(r.server.name)); profile != nil && profile.Returns != nil {
		return labelsOf(profile.Returns)
	}
	return r.server.guessLabels("", call.Words(uri), nil)
}
