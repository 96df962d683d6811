package setup

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"spine/configs"
)

// dialect is how a client writes a variable in a server's entry.
type dialect int

const (
	noVariables dialect = iota
	braces              // ${NAME} and ${NAME:-default}
	dollar              // those, $NAME, and on Windows %NAME%
	envPrefix           // ${env:NAME}, among others that only the editor knows
	bareBraces          // {env:NAME} and {file:PATH}
)

// translator rewrites the texts of one entry so that spine expands them as the
// client would.
type translator struct {
	dialect
	ownEnv    map[string]string // of the entry
	workspace string            // what stands for its project's folder, if it has one

	variables []string // of the client's environment, which must reach spine
	err       error
}

func (t *translator) translate(text string) string {
	pattern := `\$\{[^}]*\}?|\$[A-Za-z_]\w*`
	switch {
	case t.dialect == noVariables:
		return configs.Escape(text)
	case t.dialect == bareBraces:
		pattern = `\$\{|\{(env|file):[^}]*\}`
	case t.dialect == dollar && runtime.GOOS == "windows":
		pattern += `|%[A-Za-z_]\w*%`
	}
	return regexp.MustCompile(pattern).ReplaceAllStringFunc(text, t.reference)
}

func (t *translator) reference(found string) string {
	bare, editor := !strings.Contains(found, "{"), t.dialect == envPrefix
	inside, prefixed := strings.CutPrefix(strings.Trim(found, "${}%"), "env:")
	name, fallback, hasFallback := strings.Cut(inside, ":-")
	switch {
	case bare && t.dialect != dollar, !bare && !strings.HasSuffix(found, "}"):
		return configs.Escape(found)
	case bare && found != strings.ToUpper(found) && os.Getenv(name) == "":
		return found // as in a password: the client leaves what is no variable
	case editor && found == "${userHome}":
		return configs.Escape(configs.Resolve("", "~"))
	case editor && (found == "${pathSeparator}" || found == "${/}"):
		return string(os.PathSeparator)
	case editor && found == "${workspaceFolder}" && t.workspace != "":
		return t.workspace
	case prefixed != (editor || t.dialect == bareBraces) || strings.Contains(name, ":"):
		t.err = cmp.Or(t.err, fmt.Errorf("only the client can fill in %s", found))
	}
	t.variables = append(t.variables, name)
	_, inOwnEnv := t.ownEnv[name]
	_, set := os.LookupEnv(name)
	switch {
	case hasFallback:
	case prefixed:
		hasFallback = true // the editors read an unset variable as empty
	case name != "CLAUDE_PROJECT_DIR" && (!set || inOwnEnv && t.ownEnv[name] != found):
		// The client passes an unset one on as written, and some servers fill it in themselves.
		fallback, hasFallback = configs.Escape(found), true
	}
	name = variable(name)
	if hasFallback {
		name += ":-" + fallback
	}
	return "${" + name + "}"
}

// variable returns how the config names a variable of the environment.
func variable(name string) string {
	if name == "PROJECT" {
		return "env:" + name
	}
	return name
}

// pass returns the value that makes the client hand a variable to a server, or
// nothing where it has another way, or hands over its whole environment.
func (d dialect) pass(name string) string {
	switch d {
	case dollar:
		return "${" + name + "}"
	case envPrefix:
		return "${env:" + name + "}"
	}
	return ""
}
