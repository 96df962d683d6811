package jail

import (
	"testing"

	"spine/configs/clients"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
)

func TestASearchThatCouldNotBeFilteredRunsOnlyByItself(t *testing.T) {
	w := newWorld(t, confined)
	w.write("proj/app/.env", "API_KEY=abc\n")
	refused := func(client, command string) bool {
		c := calltest.Call(&call.Session{Program: clients.Identify(client, "")}, calltest.Tool("run_command", `"command":{}`), wire.Object{"command": command})
		c.Phase = call.Before
		return w.Check(c) != nil
	}
	for command, want := range map[string]bool{
		"grep -rn API_KEY . && npm test":                        true,
		`cd app; grep -ri 'total\|^api_'; ls missing`:           true,
		"grep -rE -e 'A(PI|B)' app | head; make":                true,
		"grep -r $WORD . && make":                               true,
		"grep -rn API_KEY * && make":                            true,
		"(cd src && make); grep -r API_KEY . && make":           true,
		"cd src; grep -r API_KEY . && make":                     false,
		"cd app; grep -r API_KEY * && make":                     false,
		"grep -r API_KEY . --exclude-dir=app && make":           false,
		"grep -r API_KEY . --exclude={.env,.env.local} && make": false,
		"grep -rn API_KEY .":                                    false,
		"make; grep -rn API_KEY . | head; echo done":            false,
		"grep -rn total . && npm test":                          false,
		"grep -r 'total|API' . && npm test":                     false,
		"grep -rn API_KEY src && npm test":                      false,
		"grep -rl API_KEY . | xargs wc":                         false,
		"grep -rn API_KEY --include='*.go' . && npm test":       false,
		"grep -rn API_KEY --exclude '.env*' . && npm test":      false,
	} {
		if refused("claude-code", command) != want || refused("codex", command) {
			t.Errorf("%s: refused is not %v, or is for Codex too", command, want)
		}
	}
}

func TestASearchMayNotSaveProtectedLines(t *testing.T) {
	w := newWorld(t, confined)
	w.write("proj/app/.env", "API_KEY=abc\n")
	for command, want := range map[string]bool{
		"grep -rn API_KEY . > found.txt":                   true,
		"grep -rn API_KEY . | sort | head >> found.txt":    true,
		"grep -rn API_KEY . | tee found.txt | head":        true,
		"{ date; grep -rn API_KEY .; } &> found.txt":       true,
		"sh -c 'grep -rn API_KEY .' > found.txt":           true,
		"grep -rn API_KEY . 2> errors.txt":                 false,
		"grep -rn API_KEY . > /dev/null":                   false,
		"grep -rn API_KEY . && make > log.txt":             false,
		"make > log.txt && grep -rn API_KEY .":             false,
		"grep -rn total . > found.txt":                     false,
		"grep -rl API_KEY . > found.txt":                   false,
		"grep -rn API_KEY . --exclude='.env*' > found.txt": false,
	} {
		c := calltest.Call(&call.Session{}, calltest.Tool("run_command", `"command":{}`), wire.Object{"command": command})
		if refused := w.Check(c) != nil; refused != want {
			t.Errorf("%s: refused is not %v", command, want)
		}
	}
}
