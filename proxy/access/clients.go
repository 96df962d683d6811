package access

import (
	"slices"
	"strings"

	"spine/proxy/call"
)

// option is one option of a program with its value, or an operand if name is empty.
type option struct {
	name  string
	value word
}

// parseOptions splits args. valued lists the options that take a value.
func parseOptions(args []word, valued string) (options []option) {
	ended := false
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg.text == "--" && !ended {
			ended = true
			continue
		}
		if ended || !isFlag(arg) || arg.text == "-" {
			options = append(options, option{value: arg})
			continue
		}
		name, attached, joined := strings.Cut(arg.text, "=")
		if !strings.HasPrefix(name, "--") && !call.Among(name, valued) { // a cluster, whose last option may have its value attached
			end := 1
			for ; end < len(arg.text)-1 && !call.Among("-"+arg.text[end:end+1], valued); end++ {
				options = append(options, option{name: "-" + arg.text[end:end+1]})
			}
			name, attached = "-"+arg.text[end:end+1], arg.text[end+1:]
		}
		arg.text = attached
		if attached == "" && !joined && call.Among(name, valued) && i+1 < len(args) {
			i++
			arg = args[i]
		}
		options = append(options, option{name, arg})
	}
	return options
}

// webOptions sorts the options of a web client. Each list has spaces around it.
type webOptions struct {
	quiet    string // these take a value that goes nowhere
	carrying string // these take one that goes to the server
	diverted string // these take one that chooses another server
}

func webOptionsOf(name string) webOptions {
	switch name {
	case "curl":
		return webOptions{
			quiet: " -o --output -m --max-time --connect-timeout --retry --retry-delay --max-redirs -w --write-out -D --dump-header -c --cookie-jar" +
				" --cacert -C --continue-at --limit-rate --output-dir -r --range --proto --max-filesize --noproxy --unix-socket ",
			carrying: " -d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string -T --upload-file -H --header" +
				" -A --user-agent -e --referer -b --cookie -u --user -X --request --url-query --oauth2-bearer --request-target --mail-from ",
			diverted: " -x --proxy --preproxy --socks4 --socks5 --socks5-hostname --resolve --connect-to -K --config --doh-url --dns-servers --mail-rcpt --expand-url ",
		}
	case "wget":
		return webOptions{
			quiet:    " -O --output-document -o --output-file -P --directory-prefix -T --timeout -t --tries -l --level -w --wait ",
			carrying: " --post-data --post-file --body-data --body-file --method --header -U --user-agent --referer --user --password ",
			diverted: " -i --input-file -e --execute --config -B --base ",
		}
	}
	return webOptions{quiet: " -o --output --timeout -OutFile ", carrying: " -a --auth -Body -Headers -InFile -Method -ContentType ", diverted: " --proxy -Proxy "}
}

func (s *script) watchWebClient(name string, args []word) {
	known := webOptionsOf(name)
	var urls []word
	fetch := true
	for _, o := range parseOptions(args, known.quiet+known.carrying+known.diverted+"--url -Uri ") {
		switch {
		case call.Among(o.name, known.diverted):
			s.unreadable = true
		case call.Among(o.name, known.carrying):
			fetch = fetch && isPlainHeader(o)
			if strings.Contains(o.value.text, "@") || call.Among(o.name, " -T --upload-file --post-file --body-file -InFile ") {
				s.prints |= call.Private
			}
		case o.name == "" && name != "curl" && name != "wget" && (len(urls) > 0 || call.Among(o.value.text, " GET POST PUT PATCH DELETE ")): // HTTPie's method and fields
			fetch = fetch && o.value.text == "GET"
		case call.Among(o.name, "  --url -Uri "):
			urls = append(urls, o.value)
		case o.value.text != "" && !call.Among(o.name, known.quiet):
			fetch = false
		}
		s.computes = s.computes || call.Among(o.name, " -w --write-out ")
	}
	for _, url := range urls {
		if strings.HasPrefix(url.text, ":") && call.Among(name, " http https xh httpie ") {
			url.text = "localhost" + url.text
		}
		if !strings.HasPrefix(url.text, "file:///") {
			url.text = withoutFragment(url.text)
			s.reach(url, fetch)
		}
	}
	s.unreadable = s.unreadable || len(urls) == 0 && !hasOption(args, "-V -h --version --help")
	s.prints |= call.Untrusted
}

// isPlainHeader reports whether an option only says how to ask.
func isPlainHeader(o option) bool {
	value := strings.ReplaceAll(call.Lower(o.value.text), " ", "")
	return call.Among(value, " get head mozilla/5.0 accept:application/json accept:text/html accept:*/* content-type:application/json accept:application/vnd.github+json ")
}

func (s *script) watchHostClient(name string, args []word) {
	valued := " -p -P -i -l -o -F -J -L -R -D -W -b -c -w -s -t -x -X -h "
	if call.Among(name, " ssh sftp mosh ") {
		valued = " -p -P -i -l -o -F -J -L -R -D -W -b -c "
	}
	var hosts []word
	for _, o := range parseOptions(args, valued) {
		switch {
		case o.name == "":
			hosts = append(hosts, o.value)
		case call.Among(o.name, " -F -J -W -R -x -h "), o.name == "-o" && strings.Contains(call.Lower(o.value.text), "proxy"), o.name == "-o" && strings.Contains(call.Lower(o.value.text), "hostname"):
			s.unreadable = true
		}
	}
	if call.Among(name, " dig nslookup host whois ") { // each name that is looked up reaches its owner
		hosts = slices.DeleteFunc(hosts, func(w word) bool { return !strings.Contains(w.text, ".") && !w.dynamic })
	} else if len(hosts) > 1 && call.Among(name, " nc ncat netcat telnet ") && strings.Trim(hosts[1].text, "0123456789") == "" {
		hosts = []word{{text: hosts[0].text + ":" + hosts[1].text, dynamic: hosts[0].dynamic}}
	} else {
		hosts = hosts[:min(len(hosts), 1)]
	}
	for _, host := range hosts {
		host.text = strings.TrimPrefix(host.text, "@")
		s.reach(host, false)
	}
}

// watchDatabaseClient adds the host that a database's client is pointed at, if that is another machine.
func (s *script) watchDatabaseClient(name string, args []word) {
	statement := map[string]string{"psql": "-c ", "mysql": "-e ", "mariadb": "-e "}[name] // in the others these take no value
	for _, o := range parseOptions(args, " -h --host -u -d --dbname --command --execute --eval "+statement) {
		host := o.value.text
		switch setting := codePatterns().hostSetting.FindStringSubmatch(host); {
		case call.Among(o.name, " -h --host "):
		case !call.Among(o.name, "  -u -d --dbname "):
			continue
		case setting != nil:
			host = setting[1]
		case !strings.Contains(host, "://"):
			continue
		}
		d, ok := call.ParseURL(host)
		if ok && strings.Contains(d.Name, ".") && !d.IsLoopback() {
			s.sent = append(s.sent, call.Destination{Kind: call.ToHost, Name: d.Name})
		}
	}
}

// isHarmlessSetting reports whether a setting of git's leaves alone where it connects.
func isHarmlessSetting(setting string) bool {
	section, _, _ := strings.Cut(call.Lower(setting), ".")
	return call.Among(section, " user color advice commit pull push init diff merge rebase ")
}

func (s *script) watchGit(args []word) {
	t := transfer{folder: slices.Clone(s.folder)}
	var operands []word
	for _, o := range parseOptions(args, " -C -c -o -b -j -m --git-dir --work-tree --repo --push-option --depth --branch --filter --origin ") {
		switch {
		case o.name == "":
			operands = append(operands, o.value)
		case o.name == "-C" && len(operands) == 0:
			t.folder = append(t.folder, o.value.windows)
		case o.name == "-c" && isHarmlessSetting(o.value.text):
		case call.Among(o.name, " -c --git-dir --repo --config-env ") && (len(operands) == 0 || o.name == "--repo"):
			s.reroutes = true
		}
	}
	if len(operands) == 0 {
		return
	}
	verb, operands := operands[0].text, operands[1:]
	switch {
	case verb == "remote" && len(operands) > 0 && call.Among(operands[0].text, " add set-url rename "),
		verb == "config" && len(operands) > 1 && !isHarmlessSetting(operands[0].text):
		s.reroutes = true
	case verb == "send-email":
		s.unreadable = true
	case verb == "submodule":
		s.reachURLs(operands, true)
	case call.Among(verb, " push fetch pull clone ls-remote "):
		t.push = verb == "push"
		if len(operands) > 0 {
			t.remote = operands[0].text
			s.unreadable = s.unreadable || operands[0].dynamic
		}
		s.transfers = append(s.transfers, t)
	}
}

// watchForgeClient reads gh and glab, whose commands are a noun and a verb.
func (s *script) watchForgeClient(name string, args []word) {
	site := map[string]string{"gh": "github.com", "glab": "gitlab.com"}[name]
	var operands, repositories []string
	var method string
	posts, mutates := false, false
	for _, o := range parseOptions(args, " -R --repo -X --method -f -F --field --raw-field --input -b --body -t --title -H --header -q --jq --json --hostname ") {
		switch {
		case o.name == "":
			operands = append(operands, o.value.text)
		case call.Among(o.name, " -R --repo "):
			repositories = append(repositories, o.value.text)
		case call.Among(o.name, " -X --method "):
			method = o.value.text
		case call.Among(o.name, " -f -F --field --raw-field --input "):
			posts = true
			mutates = mutates || o.name == "--input" || o.value.dynamic || strings.Contains(o.value.text, "mutation") || strings.Contains(o.value.text, "=@")
		case o.name == "--hostname":
			s.unreadable = true
		}
	}
	noun, verb := append(operands, "")[0], append(operands, "", "")[1]
	if noun == "api" && isWebURL(verb) {
		s.reach(word{text: verb}, !posts && call.Among(method, "  GET "))
		return
	}
	asks := method == "GET" || method == "" && !posts || verb == "graphql" && !mutates
	if noun == "api" && asks || call.Among(noun, "  search status auth help version browse ") ||
		call.Among(verb, " view list status diff checks checkout clone download watch ") {
		s.prints |= call.Untrusted
		return
	}
	for _, operand := range operands {
		if names := strings.Split(strings.TrimPrefix(operand, "/"), "/"); len(names) > 2 && names[0] == "repos" && !strings.Contains(operand, "..") {
			repositories = append(repositories, names[1]+"/"+names[2])
		} else if len(names) > 4 && isWebURL(operand) {
			repositories = append(repositories, strings.Join(names[2:5], "/"))
		}
	}
	repositories = slices.DeleteFunc(repositories, func(name string) bool { return name == "{owner}/{repo}" })
	for _, repository := range repositories {
		if first, _, _ := strings.Cut(repository, "/"); !strings.ContainsAny(first, ".:") {
			repository = site + "/" + repository
		}
		d, ok := call.ParseRepository(repository)
		s.unreadable = s.unreadable || !ok
		if ok {
			s.sent = append(s.sent, d)
		}
	}
	switch {
	case len(repositories) > 0:
	case call.Among(noun, " issue pr mr release label run workflow ") && verb != "transfer" || strings.Contains(verb, "repos/{owner}/{repo}"):
		s.transfers = append(s.transfers, transfer{folder: slices.Clone(s.folder), push: true})
	default:
		s.unreadable = true
	}
}
