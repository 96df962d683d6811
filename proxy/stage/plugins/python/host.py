"""Runs one plugin file for spine, with nothing but the standard library.

A request is a line of JSON that names a method of Host. Its reply is a line
with "value", with "block", or with "error" or "overrun" and a "line".
"""

from __future__ import annotations

import ast
import base64
import difflib
import inspect
import json
import os
import sys
import threading
import time
import traceback
import types
from typing import Any, BinaryIO, Dict, Iterable, Iterator


class Table(Dict[str, Any]):
    """A table of the config, whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


def as_config(value: Any) -> Table:
    """Adds the names under which MCP Spine kept some of the settings."""
    config: Table = json.loads(json.dumps(value), object_hook=Table)
    config.update(config.spine)
    rules = [Table(rule, name_pattern=rule.pattern) for rule in config.security.tools]
    config.security.update(path_policy=config.security.path, tool_policies=rules)
    return config


def assignments(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for node in body:
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    yield target.id, node.value


def static_names(tree: ast.Module, hooks: list[str], default: str) -> dict[str, str]:
    """Maps each plugin class to its name, or to "" where only running would give it."""
    constants = dict(assignments(tree.body))
    names = {"SpinePlugin": default}
    for node in ast.walk(tree):
        if not isinstance(node, ast.ClassDef) or not node.bases:
            continue
        bases = [getattr(base, "id", getattr(base, "attr", "")) for base in node.bases]
        inherited = [names[base] for base in bases if base in names]
        value = dict(assignments(node.body)).get("name")
        if not (inherited or value or any(getattr(member, "name", "") in hooks for member in node.body)):
            continue
        if isinstance(value, ast.Name):
            value = constants.get(value.id, value)
        if isinstance(value, ast.Constant) and isinstance(value.value, str):
            names[node.name] = value.value
        elif value or not inherited or any(map(sets_name, ast.walk(node))):
            names[node.name] = ""
        else:
            names[node.name] = inherited[0]
    del names["SpinePlugin"]
    return names


def sets_name(node: ast.AST) -> bool:
    stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr == "name"
    return stored or isinstance(node, ast.FunctionDef) and node.name == "name"


def stray_hooks(tree: ast.Module, hooks: list[str], has_plugin: bool) -> Iterator[tuple[int, str]]:
    """Finds functions that are meant as hooks, but would never run."""
    functions = [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    missing = [hook for hook in hooks if hook.startswith("on_tool") and all(f.name != hook for f in functions)]
    for function in functions:
        if function.name.startswith("on_") and function.name not in hooks:
            for hook in difflib.get_close_matches(function.name, missing, 1, 0.9):
                yield function.lineno, f"{function.name} is not a hook: did you mean {hook}?"
    # A class without a name may be a mixin for another file.
    classes = [node.body for node in tree.body if isinstance(node, ast.ClassDef)]
    named = [body for body in classes if "name" in dict(assignments(body))]
    for function in functions:
        if not has_plugin and function.name in hooks and any(function in body for body in [tree.body, *named]):
            yield function.lineno, f"{function.name} must be a method of a subclass of SpinePlugin"


def install(name: str, code: Any = "", **attributes: Any) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(attributes)
    exec(code, vars(module))
    return module


class Host:
    def __init__(self, replies: BinaryIO, setup: dict[str, Any]) -> None:
        self.replies = replies
        self.path: str = setup["path"]
        self.source = base64.b64decode(setup["source"])
        self.hooks: list[str] = setup["hooks"]
        self.timeout: float = setup["timeout"]
        self.api = install("spine.plugins", setup["api"])
        install("spine", __path__=[], plugins=self.api)
        self.plugins: list[Any] = []
        self.parameters: dict[tuple[int, str], list[str]] = {}
        self.deadline: float | None = None
        self.replying = threading.Lock()
        sys.path.append(os.path.dirname(self.path))

    def names(self) -> list[str]:
        tree = ast.parse(self.source, self.path)
        return list(static_names(tree, self.hooks, self.api.SpinePlugin.name).values())

    def load(self, excluded: list[str] | None) -> list[dict[str, Any]]:
        stem = os.path.splitext(os.path.basename(self.path))[0]
        tree = ast.parse(self.source, self.path)
        code = compile(tree, self.path, "exec", dont_inherit=True)
        module = install("spine_plugin_" + stem, code, __file__=self.path)
        base = self.api.SpinePlugin
        members = (value for _, value in sorted(vars(module).items()))
        kinds: Iterable[Any] = dict.fromkeys(v for v in members if isinstance(v, type) and issubclass(v, base))
        for line, problem in stray_hooks(tree, self.hooks, any(kind is not base for kind in kinds)):
            raise SyntaxError(problem, (self.path, line, 0, ""))
        bases = [base, *(kind for kind in kinds if inspect.isabstract(kind) and kind.__subclasses__())]
        self.plugins = [kind() for kind in kinds if kind not in bases and kind.name not in (excluded or [])]
        return [{"name": str(plugin.name), "lines": self.overridden(plugin)} for plugin in self.plugins]

    def overridden(self, plugin: Any) -> dict[str, int]:
        lines = {}
        for hook in self.hooks:
            method = getattr(plugin, hook)
            if getattr(method, "__func__", None) is not getattr(self.api.SpinePlugin, hook):
                code = getattr(method, "__code__", None)
                lines[hook] = code.co_firstlineno if code and code.co_filename == self.path else 0
        return lines

    def run(self, plugin: int, hook: str, server: str, args: list[Any]) -> Any:
        method = getattr(self.plugins[plugin], hook)
        if hook == "on_startup":
            args = [as_config(args[0])]
        if (plugin, hook) not in self.parameters:
            self.parameters[plugin, hook] = list(inspect.signature(method).parameters)
        further = self.parameters[plugin, hook][len(args) :]
        result = method(*args, server=server) if "server" in further else method(*args)
        if hook in ("on_startup", "on_shutdown"):
            return None
        return args[-1] if result is None else result

    def answer(self, request: bytes) -> None:
        self.deadline = time.monotonic() + self.timeout
        try:
            message = json.loads(request.decode(errors="replace"), strict=False)
            reply = encode(value=getattr(self, message["method"])(**message["params"]))
        except self.api.PluginBlockError as block:
            reply = encode(block=str(getattr(block, "message", block)))
        except BaseException as error:
            line = self.line(traceback.walk_tb(error.__traceback__))
            if isinstance(error, SyntaxError) and error.filename == self.path:
                line = error.lineno or 0
            reply = encode(error=traceback.format_exception_only(type(error), error)[-1].strip(), line=line)
        with self.replying:
            self.deadline = None
            send(self.replies, reply)

    def line(self, frames: Iterable[tuple[types.FrameType, int]]) -> int:
        """Returns the last line of the plugin's own file among frames, or 0."""
        return [0, *(line for frame, line in frames if frame.f_code.co_filename == self.path)][-1]

    def watch(self, thread: int) -> None:
        """Says where a hook is when its time runs out, and ends the process."""
        while True:
            with self.replying:
                left = self.timeout if self.deadline is None else self.deadline - time.monotonic()
                if left <= 0:
                    frames = list(traceback.walk_stack(sys._current_frames()[thread]))
                    send(self.replies, encode(overrun=True, line=self.line(reversed(frames))))
                    os._exit(1)
            time.sleep(left)


def encode(**reply: Any) -> bytes:
    text = json.dumps({"spine": 1, **reply}, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def send(replies: BinaryIO, reply: bytes) -> None:
    replies.write(reply)
    replies.flush()


def main() -> None:
    # The protocol moves to descriptors of its own, so that neither print nor
    # input, in a plugin or in a program that it starts, can reach it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    send(replies, b"\n" + encode(value="running"))

    host = Host(replies, json.loads(requests.readline())["params"])
    threading.Thread(target=host.watch, args=(threading.get_ident(),), daemon=True).start()
    send(replies, encode(value="ready"))
    for request in requests:
        host.answer(request)


if __name__ == "__main__":
    main()
