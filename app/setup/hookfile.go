package setup

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"
	"mvdan.cc/sh/v3/shell"
	"mvdan.cc/sh/v3/syntax"

	"spine/configs"
	"spine/configs/clients"
)

// hookTimeout is longer than ipc.HookTime, so that spine refuses before the client gives up.
const hookTimeout = time.Minute

// hookFile is where a client lists its hooks: under each event, groups of handlers.
type hookFile struct {
	*clients.Hooks
	client clients.Client
	path   string
}

// handler is one hook. Codex hashes its fields in this order.
type handler struct {
	Command string `json:"command"`
	Timeout int64  `json:"timeout"`
	Type    string `json:"type"`
}

// hookFile returns nil for a client that has no hooks.
func (c Client) hookFile() *hookFile {
	if c.Hooks == nil {
		return nil
	}
	return &hookFile{c.Hooks, c.Client, c.Home.Path(c.Hooks.File)}
}

// handler returns the hook that runs this spine with a config.
func (f *hookFile) handler(config string) handler {
	words := []string{executable(), "hook", f.client.ID, "--config", config}
	env := placeEnv()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, "--env", name+"="+env[name])
	}
	return handler{f.commandLine(runtime.GOOS, words), int64(hookTimeout / f.TimeoutUnit), "command"}
}

// commandLine quotes for the client's shell. On Windows, bash, cmd.exe and
// PowerShell all read forward slashes and double quotes.
func (f *hookFile) commandLine(goos string, words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // a path holds no NUL
		if goos == "windows" {
			quoted[i] = strings.ReplaceAll(word, `\`, "/")
			if strings.ContainsAny(word, " &()';,") {
				quoted[i] = `"` + quoted[i] + `"`
			}
		}
	}
	if goos == "windows" && f.PowerShell {
		return "& " + strings.Join(quoted, " ")
	}
	return strings.Join(quoted, " ")
}

// spineHook returns the words of a handler's command if it runs spine for this client.
func (f *hookFile) spineHook(handler any) []string {
	command, _ := valueAt(handler, "command").(string)
	words, _ := shell.Fields(strings.TrimPrefix(command, "& "), nil)
	if len(words) < 3 || !isSpine(words[0]) || words[1] != "hook" || words[2] != f.client.ID {
		return nil
	}
	return words
}

// find returns the place of spine's handler under an event, and the handler. If
// there is none, the place is after the last group.
func (f *hookFile) find(document map[string]any, event string) (group, index int, found any) {
	groups, _ := valueAt(document, "hooks", event).([]any)
	for group := range groups {
		handlers, _ := valueAt(groups[group], "hooks").([]any)
		for index, handler := range handlers {
			if f.spineHook(handler) != nil {
				return group, index, handler
			}
		}
	}
	return len(groups), 0, nil
}

func (f *hookFile) read() (map[string]any, error) { return readDocument(jsonFormat{}, f.path) }

func handlersOf(groups *hujson.Array, group int) *hujson.Array {
	return groups.Elements[group].Find("/hooks").Value.(*hujson.Array) // find has seen it
}

// install gives each event the handler, after the user's own or in place of an earlier one.
func (f *hookFile) install(data []byte, h handler) ([]byte, error) {
	document, err := decodeDocument(jsonFormat{}, f.path, data)
	if err != nil {
		return nil, err
	}
	own, _ := hujson.Parse(encodeJSON(h))
	whole, _ := hujson.Parse(encodeJSON(map[string]any{"hooks": []handler{h}}))
	for _, event := range f.Events() {
		group, index, present := f.find(document, event)
		if bytes.Equal(encodeJSON(present), encodeJSON(h)) {
			continue
		}
		data, err = editList(f.path, data, []string{"hooks", event}, func(groups *hujson.Array) {
			if present != nil {
				handlersOf(groups, group).Elements[index].Value = own.Value
				return
			}
			groups.Elements = append(groups.Elements, hujson.Value{BeforeExtra: spaceBeforeNext(groups), Value: whole.Value})
		})
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// uninstall takes spine's handlers out, and the groups and events that this empties.
func (f *hookFile) uninstall(data []byte) ([]byte, error) {
	document, err := decodeDocument(jsonFormat{}, f.path, data)
	if err != nil {
		return nil, err
	}
	var emptied []string
	for _, event := range f.Events() {
		group, index, present := f.find(document, event)
		if present == nil {
			continue
		}
		data, err = editList(f.path, data, []string{"hooks", event}, func(groups *hujson.Array) {
			handlers := handlersOf(groups, group)
			deleteElement(handlers, index)
			// Trust goes by place, so the user's later groups must keep theirs.
			if len(handlers.Elements) == 0 && (!f.NeedsTrust || group == len(groups.Elements)-1) {
				deleteElement(groups, group)
			}
			if len(groups.Elements) == 0 {
				emptied = append(emptied, event)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	text, restore := unixLines(configs.Text(data))
	edit := tableEdit{keys: []string{"hooks"}, remove: emptied}
	if len(emptied) > 0 && len(emptied) == len(objectAt(document, "hooks")) {
		edit = tableEdit{remove: edit.keys}
	}
	return restore(jsonFormat{}.apply(text, []tableEdit{edit})), nil
}

// trustTable is where Codex keeps the hashes of the hooks that may run.
func trustTable() []string { return []string{"hooks", "state"} }

// trust returns the key and the hash under which Codex knows a handler of an event.
func (f *hookFile) trust(document map[string]any, event string, h handler) (key, hash string) {
	label := strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(event, "_$0"))
	group, index, _ := f.find(document, event)
	type hashed struct {
		Async bool `json:"async"`
		handler
	}
	identity := encodeJSON(map[string]any{"event_name": label, "hooks": []hashed{{handler: h}}})
	folder := filepath.Dir(f.path)
	if os.Getenv(f.client.Home.Variable) != "" { // it follows the links of this alone
		resolved, _ := filepath.EvalSymlinks(folder)
		folder = cmp.Or(resolved, folder)
	}
	return fmt.Sprintf("%s:%s:%d:%d", filepath.Join(folder, f.File), label, group, index), fmt.Sprintf("sha256:%x", sha256.Sum256(identity))
}
