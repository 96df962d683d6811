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
	for _, f := range r.files {
		secrets = append(secrets, secretsUnder("", f.document)...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if !strings.Contains(secret, "${") {
			escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
			pairs = append(pairs, secret, "[hidden]", escaped, "[hidden]")
		}
	}
	hide := strings.NewReplacer(pairs...)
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

// secretsUnder finds the credentials in a part of a client's file.
func secretsUnder(name string, node any) (found []string) {
	switch node := node.(type) {
	case string:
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
