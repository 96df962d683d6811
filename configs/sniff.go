package configs

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// SecretsIn returns the parts of a value that are credentials, judging by their
// form and by the name of the variable, header or flag that the value is for.
func SecretsIn(name, value string) []string {
	return slices.DeleteFunc(secretsIn(name, strings.TrimSpace(value)), tooPlain)
}

func secretsIn(name, value string) (found []string) {
	var object map[string]any
	if strings.HasPrefix(value, "{") && json.Unmarshal([]byte(value), &object) == nil {
		for name, item := range object {
			text, ok := item.(string)
			if !ok {
				nested, _ := json.Marshal(item)
				text = string(nested)
			}
			found = append(found, secretsIn(name, text)...)
		}
		return found
	}
	label, rest := cutLabel(value)
	switch scheme, token, _ := strings.Cut(value, " "); {
	case label == "" && strings.Contains(value, "://") && !strings.Contains(value, " "):
		return secretsInURL(name, value)
	case matchesOneOf("bearer basic token", strings.ToLower(scheme)):
		return []string{strings.TrimSpace(token)}
	case secretName(name) && !isPath(value) && !strings.HasPrefix(value, "--"):
		return []string{value}
	case label != "": // --token=x, NAME=x, Header: x, or a=x;b=y
		if first, others, ok := strings.Cut(rest, ";"); ok {
			return append(secretsIn(label, first), secretsIn("", strings.TrimSpace(others))...)
		}
		return secretsIn(label, rest)
	case random(value) && !slices.Contains(words(name), "id"):
		return []string{value}
	}
	return nil
}

// cutLabel splits "name=value" and "name: value".
func cutLabel(text string) (label, value string) {
	at := strings.IndexAny(text, "=:")
	if at < 0 || strings.ContainsAny(text[:at], `/\`) {
		return "", text
	}
	if text[at] == ':' && strings.Contains(text[at:], "://") && text[at+1] != ' ' { // a URL's scheme is no label
		return "", text
	}
	value = strings.TrimSpace(text[at+1:])
	if strings.Trim(value, "=") == "" { // base64 padding
		return "", text
	}
	return text[:at], value
}

func secretsInURL(name, address string) (found []string) {
	_, rest, _ := strings.Cut(address, "://")
	rest, query, _ := strings.Cut(rest, "?")
	host, path, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		user, password, _ := strings.Cut(host[:at], ":")
		if password != user {
			found = append(found, password)
		}
		if password == "" && len(user) >= 20 { // a token in the user's place
			found = append(found, user)
		}
	}
	for segment := range strings.SplitSeq(path, "/") {
		if random(segment) {
			found = append(found, segment)
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		found = append(found, secretsIn(cutLabel(pair))...)
	}
	for _, secret := range found {
		if decoded, err := url.PathUnescape(secret); err == nil && decoded != secret {
			found = append(found, decoded)
		}
	}
	if slices.Contains(words(name), "webhook") {
		found = append(found, address)
	}
	return found
}

func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

// secretName reports whether a name announces a credential. API_KEY does, while
// KEY_FILE and AUTH_MODE say something about one, and SORT_KEY is another kind of key.
func secretName(name string) bool {
	const (
		aboutOne  = "file path dir url uri endpoint host port name id type mode method header limit region provider scope scopes user username var"
		otherKeys = "public publishable project partition sort primary"
		secrets   = "key pat pass pwd auth authorization bearer cookie sig jwt passphrase " +
			"*token *secret *api*key *accesskey *privatekey *passw*d credential*"
	)
	parts := words(name)
	if len(parts) == 0 || name == "PWD" {
		return false
	}
	last := parts[len(parts)-1]
	otherKey := last == "key" && matchesOneOf(otherKeys, parts...) && !slices.Contains(parts, "api")
	return !otherKey && !matchesOneOf(aboutOne, last) && matchesOneOf(secrets, parts...)
}

// matchesOneOf takes patterns that are separated by spaces.
func matchesOneOf(patterns string, words ...string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return Match(pattern, words...) })
}

func isPath(value string) bool {
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") ||
		Match(`?:[\/]*`, value) || strings.HasPrefix(value, "/") && (filepath.Ext(value) != "" || !mixed(value))
}

// random reports whether a value has the look of a generated token.
func random(value string) bool {
	return len(value) >= 20 && !strings.ContainsAny(value, ` /\.,:@`) && mixed(value)
}

// mixed reports whether capitals, small letters and digits alternate more than
// they do in words. Hashes and UUIDs have one case only.
func mixed(value string) bool {
	var seen, last, changes int
	for _, char := range value {
		class := 0
		switch {
		case unicode.IsUpper(char):
			class = 1
		case unicode.IsLower(char):
			class = 2
		case unicode.IsDigit(char):
			class = 4
		}
		if class != 0 && last != 0 && class != last {
			changes++
		}
		seen, last = seen|class, class
	}
	return seen == 7 && changes*5 >= len(value)*2
}

// tooPlain reports whether masking a value would hit ordinary text.
func tooPlain(value string) bool {
	const common = "password postgres secret example changeme default enabled disabled required optional"
	return len(value) < 6 || matchesOneOf(common, strings.ToLower(value))
}
