package setup

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/vault"
)

// ValidSecretName reports whether ${secret:name} can refer to name. The vault's
// other entries, such as OAuth tokens, have a colon in theirs.
func ValidSecretName(name string) bool {
	return name != "" && !configs.Match("*[!A-Za-z0-9_.-]*", name)
}

// writtenSecrets returns the credentials in a text that are no part of a variable.
func writtenSecrets(key, text string) []string {
	literal := regexp.MustCompile(`\$\{[^}]*\}+`).ReplaceAllString(text, "\x00")
	return slices.DeleteFunc(configs.SecretsIn(key, text), func(secret string) bool { return !strings.Contains(literal, secret) })
}

// credentialsOf returns the credentials that are written out in these servers, by the
// names that they would have in the vault.
func credentialsOf(offers []*offer) map[string]string {
	found := map[string]string{}
	for _, o := range offers {
		o.server.Map(func(key, text string) string {
			for _, secret := range writtenSecrets(key, text) {
				known := slices.Contains(slices.Collect(maps.Values(found)), secret)
				if !known {
					found[freeName(o.server.Name, key, secret, found)] = secret
				}
			}
			return text
		})
	}
	return found
}

// freeName returns a name for secret that overwrites no other.
func freeName(server, key, secret string, taken map[string]string) string {
	words := func(text string) []string {
		return strings.FieldsFunc(strings.ToUpper(text), func(char rune) bool { return !configs.Match("[A-Z0-9]", string(char)) })
	}
	base := strings.Join(slices.Compact(append(words(server), words(cmp.Or(key, "token"))...)), "_")
	for n, name := 2, base; ; n, name = n+1, fmt.Sprint(base, "_", n) {
		if held, err := vault.Get(name); name != "" && taken[name] == "" && (held == secret || err != nil) {
			return name
		}
	}
}

// moveCredentials puts references in place of these servers' credentials, which go to
// the vault when the draft is saved.
func (d *draft) moveCredentials(offers []*offer) {
	cfg, err := d.config()
	if err != nil {
		return
	}
	d.secrets = credentialsOf(offers)
	var pairs []string
	longestFirst := func(a, b string) int { return len(d.secrets[b]) - len(d.secrets[a]) }
	for _, name := range slices.SortedFunc(maps.Keys(d.secrets), longestFirst) {
		pairs = append(pairs, d.secrets[name], "${secret:"+name+"}")
	}
	references := strings.NewReplacer(pairs...)
	for i, was := range cfg.Servers {
		if slices.ContainsFunc(offers, func(o *offer) bool { return o.server.Name == was.Name }) {
			now := was.Map(func(key, text string) string {
				if len(writtenSecrets(key, text)) == 0 {
					return text
				}
				return references.Replace(text)
			})
			if d.err == nil {
				d.text, d.err = configs.SetServer(d.text, i, was, now)
			}
		}
	}
}
