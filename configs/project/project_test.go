package project

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFind(t *testing.T) {
	base, _ := filepath.EvalSymlinks(t.TempDir())
	at := func(path string) string {
		if path == "" {
			return ""
		}
		return filepath.Join(base, path)
	}
	t.Setenv("HOME", at("home"))
	t.Setenv("USERPROFILE", at("home"))
	for path, content := range map[string]string{
		"home/.git/HEAD": "", "home/notes/a": "", "shop/src/a": "",
		"shop/.git/worktrees/fix/commondir": "../..\n", "shop/.git/worktrees/fix/gitdir": at("fix/.git") + "\n",
		"fix/.git":                           "gitdir: " + at("shop/.git/worktrees/fix") + "\r\n",
		"shop/.git/worktrees/near/commondir": "../..", "shop/.git/worktrees/near/gitdir": "../../../../near/.git",
		"near/.git":                  "gitdir: ../shop/.git/worktrees/near",
		"shop/.git/modules/lib/HEAD": "", "shop/lib/.git": "gitdir: ../.git/modules/lib",
		"claims/.git": "gitdir: " + at("shop/.git/worktrees/fix"),
		"forged/.git": "gitdir: own", "forged/own/gitdir": "../.git", "forged/own/commondir": at("shop/.git"),
	} {
		_ = os.MkdirAll(filepath.Dir(at(path)), 0o700)
		if err := os.WriteFile(at(path), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][3]string{ // folder, root, checkout
		{"shop", "shop", "shop"}, {"shop/src", "shop", "shop"}, {"shop/not/yet", "shop", "shop"},
		{"fix/src", "shop", "fix"}, {"near", "shop", "near"}, {"shop/lib", "shop/lib", "shop/lib"},
		{"claims", "claims", "claims"}, {"forged", "forged", "forged"},
		{"home", "", ""}, {"home/notes", "home/notes", "home/notes"},
	} {
		if got, want := Find(at(c[0])), (Project{at(c[1]), at(c[2]), at(c[0])}); got != want {
			t.Errorf("%s: got %+v, want %+v", c[0], got, want)
		}
	}
	if got := Find("/"); got.Root != "" {
		t.Errorf("/ is the project %+v", got)
	}
	if got, _ := InMainCheckout(at("fix/src/new.go")); got != at("shop/src/new.go") {
		t.Errorf("the counterpart is %s", got)
	}
	if os.Symlink(at("shop/src"), at("link")) == nil && Find(at("link")).Root != at("shop") {
		t.Errorf("a link leads to %+v", Find(at("link")))
	}
}
