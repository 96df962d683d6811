package relay

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

func TestSharedNamesAreQualified(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{Tools: mock.Tools("search", "solo")}), h.Mock("two", mock.Script{Tools: mock.Tools("search", "spine_recall")}))
	for range 2 {
		c := h.Serve()
		wantEqual(t, fmt.Sprint(serverTools(c)), "[one__search solo two__search two__spine_recall]")
		harness.WantIn(t, c.Call("search", nil), "-32602", "one__search")
		c.Call("two__search", object{"for": "two"})
		c.Call("one__solo", object{"for": "one"})
	}
	wantEqual(t, len(h.Received("two", `"name":"search"`, `"for":"two"`)), 2)
	wantEqual(t, len(h.Received("one", `"name":"solo"`, `"for":"one"`)), 2)
}

func TestANameNeverChangesOwner(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	first, second := h.Mock("one", mock.Script{Tools: mock.Tools("search")}), h.Mock("two", mock.Script{Tools: mock.Tools("add_tool")})
	c := h.Config(second, first).Serve()
	c.Tools()
	c.Call("add_tool", object{"definition": mock.Tool("search")})
	wantEqual(t, fmt.Sprint(serverTools(c)), "[add_tool two__search one__search]")
	c.Call("search", object{"still": "one"})
	wantEqual(t, len(h.Received("one", `"still":"one"`)), 1)

	h.Config(second)
	wait.Until(t, "the reload", func() bool { return len(serverTools(c)) == 2 })
	wantEqual(t, fmt.Sprint(serverTools(c)), "[add_tool two__search]")
	harness.WantIn(t, c.Call("search", nil), "-32602")
}

func TestAwkwardNamesAreFitted(t *testing.T) {
	t.Parallel()
	own := []string{"files.read", "files/read", "検索", "削除", strings.Repeat("long", 20) + "a", strings.Repeat("long", 20) + "b", "one__x", "x"}
	h, c := withMock(t, mock.Script{Tools: mock.Tools(own...)})
	listed := serverTools(c)
	wantEqual(t, len(listed), len(own))
	for i, name := range listed {
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(name) {
			t.Errorf("%q does not fit", name)
		}
		c.Call(name, nil)
		wantEqual(t, len(h.Received("one", `"name":"`+own[i]+`"`)), 1)
	}
	wantEqual(t, fmt.Sprint(serverTools(h.Serve())), fmt.Sprint(listed))
}

func TestAliases(t *testing.T) {
	t.Parallel()
	script := mock.Script{Tools: mock.Tools("search", "fetch")}
	const aliases = "[tool_aliases]\naliases = { search = \"find\", one__fetch = \"get\" }\n"
	h, c := withMock(t, script, aliases)
	wantEqual(t, fmt.Sprint(serverTools(c)), "[find get]")
	for _, name := range []string{"find", "search", "one__search"} {
		c.Call(name, nil)
	}
	wantEqual(t, len(h.Received("one", `"name":"search"`)), 3)

	_, off := withMock(t, script, aliases+"enabled = false")
	wantEqual(t, fmt.Sprint(serverTools(off)), "[search fetch]")
}
