package access

import (
	"bytes"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// patterns find destinations inside other text.
var patterns = sync.OnceValue(func() (p struct{ url, image, address *regexp.Regexp }) {
	p.url = regexp.MustCompile(`(?i)\b(?:https?|wss?|s?ftp)://[^\s"'<>` + "`" + `]*[^\s"'<>.,;:!?)` + "`" + `]`)
	p.image = regexp.MustCompile(`(?i)(?:!\[[^\]]*\]\(\s*<?|<img\b[^>]*?\bsrc\s*=\s*["']?)((?:https?:)?//[^\s"'<>)]+)`)
	p.address = regexp.MustCompile(`^[^\s@<>,;:/]+@[^\s@<>,;:/]+\.[^\s@<>,;:/]+$`)
	return p
})

func isWebURL(text string) bool {
	start := call.Lower(text[:min(len(text), len("https:"))])
	return (strings.HasPrefix(start, "http:") || start == "https:") && !strings.Contains(text, "\n")
}

// readDestinations says where c sends anything. Those of its commands are there already.
func (r *reader) readDestinations(c *call.Call, rule *configs.Rule) {
	sendsTo, ruled := r.sendsTo, rule != nil && rule.SendsTo != nil
	if ruled {
		sendsTo = rule.SendsTo
	}
	writes := c.Effect() != call.Read
	switch {
	case ruled && len(sendsTo) == 0:
		r.Destinations = nil
		return
	case c.Kind == call.KindResource:
		if isWebURL(c.Target) {
			r.addURL(c.Target, true)
		}
		return
	case c.Kind != call.KindTool || r.local && sendsTo == nil && !r.gitRemote && !r.runsCode && !r.requests:
		return
	case !writes && sendsTo == nil && !r.mayFetch && !mayHoldURL(c.Args):
		return
	}
	r.ruled = sendsTo != nil
	fields := r.fields(nil, c.Args, field{}, maxEncodings)
	switch {
	case sendsTo != nil:
		r.readNamed(fields, sendsTo, writes || ruled)
	case r.gitRemote:
		r.readGitTool(fields)
	default:
		r.readURLs(fields, writes)
		r.readRepositories(fields, writes && !r.keeps)
		if writes {
			r.readWrite(fields)
		}
	}
	if writes && !r.local && !r.keeps {
		r.readImages(fields)
	}
}

// mayHoldURL looks at raw arguments, and errs towards yes.
func mayHoldURL(args []byte) bool {
	return bytes.Contains(args, []byte(":/")) || bytes.Contains(args, []byte(`:\`)) || wire.EscapesASCII(args)
}

// maxDestinations bounds those of one call. Any more cannot be read.
const maxDestinations = 256

func (r *reader) send(d call.Destination) {
	if len(r.Destinations) > maxDestinations {
		d = call.ServerDestination(r.server.name)
	}
	if !slices.Contains(r.Destinations, d) {
		r.Destinations = append(r.Destinations, d)
	}
}

// addServer notes that the call may send to a place that cannot be read.
func (r *reader) addServer() { r.send(call.ServerDestination(r.server.name)) }

// claim notes that a field says where the call goes. One that the tool does not
// declare may be there only for show, so it adds a destination and replaces none.
func (r *reader) claim(f field) { r.named = r.named || r.declared == nil || r.declared[f.top] }

func (r *reader) addURL(text string, fetch bool) {
	if r.downloads {
		text = withoutFragment(text)
	}
	scheme, rest, _ := strings.Cut(call.Lower(text), ":")
	d, ok := call.ParseURL(text)
	switch {
	case scheme == "mailto":
		r.addRecipients(rest)
	case call.Among(scheme, " about chrome ") || scheme == "file" && strings.HasPrefix(rest, "///") || scheme == "data" && !r.browser:
	case !ok || call.Among(scheme, " javascript data blob view-source ") || call.Among(scheme, " http https ") && !strings.HasPrefix(rest, "//"):
		r.addServer()
	default:
		d.Fetch = fetch
		r.send(d)
	}
}

// carries reports whether a request sends more than its URL.
func (r *reader) carries(fields []field) bool {
	return slices.ContainsFunc(fields, func(f field) bool {
		switch f.part {
		case method:
			return !call.Among(call.Lower(f.text), " get head ")
		case setting, location:
			return false
		}
		ranks := f.top == "query" && f.key == f.top && call.AnyAmong(r.words, " extract scrape crawl search map ")
		saves := f.kind == isPath && (f.destination || call.AnyAmong(r.words, " download save screenshot "))
		counts := f.number && !call.AnyAmong(call.Words(f.top), " body data json form params query headers payload ")
		return !ranks && !saves && !counts && !isWebURL(f.text) || isWebURL(f.text) && f.kind == prose
	})
}

// recordWords name what a database or a list of customers keeps.
const recordWords = " contact contacts lead leads customer objects record records row rows "

// isRecordValue reports whether a field is only stored in a record, or compared with one.
// A service may fetch what stands under a bare "url", as for an attachment.
func (r *reader) isRecordValue(f field) bool {
	isNested := f.key != f.top && !r.requests
	return isNested && (r.database || call.Among(f.top, " filter filters where ") || call.AnyAmong(r.words, recordWords) && f.key != "url")
}

// isOwnProvider reports whether a field only tells a service's tool which of the
// service's own pages is meant. The server's name and the tool's definition must both name the domain.
func (r *reader) isOwnProvider(f field) bool {
	if f.part != location || r.requests {
		return false
	}
	d, _ := call.ParseURL(f.text)
	labels := strings.Split(d.Name, ".")
	domain := labels[max(0, len(labels)-2):]
	return len(domain) == 2 && slices.Contains(call.Words(r.server.name), domain[0]) && bytes.Contains(r.definition, []byte("."+strings.Join(domain, ".")))
}

func (r *reader) readURLs(fields []field, writes bool) {
	isTarget := !writes || r.requests
	fetch := !isTarget || !r.carries(fields) && (!writes || !call.AnyAmong(r.words, " post put patch delete send upload submit webhook hook "))
	for _, f := range fields {
		switch {
		case f.number || r.isRecordValue(f) || r.isOwnProvider(f):
		case f.part == location && (!strings.HasPrefix(f.text, "/") || strings.HasPrefix(f.text, "//")) && strings.ContainsAny(f.text, ".:"),
			f.kind != prose && isWebURL(f.text) && !r.local && (!r.browser || f.part == location),
			f.part == hostname && strings.Contains(f.text, ".") && !call.AnyAmong(r.words, " search list "):
			if !isWebURL(f.text) && strings.Contains(f.text, "://") && !r.requests { // a name of the server's own, such as memo://notes
				continue
			}
			r.addURL(f.text, fetch)
			if isTarget && f.part != payload {
				r.claim(f)
			}
		}
	}
}

// withoutFragment is the part of a URL that leaves a program which runs no page's scripts.
func withoutFragment(url string) string {
	page, _, _ := strings.Cut(url, "#")
	return page
}

// readImages adds the pictures in a message, which are fetched when someone looks at it.
func (r *reader) readImages(fields []field) {
	for _, f := range fields {
		if r.writesFile || !strings.Contains(f.text, "//") || !mayHoldImage([]byte(f.text)) {
			continue
		}
		for _, match := range patterns().image.FindAllStringSubmatch(f.text, maxDestinations+2) {
			r.addURL(match[1], true)
		}
	}
}

// readWrite adds what else a call that is not read-only sends to.
func (r *reader) readWrite(fields []field) {
	for _, f := range fields {
		if f.part == executed && (r.runsCode || r.browser) {
			r.readProgram(f.text)
		}
		if r.runsCode && call.Among(f.key, " input chars ") { // typed into a process, which may be a shell
			r.readTraffic(parseShell(f.text), shell, false)
		}
	}
	switch {
	case r.browser:
		r.readBrowser(fields)
		return
	case r.local || r.tidies:
		return
	}
	for _, f := range fields {
		r.readRecipient(f)
	}
	staysHere := r.onDisk && r.onFiles || r.runsCode || r.keeps
	if !r.named && !r.invites && !staysHere && (len(fields) > 0 || r.hasVerb) {
		d := call.ServerDestination(r.server.name)
		d.Unsure = !r.sends && !r.messages && !r.server.isService
		r.send(d)
	}
	r.Runs = r.Runs || r.runsCode
}

func (r *reader) readRecipient(f field) {
	isAddress := f.kind != prose && f.part != sender && len(f.text) < 1024 && strings.Contains(f.text, "@") && patterns().address.MatchString(f.text)
	switch {
	case f.part == copied:
		r.addRecipients(f.text)
	case f.part == recipient && (r.messages || r.sends || strings.Contains(f.text, "@") && !call.AnyAmong(r.words, " relations ")):
		r.addRecipients(f.text)
		r.claim(f)
	case f.part == channel && (r.messages || r.sends):
		r.addPlace(f.text)
		r.claim(f)
	case isAddress && !r.keeps && !call.AnyAmong(r.words, recordWords):
		r.addRecipients(f.text)
		if !call.AnyAmong(call.Words(f.top), " cc bcc reply ") && r.sends && !call.AnyAmong(r.words, " reply ") {
			r.claim(f)
		}
	}
}

// addRecipients reads a list of addresses, or one name of another kind.
func (r *reader) addRecipients(text string) {
	if strings.LastIndex(text, "@") < 1 {
		r.addPlace(text)
		return
	}
	addresses, err := mail.ParseAddressList(strings.Trim(strings.ReplaceAll(text, ";", ","), ", "))
	// A server may take an address in a name or a comment for the real one.
	if err != nil || strings.Count(text, "@") != len(addresses) {
		for piece := range strings.FieldsFuncSeq(text, func(char rune) bool { return strings.ContainsRune(" \t\r\n,;:<>()\"", char) }) {
			if strings.Contains(piece, "@") {
				r.send(call.Destination{Kind: call.ToAddress, Name: call.Lower(piece)})
			}
		}
		return
	}
	for _, address := range addresses {
		r.send(call.Destination{Kind: call.ToAddress, Name: call.Lower(address.Address)})
	}
}

func (r *reader) addPlace(text string) {
	for name := range strings.SplitSeq(text, ",") {
		r.send(call.Destination{Kind: call.ToChannel, Name: call.Lower(r.server.name + "/" + strings.TrimLeft(strings.TrimSpace(name), "#@"))})
	}
}

// readNamed reads the arguments that a rule or a profile names as destinations.
func (r *reader) readNamed(fields []field, sendsTo []string, strict bool) {
	isNamed := func(f field) bool {
		return slices.ContainsFunc(sendsTo, func(name string) bool { return strings.EqualFold(name, f.top) || strings.EqualFold(name, f.key) })
	}
	others := slices.DeleteFunc(slices.Clone(fields), isNamed)
	fetch := r.Effect == call.Read && !r.carries(others) || r.local
	for _, f := range fields {
		urls := patterns().url.FindAllString(f.text, maxDestinations+2)
		switch {
		case !isNamed(f):
			continue
		case f.part == location || isWebURL(f.text) && !strings.Contains(f.text, " "):
			r.addURL(f.text, fetch)
		case len(urls) > 0:
			for _, url := range urls {
				r.addURL(url, fetch)
			}
		case r.local && r.sendsTo != nil:
		case f.part == hostname:
			r.addURL(f.text, false)
		case f.part == owner || f.part == repository:
			r.readRepositories(fields, true)
		default:
			r.addRecipients(f.text)
		}
		r.named = true
	}
	if !r.named && strict && r.Effect != call.Read && !r.local {
		r.addServer()
	}
}

// readProgram adds where a piece of code plainly connects.
func (r *reader) readProgram(code string) {
	r.Computes, r.Runs = true, true
	hosts, connects := Connections(code)
	for _, host := range hosts {
		r.send(host)
	}
	if r.browser || connects && len(hosts) == 0 { // a page has too many ways out to tell
		r.addServer()
	}
	if connects {
		r.printed |= call.Untrusted
	}
}

// readBrowser adds the page to a call that gives it text or a file. A page can
// send either at once, so nothing waits for a form to be submitted.
func (r *reader) readBrowser(fields []field) {
	isCharacter := func(f field) bool {
		return f.key == "key" && len([]rune(f.text[strings.LastIndexByte(f.text[:len(f.text)-1], '+')+1:])) == 1
	}
	switch {
	case r.named || r.Computes:
	case call.AnyAmong(r.words, " key ") && !slices.ContainsFunc(fields, isCharacter):
	case call.AnyAmong(r.words, pointerWords) && !call.AnyAmong(r.words, " type fill upload "):
	case slices.ContainsFunc(fields, func(f field) bool { return !f.number }):
		r.send(call.Destination{Kind: call.ToPage})
	}
}
