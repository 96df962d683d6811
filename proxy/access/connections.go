package access

import (
	"regexp"
	"strings"
	"sync"

	"spine/proxy/call"
)

// codePatterns read a program in any of the usual scripting languages.
var codePatterns = sync.OnceValue(func() (p struct {
	network, module, literal, indirect, substitution, variablePort, hostSetting *regexp.Regexp
}) {
	const libraries = `(requests|httpx|aiohttp|urllib3|socket)`
	p.network = regexp.MustCompile(`(?i)\b(urllib\.request|urlopen|urlretrieve|http\.client|smtplib|ftplib|` +
		`(` + libraries + ` as|from (` + libraries + `|urllib) import)\b|` +
		libraries + `\.(api\.)?(get|post|put|patch|delete|head|options|request|stream|\w*session|\w*client|\w*manager|socket|tcp|create_connection|gethostbyname\w*|getaddrinfo)([^.\w]|$)|` +
		`fetch\s*\(|axios|XMLHttpRequest|(Web|TCP|UDP)Socket|IO::Socket|Net::|LWP|curl\b|wget\b|WebClient|fsockopen)`)
	p.module = regexp.MustCompile(`(?m)require\(\W*(node:)?(https?|net|dns|dgram|axios)\W|^import .*["'](node:)?(https?|net|dns|dgram|axios)["']|` +
		`open-uri|net/http|file_get_contents\(\W*http`)
	p.literal = regexp.MustCompile(`(\bf)?((?s:""".*?"""|'{3}.*?'{3})|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*')|\x60[^\x60]*\x60|(?m:^[ \t]*(//|# ).*)`)
	p.indirect = regexp.MustCompile(`(?i)exec|eval|subprocess|system|popen|spawn|import_module|__import__|getattr|sh -\w*c|do shell|\$\(|#\{`)
	p.substitution = regexp.MustCompile(`^s/(\\.|[^/\\@{])*/(\\.|[^/\\@{])*/[gimsx]*$`)
	p.variablePort = regexp.MustCompile(`^((?:https?://)?(?:localhost|127\.0\.0\.1)):\$(\w+|\{\w+(?::-\d+)?\})(/|$)`)
	p.hostSetting = regexp.MustCompile(`(?:^| )host(?:addr)? ?= ?'?([^ ']+)`)
	return p
})

// Connections reports whether a piece of code plainly uses the network, and then the hosts that it names.
// Code in a comment or a string, as in a script that edits a source file, does not count.
func Connections(code string) (hosts []call.Destination, connects bool) {
	return connections(code, withoutText(code))
}

// withoutText takes the comments and strings out of code, unless something could run them.
func withoutText(code string) string {
	if codePatterns().indirect.MatchString(code) {
		return code
	}
	return codePatterns().literal.ReplaceAllStringFunc(code, func(literal string) string {
		// Python and JavaScript run what is in braces, and a shell what is in backquotes.
		mayRun := strings.Contains(literal, "${") || strings.Contains(literal, "curl") || strings.Contains(literal, "wget")
		if literal[0] == 'f' || literal[0] == '`' && mayRun {
			return literal
		}
		return ""
	})
}

// connections is Connections, where running is the part of code that runs.
func connections(code, running string) (hosts []call.Destination, connects bool) {
	if p := codePatterns(); !p.network.MatchString(running) && !p.module.MatchString(code) {
		return nil, false
	}
	for _, url := range patterns().url.FindAllString(code, maxDestinations+2) {
		if d, ok := call.ParseURL(url); ok {
			hosts = append(hosts, d)
		}
	}
	return hosts, true
}
