package plugins

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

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
