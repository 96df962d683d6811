package keys

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"spine/configs"
	"spine/testdata/need"
)

func TestNoKeyIsLeftOut(t *testing.T) {
	all, shown := leaves("", reflect.TypeFor[configs.Config]()), map[string]bool{}
	for _, e := range effects() {
		shown[e.key] = true
	}
	list, err := os.ReadFile("tested.txt")
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]sources{}
	for line := range strings.Lines(string(list)) {
		key, place, _ := strings.Cut(strings.TrimSpace(line), " ")
		if key == "" || key == "#" {
			continue
		}
		shown[key] = true
		folder, test, _ := strings.Cut(strings.TrimSpace(place), ".")
		if packages[folder].declarations == nil {
			packages[folder] = parseTests(t, folder)
		}
		if source := packages[folder]; !strings.HasPrefix(test, "Test") || source.declarations[test] == nil {
			t.Errorf("tested.txt: %s: there is no test %q in %q", key, test, folder)
		} else if !sets(source.textsOf(test), key) {
			t.Errorf("tested.txt: no TOML in %s, or in what it calls, sets %s", place, key)
		}
	}
	for _, key := range all {
		if !shown[key] {
			t.Errorf("no test shows the effect of %[1]s; add the line \"%[1]s FOLDER.TEST\" to app/internal/e2e/keys/tested.txt", key)
		}
	}
	for key := range shown {
		if !slices.Contains(all, key) {
			t.Errorf("%s is said to be tested, and is no key", key)
		}
	}
}

func TestAMentionSetsNoKey(t *testing.T) {
	for text, want := range map[string]bool{
		"[token_budget]\naction = 'block'":    true,
		"token_budget.action='block'":         true,
		"token_budget = { action = 'block' }": true,
		"[token_budget]\nthe action is taken": false,
		"[token_budget]\nreaction = 1":        false,
		"[injection]\naction = 'block'":       false,
		"raise token_budget.action":           false,
	} {
		if sets(text, "token_budget.action") != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

// sets reports whether text gives key a value, and opens each table around it.
// A test builds its config from pieces, so they may be anywhere in it.
func sets(text, key string) bool {
	names := strings.Split(key, ".")
	for i, name := range names {
		pattern := `(?m)(^|[\s{,.])` + name + ` *=|\[([\w.]+\.)?` + name + `\]`
		if i < len(names)-1 {
			pattern += `|\b` + name + `\.` + names[i+1] + `\b`
		}
		if !regexp.MustCompile(pattern).MatchString(text) {
			return false
		}
	}
	return true
}

// sources are the tests in a folder, and the harness.
type sources struct {
	dir          string
	declarations map[string][]ast.Node
}

func parseTests(t *testing.T, folder string) sources {
	s := sources{filepath.Join("..", folder), map[string][]ast.Node{}}
	if _, err := os.Stat(s.dir); err != nil {
		s.dir = filepath.Join(need.Root(t), folder)
	}
	tests, _ := filepath.Glob(filepath.Join(s.dir, "*_test.go"))
	harness, _ := filepath.Glob("../../harness/*.go")
	for _, path := range append(tests, harness...) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				s.declarations[node.Name.Name] = append(s.declarations[node.Name.Name], node)
				return false
			case *ast.ValueSpec:
				for _, name := range node.Names {
					s.declarations[name.Name] = append(s.declarations[name.Name], node)
				}
				return false
			}
			return true
		})
	}
	return s
}

// textsOf returns the strings in a test and in all that it refers to, with the
// files of testdata that they name.
func (s sources) textsOf(test string) string {
	var texts []string
	names := []string{test}
	for i := 0; i < len(names); i++ {
		for _, declaration := range s.declarations[names[i]] {
			for node := range ast.Preorder(declaration) {
				if name, ok := node.(*ast.Ident); ok && !slices.Contains(names, name.Name) {
					names = append(names, name.Name)
				}
				if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value)
					file, _ := os.ReadFile(filepath.Join(s.dir, "testdata", filepath.Base(text))) // most name none
					texts = append(texts, text, string(file))
				}
			}
		}
	}
	return strings.Join(texts, "\n")
}

// leaves lists the keys that hold a value, from key down.
func leaves(key string, kind reflect.Type) (keys []string) {
	if kind.Kind() == reflect.Slice || kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	if kind.Kind() != reflect.Struct {
		return []string{key[1:]}
	}
	for field := range kind.Fields() {
		if name := field.Tag.Get("toml"); name != "-" && field.IsExported() {
			keys = append(keys, leaves(key+"."+name, field.Type)...)
		}
	}
	return keys
}
