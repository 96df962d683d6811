package access

import (
	"regexp"
	"strings"
	"sync"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// readingFunctions are those that a script may call, and still only look at its page.
const readingFunctions = " querySelector querySelectorAll getElementById getElementsByClassName getElementsByTagName closest matches" +
	" getAttribute hasAttribute getComputedStyle getPropertyValue getBoundingClientRect checkVisibility contains getEntriesByType" +
	" from map filter find some every slice join trim split includes startsWith endsWith toLowerCase keys values entries stringify" +
	" Number String Boolean round function return if typeof "

// pageScript has the patterns for what a script calls, and for each way in
// which it could change something or call what it does not name.
var pageScript = sync.OnceValue(func() (p struct{ text, call, declaration, change *regexp.Regexp }) {
	p.text = regexp.MustCompile(`'[^'\\\n]*'|"[^"\\\n]*"`)
	p.call = regexp.MustCompile(`([\w$]+|\S)\s*\(`)
	p.declaration = regexp.MustCompile(`\b(const|let) \w+ *=|=>|[=!]==?|[<>]=`)
	p.change = regexp.MustCompile("[=`\\\\/'\"]|\\+\\+|--|\\b(new|delete|import|for|with|fetch|eval|open|Function|click|submit|remove\\w*|clear)\\b|\\[\\s*0\\s*[-+]")
	return p
})

// inspectsPage reports whether args hold nothing but a script that only reads
// the page in a browser, and perhaps the element to give it.
func inspectsPage(args []byte) bool {
	scripts := 0
	for key, value := range wire.Members(args) {
		switch {
		case call.Among(key, " function script expression ") && onlyReads(wire.Text(value)):
			scripts++
		case !call.Among(key, " element target ref args pageId "):
			return false
		}
	}
	return scripts == 1
}

func onlyReads(script string) bool {
	p := pageScript()
	script = p.text.ReplaceAllString(script, "0")
	for _, called := range p.call.FindAllStringSubmatch(script, -1) {
		groups := len(called[1]) == 1 && strings.Contains(">=(,:?!&|+-*;{[", called[1])
		if !groups && !call.Among(called[1], readingFunctions) {
			return false
		}
	}
	return script != "" && !p.change.MatchString(p.declaration.ReplaceAllString(script, " "))
}
