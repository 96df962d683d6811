package plugins

import (
	"fmt"
	"regexp"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"spine/proxy/wire"
)

// starlarkLibrary is what a script has besides the language's own built-ins.
func starlarkLibrary(maxSize int) starlark.StringDict {
	return starlark.StringDict{
		"block": starlark.NewBuiltin("block", block),
		"range": starlark.NewBuiltin("range", boundedRange),
		"json":  jsonModule(maxSize),
		"re":    regexpModule(),
	}
}

func block(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	message := "no reason was given"
	if err := starlark.UnpackArgs(b.Name(), args, keywords, "message?", &message); err != nil {
		return nil, err
	}
	return nil, blocked(message)
}

// boundedRange exists because a built-in such as max walks a range in one
// step, which no limit could interrupt.
func boundedRange(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	numbers, err := starlark.Call(thread, starlark.Universe["range"], args, keywords)
	if err == nil && starlark.Len(numbers) > baseSteps {
		return nil, fmt.Errorf("range: it is longer than the limit of %d steps", baseSteps)
	}
	return numbers, err
}

// jsonModule differs from the standard one in keeping the order of keys, and in
// a limit on nesting, without which a server's text could overflow the stack.
func jsonModule(maxSize int) *starlarkstruct.Module {
	toJSON := func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
		var value starlark.Value
		if err := starlark.UnpackPositionalArgs(b.Name(), args, keywords, 1, &value); err != nil {
			return nil, err
		}
		text, err := encode(value, maxSize)
		return starlark.String(text), err
	}
	return &starlarkstruct.Module{Name: "json", Members: starlark.StringDict{
		"encode": starlark.NewBuiltin("json.encode", toJSON),
		"decode": starlark.NewBuiltin("json.decode", fromJSON),
		"indent": json.Module.Members["indent"],
	}}
}

func fromJSON(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
	var text string
	var fallback starlark.Value
	if err := starlark.UnpackArgs(b.Name(), args, keywords, "text", &text, "default?", &fallback); err != nil {
		return nil, err
	}
	value := wire.Trim([]byte(text))
	switch err := wire.Check(value); {
	case err == nil:
		return decode(value), nil
	case fallback != nil:
		return fallback, nil
	default:
		return nil, fmt.Errorf("%s: %w", b.Name(), err)
	}
}

// regexpModule has the names and the order of arguments of Python's re.
func regexpModule() *starlarkstruct.Module {
	compiled, _ := lru.New[string, *regexp.Regexp](256)
	module := &starlarkstruct.Module{Name: "re", Members: starlark.StringDict{}}
	define := func(name string, arity int, run func(args []string) (starlark.Value, error)) {
		module.Members[name] = starlark.NewBuiltin("re."+name, func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, keywords []starlark.Tuple) (starlark.Value, error) {
			texts, into := make([]string, arity), make([]any, arity)
			for i := range texts {
				into[i] = &texts[i]
			}
			if err := starlark.UnpackPositionalArgs(b.Name(), args, keywords, arity, into...); err != nil {
				return nil, err
			}
			return run(texts)
		})
	}
	withPattern := func(name string, arity int, run func(pattern *regexp.Regexp, args []string) starlark.Value) {
		define(name, arity, func(args []string) (value starlark.Value, err error) {
			pattern, ok := compiled.Get(args[0])
			if !ok {
				pattern, err = regexp.Compile(args[0])
				if err != nil {
					return nil, err
				}
				compiled.Add(args[0], pattern)
			}
			return run(pattern, args[1:]), nil
		})
	}

	define("escape", 1, func(args []string) (starlark.Value, error) { return starlark.String(regexp.QuoteMeta(args[0])), nil })
	withPattern("search", 2, func(pattern *regexp.Regexp, args []string) starlark.Value {
		if groups := pattern.FindStringSubmatch(args[0]); groups != nil {
			return stringList(groups)
		}
		return starlark.None
	})
	withPattern("findall", 2, func(pattern *regexp.Regexp, args []string) starlark.Value {
		return stringList(pattern.FindAllString(args[0], -1))
	})
	withPattern("split", 2, func(pattern *regexp.Regexp, args []string) starlark.Value {
		return stringList(pattern.Split(args[0], -1))
	})
	withPattern("sub", 3, func(pattern *regexp.Regexp, args []string) starlark.Value {
		return starlark.String(pattern.ReplaceAllString(args[1], args[0]))
	})
	return module
}

func stringList(texts []string) *starlark.List {
	values := make([]starlark.Value, len(texts))
	for i, text := range texts {
		values[i] = starlark.String(text)
	}
	return starlark.NewList(values)
}
