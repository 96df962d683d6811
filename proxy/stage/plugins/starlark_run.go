package plugins

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"spine/proxy/wire"
)

const (
	baseSteps    = 10_000_000 // for one run of a hook
	stepsPerByte = 50         // more, for each byte of its arguments
	checkEvery   = 100        // steps between looks at the clock
	maxCallDepth = 5 * wire.MaxDepth
)

// starlarkRun is one execution, with its limits.
type starlarkRun struct {
	starlark.Thread
	ctx, life context.Context
	timeout   time.Duration
	started   time.Time
	maxSteps  uint64

	args                 starlark.Tuple
	result               starlark.Value
	unconverted, touched arguments
}

func (s *starlarkProgram) newRun(ctx context.Context, size int) *starlarkRun {
	r := &starlarkRun{ctx: ctx, life: s.life, timeout: s.timeout, started: time.Now(), maxSteps: baseSteps + stepsPerByte*uint64(size)}
	r.Print, r.OnMaxSteps, r.Load = r.print, r.check, refuseLoad
	r.SetMaxExecutionSteps(checkEvery)
	return r
}

func (r *starlarkRun) check(*starlark.Thread) {
	switch {
	case r.Steps >= r.maxSteps:
		r.Cancel(fmt.Sprintf("it overran its limit of %d steps", r.maxSteps))
	case r.CallStackDepth() > maxCallDepth:
		r.Cancel(fmt.Sprintf("its calls nest deeper than %d", maxCallDepth))
	case time.Since(r.started) > r.timeout:
		r.Cancel(overrun(r.timeout))
	case r.ctx.Err() != nil || r.life.Err() != nil:
		r.Cancel("spine no longer waits for it")
	}
	r.SetMaxExecutionSteps(r.Steps + checkEvery)
}

// print waits for the run that has every argument, so that it happens once.
func (r *starlarkRun) print(_ *starlark.Thread, text string) {
	if r.unconverted != 0 {
		r.touch(r.unconverted)
		return
	}
	slog.Info("a plugin printed", "file", r.CallFrame(1).Pos.Filename(), "text", text)
}

func refuseLoad(*starlark.Thread, string) (starlark.StringDict, error) {
	return nil, errors.New("a plugin is one file, and json and re are there without loading")
}

// arguments is a set of a hook's arguments, a bit for each.
type arguments uint8

const everyArgument = ^arguments(0)

// touch ends the run, because it needs these arguments.
func (r *starlarkRun) touch(needed arguments) {
	r.touched |= needed
	r.Cancel("an argument is needed")
}

// passesThrough reports whether the hook returned its last argument unread.
func (r *starlarkRun) passesThrough() bool {
	unread, ok := r.result.(*standIn)
	return ok && r.args[len(r.args)-1] == starlark.Value(unread)
}

// standIn takes the place of an argument that is not converted yet. Whatever a
// script does with a value, but for handing it on, reaches one of its methods.
type standIn struct {
	run      *starlarkRun
	argument arguments
}

func (s *standIn) touch() { s.run.touch(s.argument) }

func (s *standIn) Freeze()                             {}
func (s *standIn) Type() string                        { s.touch(); return "argument" }
func (s *standIn) String() string                      { s.touch(); return "" }
func (s *standIn) Truth() starlark.Bool                { s.touch(); return false }
func (s *standIn) Hash() (uint32, error)               { s.touch(); return 0, nil }
func (s *standIn) Attr(string) (starlark.Value, error) { s.touch(); return nil, nil }
func (s *standIn) AttrNames() []string                 { s.touch(); return nil }

func (s *standIn) CompareSameType(syntax.Token, starlark.Value, int) (bool, error) {
	s.touch()
	return false, nil
}

func (s *standIn) Get(starlark.Value) (starlark.Value, bool, error) {
	s.touch()
	return starlark.None, true, nil
}
