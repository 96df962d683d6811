package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func under(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return name == root || strings.HasPrefix(name, root+"/") })
}

// forbidden says why the package in dir may not import target, or returns "".
func forbidden(dir, target string) string {
	own, ours := strings.CutPrefix(target, "spine/")
	stage := strings.Join(strings.SplitN(dir+"//", "/", 4)[:3], "/")
	switch {
	case under(dir, "proxy") && (under(target, "charm.land", "github.com/charmbracelet") || ours && under(own, "views", "themes")):
		return "nothing under proxy draws"
	case under(target, "github.com/mark3labs/mcp-go/server", "github.com/mark3labs/mcp-go/client"):
		return "it compiles JSON schemas at every start"
	case target == "charm.land/lipgloss/v2/compat" || under(target, "github.com/gomlx/go-huggingface"):
		return "it does work of its own that spine cannot control"
	case !ours:
	case under(dir, "proxy/stage") && (own == "proxy" || under(own, "proxy/stage") && !under(own, stage)):
		return "a stage imports neither another nor the assembly"
	case under(dir, "proxy/stage", "proxy/call", "proxy/access", "store/event") && own == "store" || dir == "ipc" && own == "store":
		return "a stage knows events and the bus's messages, not the database"
	case under(dir, "app", "views") && dir != "app/cli" && under(own, "proxy"):
		return "only app/cli wires the proxy to the screens"
	case !under(dir, "app", ".") && under(own, "app"):
		return "app is the top"
	}
	return ""
}

func TestLayoutAndImports(t *testing.T) {
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		name = filepath.ToSlash(name)
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		if !under(name, "main.go", "app", "views", "proxy", "store", "ipc", "themes", "configs", "testdata") || strings.HasPrefix(file.Name.Name, "util") {
			t.Errorf("%s has no place in the layout", name)
		}
		for _, spec := range file.Imports {
			if reason := forbidden(path.Dir(name), strings.Trim(spec.Path.Value, `"`)); reason != "" {
				t.Errorf("%s imports %s: %s", name, spec.Path.Value, reason)
			}
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && function.Recv == nil && function.Name.Name == "init" {
				t.Errorf("%s has an init function", name)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
