package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

func (r *run) getsHooks(in *installation) bool { return in.Hooks != nil && r.Connect && !r.NoHooks }

// rewriteHooks adds a plan's hooks to one of its client's files.
func (r *run) rewriteHooks(change *rewrite, p *plan) (err error) {
	if p.hooks == nil {
		return nil
	}
	before, h := change.text, p.hooks.handler(r.Path)
	if change.Path == p.hooks.path {
		change.text, err = p.hooks.install(before, h)
		change.Hooked = !bytes.Equal(before, change.text)
	}
	if change.Path != p.Path || !p.hooks.NeedsTrust {
		return err
	}
	document, err := p.hooks.read()
	if err != nil {
		return err
	}
	states, err := p.parse(p.Path, before, trustTable())
	if err != nil {
		return err
	}
	var stale []string
	var fresh []entry
	for _, event := range p.hooks.Events() {
		key, hash := p.hooks.trust(document, event, h)
		state, present := states.entry(key)
		if valueAt(state.fields, "trusted_hash") == hash {
			continue
		}
		if present {
			stale = append(stale, key)
		}
		fresh = append(fresh, entry{name: key, source: states.format.source(nil, states.keys, key, map[string]any{"trusted_hash": hash})})
		change.Trusted = append(change.Trusted, key)
	}
	if len(fresh) > 0 {
		change.text, err = states.edited(tableEdit{states.keys, stale, fresh})
	}
	return err
}

// undoHooks returns text without the hooks and the trust that a step gave it.
func (s step) undoHooks(client Client, text []byte) ([]byte, error) {
	if s.Hooked {
		return client.hookFile().uninstall(text)
	}
	if s.Trusted == nil {
		return text, nil
	}
	states, err := client.parse(s.Path, text, trustTable())
	if err != nil {
		return nil, err
	}
	present := slices.DeleteFunc(slices.Clone(s.Trusted), func(key string) bool { return valueAt(objectAt(states.document, states.keys...), key) == nil })
	return states.edited(tableEdit{keys: states.keys, remove: present})
}

// ErrNoHook means that a client has hooks, and spine's is not among them.
var ErrNoHook = errors.New("its own tools do not pass spine")

// CheckHook reports whether the client has hooks, and says why spine's would not guard its tools with this config.
func (c Connection) CheckHook(config string) (hasHooks bool, err error) {
	f := c.hookFile()
	if f == nil {
		return false, nil
	}
	document, err := f.read()
	if err != nil {
		return true, err
	}
	settings := document
	if f.NeedsTrust {
		settings = c.installation.user.document
	}
	for _, event := range f.Events() {
		_, _, found := f.find(document, event)
		words := f.spineHook(found)
		var h handler
		_ = json.Unmarshal(encodeJSON(found), &h) // what is amiss stays zero
		key, hash := f.trust(document, event, h)
		state := objectAt(settings, append(trustTable(), key)...)
		switch {
		case found == nil && event == f.Before:
			return true, ErrNoHook
		case found == nil:
			return true, fmt.Errorf("%s has no hook of spine's for %s", f.path, event)
		case filepath.IsAbs(words[0]) && !exists(words[0]):
			return true, fmt.Errorf("its hook starts %s, which is not there", words[0])
		case !sameFile(configIn(words, ""), config):
			return true, fmt.Errorf("its hook runs spine with %s", configIn(words, ""))
		case h.Timeout > 0 && h.Timeout < int64(hookTimeout/f.TimeoutUnit):
			return true, fmt.Errorf("its hook's timeout is under %s, so a held tool would run", hookTimeout)
		case valueAt(settings, f.Switch...) == f.Off:
			return true, fmt.Errorf("%w, since %s is %t", ErrNoHook, strings.Join(f.Switch, "."), f.Off)
		case f.NeedsTrust && (state["trusted_hash"] != hash || state["enabled"] == false):
			return true, fmt.Errorf("its hook for %s is not trusted, or is switched off", event)
		}
	}
	return true, nil
}
