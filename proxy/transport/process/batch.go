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
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", errors.New("a .cmd or .bat file cannot be given an argument with a line break")
		}
		words = append(words, quoteForBatch(word))
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}

const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@\`

// escapedQuote says how to write the quotes of word. cmd.exe stays inside its own
// quotes at "", but some programs, such as those in Go, leave theirs. Every program
// reads \", which is safe where each pair encloses nothing that cmd.exe acts on.
func escapedQuote(word string) string {
	parts := strings.Split(word, `"`)
	for i := 1; i < len(parts); i += 2 {
		if i == len(parts)-1 || strings.Trim(parts[i], plain+" ") != "" {
			return `""`
		}
	}
	return `\"`
}

func quoteForBatch(word string) string {
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	var quoted strings.Builder
	quoted.WriteByte('"')
	slashes, quote := 0, escapedQuote(word)
	for _, char := range word {
		switch char {
		case '"': // the final program halves the backslashes before a quote
			quoted.WriteString(strings.Repeat(`\`, slashes) + quote)
		case '%': // an empty slice of %cd% keeps %NAME% from being a variable
			quoted.WriteString(`%%cd:~,%`)
		default:
			quoted.WriteRune(char)
		}
		slashes++
		if char != '\\' {
			slashes = 0
		}
	}
	return quoted.String() + strings.Repeat(`\`, slashes) + `"`
}
