package setup

import (
	"bytes"
	"slices"
	"strings"

	"spine/configs"
)

// show prints the diffs, with credentials hidden.
func (r *run) show(d *draft, rewrites []rewrite) {
	var secrets []string
	for _, text := range [][]byte{r.previous, d.text} {
		if cfg, err := configs.Parse(r.Path, text); err == nil {
			secrets = append(secrets, cfg.Credentials()...)
		}
	}
	for _, change := range rewrites {
		client, _ := clientNamed(change.Client)
		document, _ := client.format.decode(configs.Text(change.data))
		secrets = append(secrets, secretsUnder("", document)...)
	}
	for _, o := range r.offers { // of a file that is left as it is
		if o.source != nil {
			secrets = append(secrets, secretsUnder("", o.source.fields)...)
		}
	}
	hide := hider(secrets)
	diff := func(path string, before, after []byte) {
		before = configs.Text(before)
		if !bytes.Equal(before, after) {
			r.UI.Diff(path, hide.Replace(string(before)), hide.Replace(string(after)))
		}
	}
	diff(r.Path, r.previous, d.text)
	for _, change := range rewrites {
		diff(change.Path, change.data, change.text)
	}
}

// hideSecrets returns text without the credentials of a part of a client's file.
func hideSecrets(node any, text string) string { return hider(secretsUnder("", node)).Replace(text) }

func hider(secrets []string) *strings.Replacer {
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if !strings.Contains(secret, "${") {
			escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
			pairs = append(pairs, secret, "[hidden]", escaped, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// secretsUnder finds the credentials in a part of a client's file.
func secretsUnder(name string, node any) (found []string) {
	switch node := node.(type) {
	case string:
		if name == configs.PrivateVariables { // names, not values
			return nil
		}
		if strings.Contains(node, "${") {
			return writtenSecrets(name, node)
		}
		return configs.SecretsIn(name, node)
	case map[string]any:
		for key, child := range node {
			found = append(found, secretsUnder(key, child)...)
		}
	case []any:
		flag := ""
		for _, child := range node {
			found = append(found, secretsUnder(flag, child)...)
			flag, _ = child.(string)
			if !strings.HasPrefix(flag, "-") {
				flag = ""
			}
		}
	}
	return found
}
