package configs

import (
	"strings"
	"testing"

	"spine/configs/project"
)

func TestRemoveServerKeepsTheRest(t *testing.T) {
	const (
		head = "# mine\n[[servers]]\nname = 'a' # first\ncommand = 'a'\n\n"
		tail = "# about c\n[[servers]]\nname = 'c'\ncommand = 'c'\n"
	)
	for _, entry := range []string{
		"[[servers]]\nname = 'b'\ncommand = 'b'\nargs = [\n  'x',\n]\n\n",
		"[[servers]]\nname = 'b'\ncommand = 'b'\n[servers.env]\nA = 'b'\n\n[servers.oauth]\nscopes = ['x']\n\n",
		"[[servers]]\nname = 'b'\ncommand = 'b'\n[servers.env]\n\n",
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			got, err := RemoveServer([]byte(strings.ReplaceAll(head+entry+tail, "\n", eol)), "B")
			if string(got) != strings.ReplaceAll(head+tail, "\n", eol) {
				t.Errorf("%v:\n%s", err, got)
			}
		}
	}
	const rules = "[[security.tools]]\nserver = 'a'\npattern = 'x'\naction = 'deny'\n"
	got, err := RemoveServer([]byte(head+rules+"[[security.tools]]\nserver = 'a'\npattern = 'y'\n[[clients]]\nname = 'n'\ntoken = 't'\nservers = ['a']"), "a")
	if want := "# mine\n" + rules + "[[clients]]\nname = 'n'\ntoken = 't'\nservers = []"; string(got) != want {
		t.Errorf("%v:\n%s", err, got)
	}
	if _, err := RemoveServer([]byte(head), "aa"); err == nil || !strings.Contains(err.Error(), `did you mean "a"`) {
		t.Errorf("got %v", err)
	}
}

func TestSwitchServer(t *testing.T) {
	shop, blog := project.Find(t.TempDir()), project.Find(t.TempDir())
	data := []byte("[[servers]]\nname = 'a'\ncommand = 'a'\nprojects = [" + Format(shop.Root) + "]")
	for _, step := range []struct {
		root             string
		on, inShop, blog bool
	}{{blog.Root, true, true, true}, {shop.Root, false, false, true}, {"", false, false, false}, {"", true, false, true}, {shop.Root, true, true, true}} {
		var err error
		data, err = SwitchServer(data, "a", step.root, step.on)
		c, invalid := Parse(FileName, data)
		if err != nil || invalid != nil {
			t.Fatal(err, invalid)
		}
		if c.For(Scope{Project: shop}).Servers[0].Enabled != step.inShop || c.For(Scope{Project: blog}).Servers[0].Enabled != step.blog {
			t.Errorf("after %+v:\n%s", step, data)
		}
	}
}
