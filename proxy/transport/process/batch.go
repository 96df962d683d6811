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

func quoteForBatch(word string) string {
	const plain = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@\`
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	var quoted strings.Builder
	quoted.WriteByte('"')
	slashes := 0
	for _, char := range word {
		switch char {
		case '"': // the final program halves the backslashes before a quote
			quoted.WriteString(strings.Repeat(`\`, slashes) + `""`)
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
