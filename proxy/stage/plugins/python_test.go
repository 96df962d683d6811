package plugins

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/configs"
	"spine/store/event"
	"spine/testdata/wait"
)

const diary = `import os, re, subprocess, sys, time
from spine.plugins import SpinePlugin
import _shared

def note(word):
    with open(os.path.join(os.path.dirname(__file__), "diary"), "a") as file:
        file.write(word + " ")

print('{"spine":1,"value":{"forged":true}}')

class Diary(SpinePlugin):
    def on_startup(self, config):
        note("start")
        self.calls = 0
        self.seen = [config.log_level, config.servers[0].name, config.security.path_policy.allowed_roots, _shared.WORD]

    def on_tool_call(self, tool_name, arguments):
        self.calls += 1
        if tool_name == "noise":
            os.write(1, b'{"spine":1,"value":{"forged":true}}\n' + b"x" * 300000)
            subprocess.run([sys.executable, "-c", "print('{}')"])
            return {"stdin": sys.stdin.read(), "ours": [k for k in os.environ if k.startswith("SPINE_")], "seen": self.seen}
        if tool_name == "crash":
            os._exit(3)
        if tool_name == "exit":
            sys.exit("bye")
        if tool_name == "locked":
            re.match("(a*)*b", "a" * 60)
        if tool_name == "gated":
            note("waits")
            while not os.path.exists(os.path.join(os.path.dirname(__file__), "ready")):
                time.sleep(0.01)
        return {"calls": self.calls}

    def on_shutdown(self):
        note("stop")
`

func diaryRig(t *testing.T) (*rig, func() string) {
	r := newRig(t, "p.py", diary, "_shared.py", "WORD = 'shared'")
	r.config.Servers = []configs.Server{{Name: "files"}}
	return r, func() string {
		text, _ := os.ReadFile(r.path("diary"))
		return string(text)
	}
}

func TestPythonIsKeptFromTheProtocol(t *testing.T) {
	t.Setenv("SPINE_AUDIT_KEY", "private")
	r, read := diaryRig(t)
	// A module in the working directory must not stand in for one of Python's.
	r.config.Path = filepath.Join(t.TempDir(), "spine.toml")
	_ = os.WriteFile(filepath.Join(filepath.Dir(r.config.Path), "json.py"), []byte("raise SystemExit"), 0o600)
	r.same(r.start().call("noise", `{}`), `{"stdin":"","ours":[],"seen":["info","files",[],"shared"]}`)
	r.same(r.call("read", `{}`), `{"calls":2}`)
	r.config.Plugins.Enabled = false
	r.start()
	wait.Until(t, "on_shutdown", func() bool { return read() == "start stop " })
}

func TestPythonIsRestarted(t *testing.T) {
	t.Parallel()
	r, read := diaryRig(t)
	r.config.Plugins.Timeout = 3 // which a load must also meet, on a busy machine
	r.refused(r.start().call("exit", `{}`), "p.py:26: SystemExit: bye")
	r.refused(r.call("crash", `{}`), "p.py:17", "exit status 3")
	r.refused(r.call("locked", `{}`), "p.py:", "deadline")
	r.same(r.call("read", `{}`), `{"calls":1}`)
	r.same(read(), "start start start ")
}

func TestACancelledCallLeavesPythonRunning(t *testing.T) {
	r, read := diaryRig(t)
	ctx, cancel := context.WithCancel(context.Background())
	outcome := r.inBackground(func() string { return r.start().handler()(ctx, toolCall("gated", `{}`)).Outcome })
	wait.Until(t, "the hook", func() bool { return strings.Contains(read(), "waits") })
	cancel()
	r.same(outcome(), event.OutcomeCancelled)
	r.write("ready", "")
	r.same(r.call("read", `{}`), `{"calls":2}`)
}

func TestCloseEndsAHungPython(t *testing.T) {
	r, read := diaryRig(t)
	r.config.Plugins.Timeout = 3600
	answer := r.inBackground(func() string { return r.start().call("gated", `{}`) })
	wait.Until(t, "the hook", func() bool { return strings.Contains(read(), "waits") })
	r.close()
	r.refused(answer())
}

func TestOneFileMayHoldSeveralPlugins(t *testing.T) {
	r := newRig(t, "p.py", `import spine.plugins
SECOND = "second"
class B(spine.plugins.SpinePlugin):
    name = SECOND
    def on_tool_call(self, tool_name, arguments):
        return {"by": arguments.get("by", "") + self.name[0]}
class A(B):
    name: str = "first"
class Denied(B):
    name = "denied"
    def __init__(self):
        raise RuntimeError("it ran")
`)
	r.config.Plugins.DenyList = []string{"denied"}
	r.same(r.start().call("read", `{}`), `{"by":"fs"}`)
}

func TestDecoratedHooksAndAbstractBases(t *testing.T) {
	r := newRig(t, "p.py", `import abc, functools
from spine.plugins import SpinePlugin
def logged(hook):
    @functools.wraps(hook)
    def wrapper(*args, **keywords):
        return hook(*args, **keywords)
    return wrapper
class Base(SpinePlugin, abc.ABC):
    @abc.abstractmethod
    def key(self): ...
    @logged
    def on_tool_call(self, tool_name, arguments, server=""):
        return {self.key(): server}
class Mine(Base):
    def key(self):
        return "to"
    @staticmethod
    def on_tool_response(tool_name, arguments, response, server=""):
        return {**response, "from": server}
`)
	r.same(r.start().call("read", `{}`), `{"to":"files","from":"files"}`)
}

func TestMissingPythonIsNamed(t *testing.T) {
	r := newRig(t)
	r.config.Plugins.Python = r.path("no-python")
	r.write("p.py", diary)
	r.refused(r.start().call("read", `{}`), "p.py", "plugins.python", "no-python")
}

func TestAHookThatWouldNeverRunFailsTheLoad(t *testing.T) {
	const head = "from spine.plugins import SpinePlugin\n"
	for source, want := range map[string]string{
		"class A(SpinePlugin):\n  def on_tool_responses(self, *a): pass": "p.py:3: SyntaxError: on_tool_responses is not a hook: did you mean on_tool_response?",
		"def on_tool_call(*a): pass":                                     "p.py:2: SyntaxError: on_tool_call must be a method",
		"class A:\n  name = 'a'\n  def on_tool_call(self, *a): pass":     "p.py:4: SyntaxError: on_tool_call must be a method",
		"class Mixin:\n  def on_tool_call(self, *a): pass":               "",
		"class A(SpinePlugin):\n  def on_tool_call(self, *a): pass\n  def on_tool_calls(self): pass\n  def on_tool_error(self): pass": "",
	} {
		r := newRig(t, "p.py", head+source).start()
		if want == "" {
			r.same(r.call("read", `{}`), `{}`)
		} else {
			r.refused(r.call("read", `{}`), want)
		}
	}
}
