package plugins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"spine/configs"
)

// starlarkProgram is a .star file: one plugin, whose hooks are its functions.
// Its globals are frozen after on_startup, so hooks run concurrently.
type starlarkProgram struct {
	life    context.Context
	file    file
	source  []byte
	timeout time.Duration
	maxSize int // of what a hook returns
	maxHeap uint64

	plugin    *plugin // once started
	functions map[hook]*starlark.Function
}

func newStarlark(life context.Context, f file, source []byte, config *configs.Config) *starlarkProgram {
	return &starlarkProgram{
		life: life, file: f, source: source,
		timeout: config.Plugins.Timeout.Duration(), maxSize: config.Security.MaxMessageSize, maxHeap: baseHeap,
	}
}

func (s *starlarkProgram) parse() (*syntax.File, error) {
	// The parser would take a NUL for the end of the file, and another encoding's
	// keywords would never match.
	if at := bytes.IndexAny(s.source, "\x00\ufffd"); at >= 0 {
		return nil, &fault{s.file.name(), 1 + bytes.Count(s.source[:at], []byte("\n")), "this is not UTF-8 text"}
	}
	options := syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	return options.Parse(s.file.name(), s.source, 0)
}

func (s *starlarkProgram) names() ([]string, error) {
	tree, err := s.parse()
	if err != nil {
		return nil, s.fault(err, 0)
	}
	name := s.file.stem()
	for _, statement := range tree.Stmts {
		if assignment, ok := statement.(*syntax.AssignStmt); ok {
			if target, ok := assignment.LHS.(*syntax.Ident); ok && target.Name == "name" {
				name = ""
				if literal, ok := assignment.RHS.(*syntax.Literal); ok && assignment.Op == syntax.EQ {
					name, _ = literal.Value.(string)
				}
			}
		}
	}
	return []string{name}, nil
}

func (s *starlarkProgram) load(selected func(string) bool, config []byte) ([]*plugin, error) {
	globals, err := s.execute()
	if err != nil {
		return nil, s.fault(err, 0)
	}
	p := &plugin{name: s.file.stem(), file: s.file.name(), lines: map[hook]int{}, program: s}
	if name, ok := starlark.AsString(globals["name"]); ok {
		p.name = name
	}
	if !selected(p.name) {
		return nil, nil
	}
	s.functions = map[hook]*starlark.Function{}
	for _, name := range globals.Keys() {
		if !strings.HasPrefix(name, "on_") {
			continue
		}
		function, ok := globals[name].(*starlark.Function)
		if !ok {
			return nil, &fault{file: p.file, cause: name + " must be a function"}
		}
		line := int(function.Position().Line)
		if !slices.Contains(hooks, hook(name)) {
			return nil, &fault{p.file, line, fmt.Sprintf("%s is not a hook; the hooks are %v", name, hooks)}
		}
		s.functions[hook(name)], p.lines[hook(name)] = function, line
	}
	if len(p.lines) == 0 {
		return nil, &fault{file: p.file, cause: fmt.Sprintf("it defines none of the hooks %v", hooks)}
	}
	if p.has(onStartup) {
		if _, err := s.call(s.life, request{hook: onStartup, args: [][]byte{config}}); err != nil {
			return nil, s.fault(err, p.lines[onStartup])
		}
	}
	globals.Freeze()
	s.plugin = p
	return []*plugin{p}, nil
}

func (s *starlarkProgram) execute() (starlark.StringDict, error) {
	tree, err := s.parse()
	if err != nil {
		return nil, err
	}
	library := starlarkLibrary(s.maxSize)
	compiled, err := starlark.FileProgram(tree, library.Has)
	if err != nil {
		return nil, err
	}
	return compiled.Init(&s.newRun(s.life, 0).Thread, library)
}

func (s *starlarkProgram) run(ctx context.Context, p *plugin, r request) ([]byte, error) {
	result, err := s.call(ctx, r)
	if words, ok := errors.AsType[blocked](err); ok {
		return nil, words
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, s.fault(err, p.lines[r.hook])
	}
	out, err := encode(result, s.maxSize)
	if err != nil {
		return nil, p.badValue(r.hook, err)
	}
	return out, nil
}

// call runs a hook. The result of one that returns None is its last argument.
func (s *starlarkProgram) call(ctx context.Context, r request) (starlark.Value, error) {
	size := 0
	args := make(starlark.Tuple, len(r.args))
	for i, arg := range r.args {
		size += len(arg)
		args[i] = decode(arg)
	}
	function := s.functions[r.hook]
	var keywords []starlark.Tuple
	for i := len(r.args); i < function.NumParams(); i++ {
		if name, _ := function.Param(i); name == "server" {
			keywords = []starlark.Tuple{{starlark.String(name), starlark.String(r.server)}}
		}
	}
	result, err := starlark.Call(&s.newRun(ctx, size).Thread, function, args, keywords)
	if result == starlark.None && len(args) > 0 {
		result = args[len(args)-1]
	}
	return result, err
}

func (s *starlarkProgram) close() error {
	if s.plugin == nil || !s.plugin.has(onShutdown) {
		return nil
	}
	if _, err := s.call(s.life, request{hook: onShutdown}); err != nil {
		return s.fault(err, s.plugin.lines[onShutdown])
	}
	return nil
}

// fault finds the line of err, or else uses the one given.
func (s *starlarkProgram) fault(err error, line int) *fault {
	if known, ok := errors.AsType[*fault](err); ok {
		return known
	}
	f := &fault{s.file.name(), line, err.Error()}
	if failed, ok := errors.AsType[*starlark.EvalError](err); ok {
		f.cause = strings.TrimPrefix(failed.Msg, "Starlark computation cancelled: ")
		for _, frame := range failed.CallStack {
			if frame.Pos.Line > 0 {
				f.line = int(frame.Pos.Line)
			}
		}
	} else if malformed, ok := errors.AsType[syntax.Error](err); ok {
		f.line, f.cause = int(malformed.Pos.Line), malformed.Msg
		if malformed.Pos.Col == 1 && strings.HasPrefix(f.cause, "got newline") {
			f.line-- // the parser stands after the line that ended too early
		}
	} else if unresolved, ok := errors.AsType[resolve.ErrorList](err); ok {
		f.line, f.cause = int(unresolved[0].Pos.Line), unresolved[0].Msg
	}
	return f
}
