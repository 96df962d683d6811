package secrets

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"strings"
	"testing"

	"github.com/joho/godotenv"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	shell "mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
)

// style is one way to write a password in a language.
type style struct {
	text   string // with one %s
	escape func(string) string
}

// language is a format with a real parser, which returns the password or "".
type language struct {
	file    string
	comment string // a line that may be put first
	parse   func(text string) string
	styles  []style
}

func parseWith(unmarshal func([]byte, any) error) func(string) string {
	var find func(value any) string
	find = func(value any) (found string) {
		members, _ := value.(map[string]any)
		for _, member := range members {
			found += find(member)
		}
		password, _ := members["password"].(string)
		return found + password
	}
	return func(text string) string {
		var document any
		if unmarshal([]byte(text), &document) != nil {
			return ""
		}
		return find(document)
	}
}

func parseShell(text string) (password string) {
	script, err := shell.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || len(script.Stmts) != 2 {
		return ""
	}
	shell.Walk(script, func(node shell.Node) bool {
		if assign, ok := node.(*shell.Assign); ok && assign.Name != nil && assign.Name.Value == "PASSWORD" {
			password, _ = expand.Literal(nil, assign.Value)
		}
		return true
	})
	return password
}

func parseXML(text string) string {
	var db struct {
		Attribute string `xml:"password,attr"`
		Element   string `xml:"password"`
	}
	if xml.Unmarshal([]byte(text), &db) != nil {
		return ""
	}
	return db.Attribute + db.Element
}

func languages() []language {
	asIs := func(text string) string { return text }
	indented := func(margin string) func(string) string { return strings.NewReplacer("\n", "\n"+margin).Replace }
	return []language{
		{"a.yaml", "# it's \"new\"\n", parseWith(yaml.Unmarshal), []style{
			{"db:\n  password: %s\n", asIs}, {"db:\n    password:   %s # rotated\n", asIs}, {"db: {user: a, password: %s}\n", asIs}, {"db: {\n  password: %s\n}\n", asIs},
			{"db:\n  password:\n    %s\n", asIs}, {"db:\n  password: \"%s\"\n", escape}, {"db: {password: \"%s\"}\n", escape},
			{"db:\n  password: '%s'\n", strings.NewReplacer("'", "''").Replace},
			{"password: |-\n  %s\nport: 1\n", indented("  ")}, {"db:\n  password: |-\n      %s\n  port: 1\n", indented("      ")}, {"db:\n  password: >-\n    %s\n", indented("    ")},
		}},
		{"a.json", "\n", parseWith(json.Unmarshal), []style{
			{`{"password":"%s"}`, escape}, {"{\n  \"db\": {\n    \"password\": \"%s\",\n    \"port\": 1\n  }\n}\n", escape},
		}},
		{"a.toml", "# it's new\n", parseWith(toml.Unmarshal), []style{
			{"password = \"%s\"\n", escape}, {"[db]\n  password=\"%s\" # rotated\n", escape}, {"password = '%s'\n", asIs}, {"db = { password = '%s' }\n", asIs},
			{"password = \"\"\"%s\"\"\"\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace}, {"password = '''\n%s'''\n", asIs},
		}},
		{"a.env", "# it's new\n", func(text string) string { values, _ := godotenv.Unmarshal(text); return values["PASSWORD"] }, []style{
			{"PASSWORD=%s\nPORT=1\n", asIs}, {"export PASSWORD=%s # rotated\n", asIs}, {"PASSWORD='%s'\n", asIs},
			{"PASSWORD=\"%s\"\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\n", `\n`).Replace}, {"PASSWORD=\"%s\"\nPORT=1\n", asIs},
		}},
		{"a.sh", "# it's new\n", parseShell, []style{
			{"PASSWORD=%s\nrun\n", asIs}, {"export PASSWORD='%s'\nrun\n", strings.NewReplacer("'", `'\''`).Replace}, {"  PASSWORD='%s' # rotated\nrun\n", asIs},
			{"PASSWORD=\"%s\"\nrun\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace},
		}},
		{"a.xml", "<!-- it's new -->\n", parseXML, []style{
			{"<db><password>%s</password></db>", html.EscapeString}, {"<db>\n  <password>%s</password>\n</db>\n", strings.NewReplacer("&", "&amp;", "<", "&lt;").Replace},
			{`<db password="%s"/>`, html.EscapeString}, {`<db password='%s'/>`, strings.NewReplacer("&", "&amp;", "<", "&lt;", "'", "&apos;").Replace},
			{"<db><password><![CDATA[%s]]></password></db>", asIs},
		}},
	}
}

// smallestEdit returns whole words that turn one text into another.
func smallestEdit(before, after string) (old, replacement string) {
	start, end := 0, 0
	at, next := strings.Index(before, scan.PlaceholderPrefix), strings.Index(after, scan.PlaceholderPrefix)
	for start < min(at, next) && before[start] == after[start] {
		start++
	}
	size := len(scan.PlaceholderPrefix) + scan.PlaceholderID
	for end < min(len(before)-at, len(after)-next)-size && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	return before[start : len(before)-end], after[start : len(after)-end]
}

func TestAfterAnyEditAParserFindsTheSameSecretOrTheWriteIsRefused(t *testing.T) {
	folder, scanner := t.TempDir(), scan.New()
	passwords := rapid.OneOf(
		rapid.StringMatching(`[!-~]{0,2}Zq8v[!-~]{0,3}Lm2X[!-~]{0,2}`), rapid.StringMatching(`[#*&!'"$\\@%{\[]?Zq8vLm2X[#$'"\\:,&<]?`),
		rapid.SampledFrom([]string{key, "12345678", "1e345678", "horse 4 battery", token}),
	)
	for _, from := range languages() {
		t.Run(from.file, func(t *testing.T) {
			restored := 0
			rapid.Check(t, func(t *rapid.T) {
				password, read := passwords.Draw(t, "password"), rapid.SampledFrom(from.styles).Draw(t, "read")
				text := fmt.Sprintf(read.text, read.escape(password))
				if from.parse(text) != password {
					return // this style cannot hold it
				}
				b, path := bench{New(scanner), new(call.Session)}, file(t, folder, from.file, text)
				masked := b.read(b.call("fs/read_file", nil, path), text)
				stand := placeholder.FindString(masked)
				if from.parse(masked) != stand || stand == "" {
					return // it is not found whole, which the scanner's tests measure
				}

				to, target := from, path
				if rapid.IntRange(0, 3).Draw(t, "to another file") == 0 {
					to = rapid.SampledFrom(languages()).Draw(t, "language")
					target = file(t, folder, "new-"+to.file, "")
				}
				written := rapid.SampledFrom(to.styles).Draw(t, "written")
				edited := rapid.SampledFrom([]string{"", to.comment}).Draw(t, "comment") + fmt.Sprintf(written.text, stand)
				write := b.call("fs/write_file", wire.Object{"content": edited}, target)
				isEdit := target == path && rapid.Bool().Draw(t, "as an edit")
				if isEdit {
					old, replacement := smallestEdit(masked, edited)
					write = b.call("fs/edit_file", wire.Object{"oldText": old, "newText": replacement}, path)
				}
				write.NeedsApproval = target != path

				received, result := b.send(write)
				if received == nil {
					if target == path && written.text == read.text || !strings.Contains(string(result.Body), "cannot be sure") {
						t.Fatalf("from %q to %q: %s", text, edited, result.Body)
					}
					return
				}
				argument := func(name string) string { return wire.Text(wire.Get(received.Args, name)) }
				got := argument("content")
				if isEdit {
					if !strings.Contains(text, argument("oldText")) {
						t.Fatalf("%q is not in %q", argument("oldText"), text)
					}
					got = strings.Replace(text, argument("oldText"), argument("newText"), 1)
				}
				if to.parse(got) != password {
					t.Fatalf("%q became %q in %s, which reads as %q", text, got, to.file, to.parse(got))
				}
				restored++
			})
			if restored < 5 {
				t.Errorf("only %d writes were restored", restored)
			}
		})
	}
}

func TestCommonEditsAreRestoredNotRefused(t *testing.T) {
	indent := func(margin string) string { return margin + strings.ReplaceAll(key, "\n", "\n"+margin) + "\n" }
	for _, c := range []struct{ name, read, write, want string }{
		{"a.yaml", "key: |\n" + indent("  "), "tls:\n  key: |\n    $\n", "tls:\n  key: |\n" + indent("    ")},
		{"a.yaml", "key: |\n" + indent("  "), "# key: |\n#   $\n", "# key: |\n" + indent("#   ")},
		{"a.yaml", `password: "#Zq8vLm2Xw9Rt"`, "password: '$'", "password: '#Zq8vLm2Xw9Rt'"},
		{"a.yaml", `password: "Zq8v!Lm2Xw9Rt"`, "password: $", "password: Zq8v!Lm2Xw9Rt"},
		{"a.yaml", `password: "Zq8v@Lm2/w9Rt"`, "url: postgres://a:$@db", "url: postgres://a:Zq8v%40Lm2%2Fw9Rt@db"},
		{"a.env", "PASSWORD=Zq8v&Lm2Xw9Rt\n", "PASSWORD=\"$\"\n", "PASSWORD=\"Zq8v&Lm2Xw9Rt\"\n"},
	} {
		b, path := newBench(), file(t, t.TempDir(), c.name, c.read)
		stand := placeholder.FindString(b.read(b.call("fs/read_file", nil, path), c.read))
		received, result := b.send(b.call("fs/write_file", wire.Object{"content": strings.ReplaceAll(c.write, "$", stand)}, path))
		if received == nil || wire.Text(wire.Get(received.Args, "content")) != c.want {
			t.Errorf("%q gives %v, and %s", c.write, received, result.Body)
		}
	}
}

func TestNobodyIsAskedAboutAWriteThatWouldChangeASecret(t *testing.T) {
	const text = `password: "#Zq8vLm2Xw9Rt"`
	b, folder := newBench(), t.TempDir()
	masked := b.read(b.call("fs/read_file", nil, file(t, folder, "a.yaml", text)), text)
	write := b.call("fs/write_file", wire.Object{"content": strings.ReplaceAll(masked, `"`, "")}, folder+string(os.PathSeparator)+"b.yaml")
	if received, result := b.send(write); received != nil || b.Holds(write) != nil || !strings.Contains(string(result.Body), "without quotes") {
		t.Errorf("got %s", result.Body)
	}
}
