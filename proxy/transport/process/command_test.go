package process

import (
	"strings"
	"testing"
)

func TestCommandGuard(t *testing.T) {
	for _, test := range []struct {
		command string
		allowed []string
		refusal string
	}{
		{`C:\Program Files (x86)\nodejs\npx.cmd`, nil, ""},
		{`/Users/o'neil/My Tools/server`, nil, ""},
		{`C:\nodejs\NPX.CMD`, []string{"npx"}, ""},
		{"/bin/bash", []string{"bash"}, ""},
		{"/bin/bash", nil, "is a shell"},
		{`C:\Windows\System32\CMD.EXE`, nil, "is a shell"},
		{"node", []string{"npx"}, "allowed_commands"},
		{"node", []string{}, "allowed_commands"},
		{"npx; rm", nil, "shell character"},
		{"$(id)/npx", []string{"npx"}, "shell character"},
	} {
		err := CheckCommand(test.command, test.allowed)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%q with %q: %v, want %q", test.command, test.allowed, err, test.refusal)
		}
	}
}

func TestBatchQuoting(t *testing.T) {
	for argument, want := range map[string]string{
		"@scope/server": `@scope/server`, "": `""`, "a b": `"a b"`, "a&b|c^(d)<e>!f": `"a&b|c^(d)<e>!f"`, "k=v": `"k=v"`,
		`{"a":"b c"}`: `"{\"a\":\"b c\"}"`, `{"a":"b&c"}`: `"{\"a\":\"b"&"c\"}"`,
		`C:\My Files\`: `"C:\My Files\\"`, `" & calc "`: `"\" "&" calc \""`, `a\"\||"`: `"a\\\"\\"||"\""`, "%PATH%": `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		line, err := batchCommandLine(`C:\Program Files (x86)\npx.cmd`, []string{argument})
		want = `cmd.exe /e:on /v:off /d /s /c ""C:\Program Files (x86)\npx.cmd" ` + want + `"`
		if err != nil || line != want {
			t.Errorf("%q:\n got %s (%v)\nwant %s", argument, line, err, want)
		}
	}
	for _, argument := range []string{"a\nb", `5" disk`} {
		if line, err := batchCommandLine("npx.cmd", []string{argument}); err == nil {
			t.Errorf("%q, which could start another command, became %s", argument, line)
		}
	}
}
