package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"spine/configs"
	"spine/proxy/wire"
)

// pythonProgram is a .py file. Its hooks run one at a time, in a child that is
// started again at the next hook if it has died or was killed for overrunning.
type pythonProgram struct {
	file   file
	source []byte
	config *configs.Config
	life   context.Context // ends when the child must go at once

	turn     chan struct{} // holds a token while the child is in use
	child    *pythonChild
	known    []string  // what names returned
	excluded []string  // the names whose classes are never instantiated
	plugins  []*plugin // as the child numbers them, with nil for one that is not selected
	startup  []byte    // the argument of on_startup
}

func newPython(life context.Context, f file, source []byte, config *configs.Config) *pythonProgram {
	return &pythonProgram{file: f, source: source, config: config, life: life, turn: make(chan struct{}, 1)}
}

// ask puts a request to the child, which it starts if there is none, and decodes the answer.
func (y *pythonProgram) ask(method string, params wire.Object, into any) error {
	if y.child == nil {
		child, err := startPython(y.life, y.file, y.source, y.config)
		if err != nil {
			return err
		}
		y.child = child
	}
	value, err := y.child.exchange(method, wire.Marshal(params), 0)
	if err == nil {
		err = json.Unmarshal(value, into)
	}
	return y.fault(err)
}

// fault makes a failure of a block outside a call.
func (y *pythonProgram) fault(err error) error {
	if _, ok := errors.AsType[*fault](err); ok || err == nil {
		return err
	}
	return &fault{file: y.file.name(), cause: err.Error()}
}

func (y *pythonProgram) names() ([]string, error) {
	err := y.ask("names", wire.Object{}, &y.known)
	return y.known, err
}

func (y *pythonProgram) load(selected func(string) bool, config []byte) ([]*plugin, error) {
	y.excluded, y.startup = slices.DeleteFunc(slices.Clone(y.known), selected), config
	classes, err := y.instantiate()
	if err != nil {
		return nil, err
	}
	var started []*plugin
	y.plugins = make([]*plugin, len(classes))
	for i, class := range classes {
		if selected(class.Name) {
			y.plugins[i] = &plugin{name: class.Name, file: y.file.name(), lines: class.Lines, program: y}
			started = append(started, y.plugins[i])
		}
	}
	if err := y.each(onStartup, y.startup); err != nil || len(started) == 0 {
		y.stop()
		return nil, err
	}
	return started, nil
}

type pythonClass struct {
	Name  string
	Lines map[hook]int
}

func (y *pythonProgram) instantiate() (classes []pythonClass, err error) {
	err = y.ask("load", wire.Object{"excluded": y.excluded}, &classes)
	return classes, err
}

// each runs a hook of every plugin that has it.
func (y *pythonProgram) each(h hook, args ...[]byte) error {
	for _, p := range y.plugins {
		if p != nil && p.has(h) {
			if _, err := y.call(p, request{hook: h, args: args}); err != nil {
				return y.fault(err)
			}
		}
	}
	return nil
}

func (y *pythonProgram) call(p *plugin, r request) ([]byte, error) {
	params := wire.Marshal(wire.Object{"plugin": slices.Index(y.plugins, p), "hook": r.hook, "server": r.server})
	return y.child.exchange("run", wire.Set(params, "args", wire.Array(r.args...)), p.lines[r.hook])
}

func (y *pythonProgram) run(ctx context.Context, p *plugin, r request) ([]byte, error) {
	select {
	case y.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// A hook whose caller has gone still runs to its end, so the plugin keeps its state.
	var value []byte
	done := make(chan error, 1)
	go func() {
		err := y.revive()
		if err == nil {
			value, err = y.call(p, r)
		}
		<-y.turn
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (y *pythonProgram) revive() error {
	if y.child.alive() {
		return nil
	}
	y.stop()
	classes, err := y.instantiate()
	if err == nil && len(classes) != len(y.plugins) {
		err = y.fault(errors.New("after a restart it defines other plugins than before"))
	}
	if err == nil {
		err = y.each(onStartup, y.startup)
	}
	if err != nil {
		y.stop()
	}
	return err
}

func (y *pythonProgram) close() error {
	y.turn <- struct{}{}
	defer func() { <-y.turn }()
	defer y.stop()
	if !y.child.alive() {
		return nil
	}
	return y.each(onShutdown)
}

func (y *pythonProgram) stop() {
	if y.child != nil {
		y.child.kill()
		y.child = nil
	}
}
