package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// Verdict is what the plugins make of one tool.
type Verdict struct {
	Hidden     string // why it is neither listed nor callable; empty if it is both
	Definition []byte // to list in place of the server's, under the same name; nil if unchanged
}

type toolKey struct{ server, name string }

func keyOf(t *call.Tool) toolKey { return toolKey{t.Server, t.Name} }

// Filter runs the list hooks over the whole catalog of the servers' tools, and
// waits for plugins that are loading. It returns one verdict for each tool, or
// nil without plugins. From then on the stage refuses the hidden tools.
func (s *Stage) Filter(ctx context.Context, tools []*call.Tool) []Verdict {
	s.catalog.Store(&tools)
	set, err := s.acquire(ctx, whenLoaded)
	if err != nil {
		return hideAll(tools, "the plugins are still loading")
	}
	if set == nil {
		return nil
	}
	defer set.users.RUnlock()
	verdicts := set.filter(ctx, tools)
	set.hidden.Store(hiddenOf(tools, verdicts))
	return verdicts
}

// catchUp filters the last catalog, unless a newer one has been. A call that
// waited for s to load found its tool in that catalog.
func (s *set) catchUp(ctx context.Context, tools *[]*call.Tool) {
	if tools != nil && s.hidden.Load() == nil && s.users.TryRLock() {
		defer s.users.RUnlock()
		s.hidden.CompareAndSwap(nil, hiddenOf(*tools, s.filter(ctx, *tools)))
	}
}

func hiddenOf(tools []*call.Tool, verdicts []Verdict) *map[toolKey]string {
	hidden := map[toolKey]string{}
	for i, verdict := range verdicts {
		if verdict.Hidden != "" {
			hidden[keyOf(tools[i])] = verdict.Hidden
		}
	}
	return &hidden
}

func hideAll(tools []*call.Tool, reason string) []Verdict {
	return slices.Repeat([]Verdict{{Hidden: reason}}, len(tools))
}

func (s *set) filter(ctx context.Context, tools []*call.Tool) []Verdict {
	if s.blind {
		return hideAll(tools, s.broken.Error())
	}
	verdicts := make([]Verdict, len(tools))
	for _, p := range s.plugins {
		if !p.has(onList) || len(tools) == 0 {
			continue
		}
		if err := s.filterBy(ctx, p, tools, verdicts); err != nil {
			reason := fmt.Sprintf("%s failed to filter the tools: %v", p, err)
			if ctx.Err() == nil {
				s.alarm("%s", reason)
			}
			return hideAll(tools, reason)
		}
	}
	return verdicts
}

// filterBy shows p the tools that are still visible, under the names that
// clients see, and adds its answer to verdicts.
func (s *set) filterBy(ctx context.Context, p *plugin, tools []*call.Tool, verdicts []Verdict) error {
	var visible []int
	var shown [][]byte
	for i, tool := range tools {
		if verdicts[i].Hidden != "" {
			continue
		}
		definition := verdicts[i].Definition
		if definition == nil {
			definition = tool.Definition
		}
		visible, shown = append(visible, i), append(shown, wire.Set(definition, "name", wire.Quote(tool.Listed)))
	}
	list, err := p.rewrite(ctx, request{hook: onList, args: [][]byte{wire.Array(shown...)}})
	if list == nil {
		return err
	}
	kept := map[string][]byte{}
	for definition := range wire.Elements(list) {
		name := wire.Get(definition, "name")
		if !wire.IsString(name) {
			return p.badValue(onList, errors.New("each tool must be a dict with a name"))
		}
		kept[wire.Text(name)] = definition
	}

	var hid, changed []string
	for at, i := range visible {
		tool := tools[i]
		switch definition := kept[tool.Listed]; {
		case definition == nil:
			verdicts[i] = Verdict{Hidden: fmt.Sprintf("the plugin %s hides this tool", p)}
			hid = append(hid, tool.Listed)
		case string(definition) != string(shown[at]):
			verdicts[i].Definition = wire.Set(definition, "name", wire.Quote(tool.Name))
			changed = append(changed, tool.Listed)
		}
		delete(kept, tool.Listed)
	}
	if hid != nil {
		s.inform("%s hides %s", p, strings.Join(hid, ", "))
	}
	if changed != nil {
		s.inform("%s changed the definition of %s", p, strings.Join(changed, ", "))
	}
	for name := range kept {
		s.warn("%s lists %q, which no server has, so it is left out; [tool_aliases] renames tools", p, name)
	}
	return nil
}
