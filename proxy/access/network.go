package access

import (
	"path"
	"slices"
	"strings"

	"spine/proxy/call"
)

// traffic is what a command plainly sends and prints.
type traffic struct {
	sent       []call.Destination
	recipients []string
	transfers  []transfer
	scripts    []operand // the files that it gives an interpreter
	unreadable bool      // it may send to some other place
	prints     call.Labels
	computes   bool // it may print what the model has put together
	runs       bool // the project's code, or a program that is not known
}

// The programs that matter to where data goes.
const (
	webClients      = " curl wget http https xh httpie lynx w3m links aria2c iwr irm invoke-webrequest invoke-restmethod "
	hostClients     = " ssh sftp ftp nc ncat netcat telnet ping dig nslookup host traceroute whois mosh "
	fileClients     = " scp rsync "
	databaseClients = " psql pg_restore mysql mariadb mongosh redis-cli "
	// publishers upload with a verb such as publish or deploy.
	publishers   = " npm pnpm yarn cargo gem poetry uv docker podman helm hf huggingface-cli vercel netlify wrangler firebase "
	mailClients  = " mail mailx sendmail mutt msmtp "
	uploaders    = " socat rclone twine s3cmd gsutil azcopy ngrok cloudflared swaks "
	interpreters = " python node deno bun ruby perl php sh bash zsh pwsh powershell osascript "
	// wrappers run the program that one of their arguments names.
	wrappers = " env xargs timeout nohup time command builtin exec nice setsid stdbuf watch find parallel busybox doas sudo npx uv uvx eval "
	// filters print only what they are given.
	filters = " cd echo printf true false sleep head tail cat grep egrep rg jq wc sort uniq cut tr sed awk tee less mkdir "
	// quoters print text as they find it.
	quoters = " cd true sleep head tail cat grep egrep rg sort uniq less ls "
)

// readTraffic adds what a command or a query exchanges with the world.
func (r *reader) readTraffic(parsed code, language syntax, decides bool) {
	if language == sql {
		r.Computes = r.Computes || decides
		return
	}
	r.printed |= parsed.prints
	r.Runs, r.Computes = r.Runs || parsed.runs && decides, r.Computes || parsed.computes
	for _, d := range parsed.sent {
		r.send(d)
	}
	for _, text := range parsed.recipients {
		r.addRecipients(text)
	}
	if parsed.unreadable || len(parsed.transfers) > maxTransfers {
		r.addServer()
	}
	for _, t := range parsed.transfers[:min(len(parsed.transfers), maxTransfers)] {
		r.addTransfer(t, slices.Concat(r.starts, r.serverFolders())[0])
	}
	for _, o := range parsed.scripts {
		r.Scripts = append(r.Scripts, enter(enter(slices.Concat(r.starts, r.serverFolders())[0], o.from), o.text))
	}
}

// maxTransfers bounds how often git is asked about one command.
const maxTransfers = 8

// reroutes reports whether a variable changes where a program connects.
func reroutes(name string) bool {
	name = call.Lower(name)
	return strings.HasSuffix(name, "_proxy") && name != "no_proxy" || strings.HasPrefix(name, "git_config") ||
		call.Among(name, " git_dir git_ssh git_ssh_command gh_repo gh_host gitlab_host curl_home wgetrc ")
}

// conclude judges what only the whole of a command shows.
func (s *script) conclude(command string) {
	for _, file := range s.scripts { // one that the command writes first is not on disk yet
		text, isWritten := s.written[path.Base(file.text)]
		s.interprets = s.interprets || isWritten && text == ""
		if text != "" {
			delete(s.written, path.Base(file.text))
			s.watchCode(text)
		}
	}
	if s.interprets {
		s.addConnections(connections(command, command)) // its strings are the code
	}
	if len(s.sent)+len(s.transfers) > 0 && s.reroutes || len(s.transfers) > 0 && s.lost {
		s.unreadable = true
	}
	if slices.ContainsFunc(s.operands, func(o operand) bool { return o.op == call.OpUse }) {
		s.prints |= call.Private
	}
}

func (s *script) watchCode(code string) { s.addConnections(Connections(code)) }

func (s *script) addConnections(hosts []call.Destination, connects bool) {
	if connects {
		s.sent, s.unreadable = append(s.sent, hosts...), s.unreadable || len(hosts) == 0
		s.prints |= call.Untrusted
	}
}

// watch notes the traffic of one simple command.
func (s *script) watch(name string, args []word) {
	name = strings.TrimRight(strings.TrimSuffix(name, ".exe"), "0123456789.")
	is := func(names string) bool { return name != "" && call.Among(name, names) }
	operands := operandsOf(args)
	s.computes = s.computes || !is(quoters+webClients+"gh glab ") || slices.ContainsFunc(args, func(w word) bool { return w.dynamic })
	if !is(filters + webClients + "sh bash zsh ") {
		s.prints |= call.Private
	}
	switch {
	case is(webClients):
		s.watchWebClient(name, args)
	case is(hostClients):
		s.watchHostClient(name, args)
	case is(fileClients):
		for _, operand := range operands {
			if host, _, remote := strings.Cut(operand.text, ":"); strings.Contains(operand.text, "://") {
				s.reach(operand, false)
			} else if remote && !hasDrive(operand.text) && !strings.Contains(host, "/") || operand.dynamic && operand.text[0] == '$' {
				s.reach(word{text: host, dynamic: operand.dynamic}, false)
			}
		}
	case is(mailClients):
		for _, arg := range args {
			if strings.Contains(arg.text, "@") {
				s.recipients = append(s.recipients, arg.text)
			}
		}
		s.unreadable = s.unreadable || len(s.recipients) == 0 || hasOption(args, "-t") || mayHideOption(args)
	case is(databaseClients):
		s.watchDatabaseClient(name, args)
	case is(" git "):
		s.watchGit(args)
	case is(" gh glab "):
		s.watchForgeClient(name, args)
	case name == "openssl" && hasOption(args, "-connect"):
		s.watchHostClient(name, args[slices.IndexFunc(args, func(w word) bool { return w.text == "-connect" })+1:])
	case is(" twine ") && len(args) > 0 && args[0].text == "check", publishes(name, operands) && slices.ContainsFunc(args, isDryRun):
	case is(uploaders), publishes(name, operands):
		s.unreadable = true
	case is(" open xdg-open start pip pipx npm pnpm yarn go cargo brew "):
		s.reachURLs(args, true)
	case is(wrappers):
		s.watchWrapped(args)
	case is(interpreters):
		s.watchInterpreter(name, args, operands)
	case programOf(name, args, operands) == program{}, onlyReports(name, args):
		s.reachURLs(args, false)
	}
}

func isDryRun(w word) bool { return call.Among(w.text, " --dry-run --dryrun ") }

func publishes(name string, operands []word) bool {
	has := func(verbs string) bool {
		return slices.ContainsFunc(operands[:min(len(operands), 3)], func(w word) bool { return call.Among(w.text, verbs) })
	}
	return call.Among(name, publishers) && has(" publish push upload deploy ") ||
		call.Among(name, " aws gcloud az ") && has(" cp mv sync upload put-object publish send-email send-message ") ||
		name == "openssl" && has(" s_client ")
}

func (s *script) watchWrapped(args []word) {
	for i, arg := range args {
		variable, _, assigns := strings.Cut(arg.text, "=")
		s.reroutes = s.reroutes || assigns && reroutes(variable)
		name := strings.TrimRight(call.Lower(path.Base(arg.text)), "0123456789.")
		switch {
		case call.Among(name, " apt apt-get apk dnf yum pacman brew which man "): // what follows names programs, and runs none
			return
		case name != "" && call.Among(name, webClients+hostClients+fileClients+mailClients+databaseClients+uploaders+publishers+interpreters+"git gh glab ") && (i == 0 || !call.Among(args[i-1].text, " -name -iname -path -v ")):
			s.nested(func() { s.watch(name, args[i+1:]) })
			if call.Among(name, " sh bash zsh ") && len(args) > i+2 {
				s.nested(func() { s.parse(args[i+2].text) })
			}
			return
		case strings.Contains(arg.text, " ") && s.depth < maxDepth && codePatterns().network.MatchString(arg.text):
			s.nested(func() { s.parse(arg.text) })
		}
	}
	s.reachURLs(args, false)
}

func (s *script) watchInterpreter(name string, args, operands []word) {
	inline := hasOption(args[:min(len(args), 2)], "-c -e -p -r --eval --print") || len(operands) > 0 && operands[0].text == "eval"
	switch {
	case inline && call.Among(name, " sh bash zsh ") && len(args) == 2 && !args[1].dynamic: // it is parsed
	case name == "perl" && len(operands) > 0 && codePatterns().substitution.MatchString(operands[0].text) && !hasOption(args[min(len(args), 3):], "-e"):
	case inline:
		for _, operand := range operands {
			s.watchCode(operand.text)
		}
	case len(args) == 2 && args[0].text == "-n" && call.Among(name, " sh bash zsh "): // it only checks the syntax
	case (len(operands) == 0 || args[0].text == "-") && s.input != "":
		s.watchCode(s.input)
	case len(operands) == 0 || args[0].text == "-": // the code comes down a pipe
		s.interprets = s.interprets || !hasOption(args, "-V -v --version")
	default:
		if operands[0].text == "run" && len(operands) > 1 {
			operands = operands[1:]
		}
		s.watchScript(operands[0])
		s.reachURLs(args, false)
	}
}

func (s *script) watchScript(file word) {
	s.scripts = append(s.scripts, operand{text: file.windows, from: path.Join(s.folder...)})
}

// reach adds the host of a URL. An expansion may stand only after it, or for a port of this machine.
func (s *script) reach(url word, fetch bool) {
	url.text = codePatterns().variablePort.ReplaceAllString(url.text, "$1$3")
	d, ok := call.ParseURL(url.text)
	rest := url.text
	if scheme, after, found := strings.Cut(rest, "://"); found && !strings.ContainsAny(scheme, "$`/") {
		rest = after
	}
	authority := rest[:strings.IndexAny(rest+"/", "/?#")]
	if !ok || strings.ContainsAny(authority, "$`{") {
		s.unreadable = true
		return
	}
	d.Fetch = fetch
	if url.dynamic {
		d.Fetch, d.URL = false, ""
	}
	s.sent = append(s.sent, d)
}

// reachURLs adds the arguments that are URLs.
func (s *script) reachURLs(args []word, fetch bool) {
	for _, arg := range args {
		if _, value, found := strings.Cut(arg.text, "="); found && isFlag(arg) {
			arg.text = value
		}
		if arg.text = strings.TrimPrefix(arg.text, "git+"); isWebURL(arg.text) {
			s.reach(arg, fetch)
		}
	}
}

// watchDevice notes bash's /dev/tcp/HOST/PORT.
func (s *script) watchDevice(file word) {
	if names := strings.Split(path.Clean(file.text), "/"); len(names) > 3 && call.Among(names[2], " tcp udp ") {
		s.reach(word{text: strings.Join(names[3:], ":")}, false)
	}
}
