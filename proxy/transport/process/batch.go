package process

import (
	"errors"
	"strings"
)

// batchCommandLine is the command line on which cmd.exe runs a shim such as
// npx.cmd. Windows runs batch files in no other way, and cmd.exe has quoting
// rules of its own: inside quotes only " and % mean anything to it.
func batchCommandLine(script string, args []string) (string, error) {
	words := make([]string, 0, len(args)+1)
	for _, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") || strings.Count(word, `"`)%2 == 1 {
			return "", errors.New("a .cmd or .bat file cannot be given an argument with a line break or an unpaired quote: " +
				"pass it in env, or name the program that the file starts")
		}
		words = append(words, quoteForBatch(word))
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

const (
	plain     = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@\`
	operators = "&|<>^()"
)

// quoteForBatch writes a quote as \", which every program reads alike. To cmd.exe that
// ends the quoting until the next one, so operators in between get quotes of their own.
func quoteForBatch(word string) string {
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	quoted := []byte{'"'}
	var slashes int
	addQuote := func(quote string) { // the program halves the backslashes before one
		quoted = append(quoted, strings.Repeat(`\`, slashes)+quote...)
		slashes = 0
	}
	var inPair, inOperators bool
	for _, char := range []byte(word) {
		if isExposed := inPair && strings.IndexByte(operators, char) >= 0; isExposed != inOperators {
			addQuote(`"`)
			inOperators = isExposed
		}
		switch char {
		case '"':
			addQuote(`\"`)
			inPair = !inPair
		case '%': // an empty slice of %cd% keeps %NAME% from being a variable
			quoted = append(quoted, `%%cd:~,%`...)
		default:
			quoted = append(quoted, char)
		}
		slashes++
		if char != '\\' {
			slashes = 0
		}
	}
	addQuote(`"`)
	return string(quoted)
}
