package scan_test

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"spine/proxy/scan"
	"spine/proxy/wire"
)

const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

// form is a way to write a password under its name.
type form struct {
	text   string // with one %s
	escape func(string) string
}

func forms() map[string]form {
	asIs := func(password string) string { return password }
	backslashed := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	doubled := strings.NewReplacer(`'`, `''`).Replace
	return map[string]form{
		"properties":        {"user=ada\npassword=%s\nport=1\n", asIs},
		"dotenv":            {"DB_PASSWORD=%s\r\nPORT=1\r\n", asIs},
		"dotenv, quoted":    {"DB_PASSWORD=\"%s\"\n", backslashed},
		"shell":             {"export PGPASSWORD='%s'\n", strings.NewReplacer(`'`, `'\''`).Replace},
		"INI":               {"[db]\npassword = %s\n", asIs},
		"YAML":              {"db:\n  password: %s\n  port: 1\n", asIs},
		"YAML, quoted":      {"db:\n  password: '%s' # rotated\n", doubled},
		"Compose":           {"environment:\n  - MYSQL_ROOT_PASSWORD=%s\n", asIs},
		"JSON":              {`{"user":"ada","password":"%s","port":1}`, backslashed},
		"TOML or code":      {"db_password = \"%s\"\n", backslashed},
		"XML":               {"<db><password>%s</password></db>", html.EscapeString},
		"XML attribute":     {`<add key="Password" value="%s"/>`, html.EscapeString},
		"URL":               {"postgres://ada:%s@db/app", url.QueryEscape},
		"query":             {"https://example.test/in?user=ada&password=%s&next=1", url.QueryEscape},
		"connection string": {"Server=db;Password=%s;Encrypt=true", asIs},
		"Go DSN":            {"ada:%s@tcp(db)/app", strings.NewReplacer(`"`, "", "'", "", "`", "", `\`, "").Replace},
		"option":            {"tool --password %s --verbose", asIs},
		"log":               {"12:00:01 login user=ada password=%s result=ok\n", asIs},
		"SQL":               {"INSERT INTO users (name, password) VALUES ('ada', '%s');", doubled},
		"CSV":               {"name,password\nada,\"%s\"\n", strings.NewReplacer(`"`, `""`).Replace},
	}
}

// maskedShare returns the percentage of passwords that a form has masked whole.
// They have 12 to 32 characters, from four alphabets in turn.
func maskedShare(t testing.TB, f form, seed uint64, count int) float64 {
	rules, random := scan.New().Rules(), rand.New(rand.NewPCG(seed, 1))
	alphabets := []string{base62, base62 + "!@#$%^&*", base62 + "!@#$%^&*()-_=+[]{};:,.<>?", base62 + punctuation}
	masked := 0
	for i := range count {
		alphabet, password := alphabets[i%len(alphabets)], make([]byte, []int{12, 16, 16, 20, 32}[i%5])
		for j := range password {
			password[j] = alphabet[random.IntN(len(alphabet))]
		}
		written := f.escape(string(password))
		text := fmt.Sprintf(f.text, written)
		value := wire.Quote(text)
		if !json.Valid(rules.MaskJSON(value)) {
			t.Fatalf("masking breaks %s", value)
		}
		if found := secretsIn(rules, value); slices.ContainsFunc(found, func(s string) bool { return strings.Contains(s, written) }) {
			masked++
		} else if testing.Verbose() {
			t.Logf("found %q in %q", found, text)
		}
	}
	return 100 * float64(masked) / float64(count)
}

func TestGeneratedPasswordsAreMaskedWhole(t *testing.T) {
	for name, f := range forms() {
		if share := maskedShare(t, f, 1, 1000); share < 99 {
			t.Errorf("%s: %.1f%% are masked", name, share)
		}
	}
}

// BenchmarkGeneratedPasswords reports the share on passwords that the test does not have.
func BenchmarkGeneratedPasswords(b *testing.B) {
	for name, f := range forms() {
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(maskedShare(b, f, 3, 20_000), "%masked")
		})
	}
}
