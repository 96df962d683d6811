package configs

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"spine/configs/project"
	"spine/configs/vault"
)

// Expand replaces ${VAR}, ${VAR:-default} and ${secret:NAME} in text, and $${
// with ${. What it puts in is not expanded again. The error names what is unset.
func Expand(text string) (string, error) { return substitute(text, lookup) }

// PrivateVariables names a variable that lists others, separated by spaces. Only
// the servers whose env asks for one of those get it.
const PrivateVariables = "SPINE_PRIVATE_ENV"

// IsPrivateVariable reports whether PrivateVariables lists name, in any letter case.
func IsPrivateVariable(name string) bool {
	return slices.Contains(strings.Fields(strings.ToUpper(os.Getenv(PrivateVariables))), strings.ToUpper(name))
}

// Escape returns the text that expands to exactly this one.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// substitute replaces each reference with what resolve makes of its inside.
func substitute(text string, resolve func(reference string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, nil
		}
		out.WriteString(before)
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			return "", errors.New("a ${ has no closing }; write $${ for a literal ${")
		}
		value, err := resolve(after[:end])
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = after[end+1:]
	}
}

// closingBrace finds the end of a reference, whose default may hold braces.
func closingBrace(text string) int {
	const maxDepth = 16
	for i, depth := 0, 1; i < len(text) && depth <= maxDepth; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

func lookup(reference string) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if secret, ok := strings.CutPrefix(name, "secret:"); ok {
		value, err := vault.Get(secret)
		switch {
		case !errors.Is(err, vault.ErrNotFound):
			return value, err
		case hasFallback:
			return Expand(fallback)
		}
		return "", fmt.Errorf("the secret %s is not set; run 'spine secret set %[1]s'", secret)
	}
	if name == "PWD" { // only shells keep the variable true
		return os.Getwd()
	}
	value, set := os.LookupEnv(strings.TrimPrefix(name, "env:"))
	if name == projectVariable { // where In has not been applied
		value = project.Current().Checkout
		if value == "" && !hasFallback {
			return "", errors.New("${PROJECT} has no value outside a project")
		}
		set = true
	}
	switch {
	case value == "" && hasFallback:
		return Expand(fallback)
	case !set:
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}

// Expanded returns a copy of s with its variables and secrets filled in.
func (s Server) Expanded() (Server, error) {
	var problems []error
	s = s.Map(func(_, text string) string {
		value, err := Expand(text)
		problems = append(problems, err)
		return value
	})
	return s, errors.Join(problems...)
}

// Variables lists the environment variables that s cannot start without.
func (s Server) Variables() []string {
	return slices.DeleteFunc(s.required(), func(name string) bool {
		return strings.Contains(name, ":") || name == "PWD" || name == projectVariable
	})
}

// Secrets lists the secrets that s cannot start without.
func (s Server) Secrets() (names []string) {
	for _, reference := range s.required() {
		if name, ok := strings.CutPrefix(reference, "secret:"); ok {
			names = append(names, name)
		}
	}
	return names
}

// required lists the references in s that have no default, each once.
func (s Server) required() (references []string) {
	s.Map(func(_, text string) string {
		text, _ = substitute(text, func(reference string) (string, error) {
			if !strings.Contains(reference, ":-") && !slices.Contains(references, reference) {
				references = append(references, reference)
			}
			return "", nil
		})
		return text
	})
	return references
}

// Map returns a copy of s in which change has replaced each text that may hold
// variables. It is given the name that the text goes by: the variable, the
// header, or the flag before an argument.
func (s Server) Map(change func(name, text string) string) Server {
	s.Command, s.Cwd, s.URL = change("", s.Command), change("", s.Cwd), change("url", s.URL)
	s.OAuth.ClientID = change("client_id", s.OAuth.ClientID)
	s.OAuth.ClientSecret = change("client_secret", s.OAuth.ClientSecret)
	for _, text := range []*string{&s.TLSCA, &s.TLSCert, &s.TLSKey, &s.OAuth.PrivateKey, &s.OAuth.Issuer} {
		*text = change("", *text)
	}
	s.OAuth.Params = mapValues(s.OAuth.Params, change)
	s.Env, s.Headers = mapValues(s.Env, change), mapValues(s.Headers, change)
	s.Args, s.HeadersCommand = mapArgs(s.Args, change), mapArgs(s.HeadersCommand, change)
	return s
}

func mapArgs(args []string, change func(name, text string) string) []string {
	changed, flag := slices.Clone(args), ""
	for i, arg := range args {
		changed[i], flag = change(flag, arg), ""
		if strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") {
			flag = arg
		}
	}
	return changed
}

func mapValues(pairs map[string]string, change func(name, text string) string) map[string]string {
	changed := maps.Clone(pairs)
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		changed[name] = change(name, pairs[name])
	}
	return changed
}
