package plugins

import (
	"log/slog"
	"strings"
	"testing"

	"spine/configs"
)

func TestStarlarkExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		// Each of these must notice an argument that is not converted yet.
		`type(arguments)`:                                  `"dict"`,
		`hasattr(arguments, "get")`:                        `true`,
		`"get" in dir(arguments)`:                          `true`,
		`{"b": 1, "a": 2} == arguments`:                    `true`,
		`arguments in [{"b": 1, "a": 2}]`:                  `true`,
		`"a" in arguments`:                                 `true`,
		`len(arguments)`:                                   `2`,
		`bool(arguments)`:                                  `true`,
		`"%(a)d" % arguments`:                              `"2"`,
		`"{}".format([arguments])`:                         `"[{\"b\": 1, \"a\": 2}]"`,
		`sorted(arguments)`:                                `["a","b"]`,
		`dict(**arguments) | arguments`:                    `{"b":1,"a":2}`,
		`[arguments]`:                                      `[{"b":1,"a":2}]`,
		`json.encode(arguments)`:                           `"{\"b\":1,\"a\":2}"`,
		`json.decode("[9007199254740993]")`:                `[9007199254740993]`,
		`re.search(r"(\d)(\d)", "a12")`:                    `["12","1","2"]`,
		`json.decode("[" * 5000000, "deep")`:               `"deep"`,
		`json.decode('{"a":1,"a":2}', None)`:               `null`,
		`json.decode(" ", default = 0)`:                    `0`,
		`json.indent(json.encode([json.decode(" 1.5 ")]))`: `"[\n\t1.5\n]"`,
		`re.search("x", "a")`:                              `null`,
		`re.findall(r"\d+", "1 22")`:                       `["1","22"]`,
		`re.split(", *", "a, b")`:                          `["a","b"]`,
		`re.sub(r"(\w)@", "${1} at ", "a@b")`:              `"a at b"`,
		`re.escape("a.b")`:                                 `"a\\.b"`,
		`started`:                                          `{"level":1,"deny":[]}`,
	} {
		r := newRig(t, "p.star", `started = {}
def on_startup(config):
  started.update(level = config["minifier"]["level"], deny = config["plugins"]["deny_list"])
def on_tool_call(tool_name, arguments):
  return {"v": `+expression+`}`)
		if got := r.start().call("read", `{"b":1,"a":2}`); got != `{"v":`+want+`}` {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

func TestStarlarkLimits(t *testing.T) {
	for source, want := range map[string]string{
		"def on_tool_call(t, a):\n  while True: pass":                                     "steps",
		"def on_tool_call(t, a):\n  on_tool_call(t, a)":                                   "p.star:2: its calls nest",
		"def on_tool_call(t, a):\n  max(range(1 << 60))":                                  "p.star:2: range",
		"def on_tool_call(t, a):\n  re.search('(', t)":                                    "p.star:2: error parsing regexp",
		"def on_tool_call(t, a):\n  open('file')":                                         "p.star:2: undefined: open",
		"def on_tool_call(t, a):\n  json.decode('{')":                                     "p.star:2: json.decode",
		"load('other.star', 'x')":                                                         "p.star:1: cannot load",
		"seen = []\ndef on_tool_call(t, a):\n  seen.append(t)":                            "frozen",
		"def on_tool_respons(t, a, r): pass":                                              "p.star:1: on_tool_respons is not a hook",
		"def on_shutdown(): pass\n\x00":                                                   "p.star:2: this is not UTF-8",
		"word = 'caf\xe9'":                                                                "p.star:1: this is not UTF-8",
		"def helper(): pass":                                                              "defines none of the hooks",
		"def on_tool_call(t): pass":                                                       "p.star:1: function on_tool_call accepts 1",
		"def on_tool_call(t, a):\n  for i in range(99): a = {'a': a, 'b': a}\n  return a": "max_message_size",
	} {
		r := newRig(t, "p.star", source)
		r.config.Security.MaxMessageSize = 1 << 16
		r.refused(r.start().call("read", `{}`), want)
	}
}

func TestStarlarkMemoryIsBoundedButGarbageIsFree(t *testing.T) {
	// Each keeps at most 1 GB, so a limit that does not hold fails the test and not the machine.
	const source = `def on_tool_call(name, arguments):
  kept = []
  text = "x"
  for i in range(29 if name == "double" else 0): text += text
  for i in range(500):
    text = "x" * 1000000
    if name == "hoard": kept.append(text)`
	config := configs.Default()
	config.Plugins.Timeout = 60
	program := newStarlark(t.Context(), file{path: "p.star"}, []byte(source), config)
	program.maxHeap = 128 << 20
	loaded, err := program.load(func(string) bool { return true }, nil)
	if err != nil {
		t.Fatal(err)
	}
	run := func(name string) error {
		_, err := loaded[0].rewrite(t.Context(), request{hook: onCall, args: [][]byte{[]byte(`"` + name + `"`), []byte(`{}`)}})
		return err
	}
	for _, name := range []string{"double", "hoard"} {
		if err := run(name); err == nil || !strings.Contains(err.Error(), "memory passed 128 MiB") {
			t.Errorf("%s gives %v", name, err)
		}
	}
	if err := run("churn"); err != nil {
		t.Errorf("garbage gives %v", err)
	}
}

func TestStarlarkPrintsOnceToTheLog(t *testing.T) {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	r := newRig(t, "p.star", "def on_tool_call(t, a):\n  print('hello')\n  a['b'] = 1\ndef on_shutdown(): print('goodbye')").start()
	r.same(r.call("read", `{}`), `{"b":1}`)
	r.close()
	if strings.Count(log.String(), "file=p.star text=hello") != 1 || !strings.Contains(log.String(), "goodbye") {
		t.Error(log.String())
	}
}
