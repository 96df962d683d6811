package setup

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"spine/configs"
)

// dialect is how a client writes a variable in a server's entry.
type dialect int

const (
	noVariables dialect = iota
	braces              // ${NAME} and ${NAME:-default}
	dollar              // those, and $NAME
	envPrefix           // ${env:NAME}, among others that only the editor knows
)

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}?|\$[A-Za-z_]\w*`) })

// translate rewrites text so that spine expands it as the client would, and
// returns the environment variables that it needs.
func (d dialect) translate(text string) (translated string, variables []string, err error) {
	if d == noVariables {
		return configs.Escape(text), nil, nil
	}
	translated = reference().ReplaceAllStringFunc(text, func(found string) string {
		inside, braced := strings.CutPrefix(found, "${")
		switch {
		case !braced && d != dollar, braced && !strings.HasSuffix(found, "}"):
			return configs.Escape(found)
		case !braced && found != strings.ToUpper(found) && os.Getenv(found[1:]) == "":
			return found // as in a password: the client leaves what is no variable
		case d == envPrefix && found == "${userHome}":
			return configs.Escape(configs.Resolve("", "~"))
		case d == envPrefix && (found == "${pathSeparator}" || found == "${/}"):
			return string(os.PathSeparator)
		}
		inside, prefixed := strings.CutPrefix(strings.Trim(inside, "$}"), "env:")
		name, _, _ := strings.Cut(inside, ":-")
		if prefixed != (d == envPrefix) || strings.Contains(name, ":") {
			err = fmt.Errorf("only the client can fill in %s", found)
		}
		variables = append(variables, name)
		if prefixed {
			inside += ":-" // the editors read an unset variable as empty
		}
		return "${" + inside + "}"
	})
	return translated, variables, err
}

// pass returns the value that makes the client hand a variable to a server, or
// nothing where it hands over its whole environment.
func (d dialect) pass(name string) string {
	switch d {
	case dollar:
		return "${" + name + "}"
	case envPrefix:
		return "${env:" + name + "}"
	}
	return ""
}
