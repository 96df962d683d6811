package router

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

const (
	popularityPeriod   = 30 * 24 * time.Hour
	popularityPatience = 3 * time.Second

	maxDescription = 2000   // bytes; Claude Code cuts the rest
	maxIndex       = 12_000 // bytes of names
)

// List returns those of a session's visible tools that are listed, in their
// order, and the router's meta-tools as they are shown beside them. A fixed
// list does not follow the session's calls.
func (r *Router) List(s *call.Session, visible []*call.Tool, fixed bool) (listed, meta []*call.Tool) {
	config := s.Config(r.config.Load())
	routing, meta := config.Routing, r.toolsOf(config)
	if routing.MaxTools == 0 || len(visible) <= routing.MaxTools {
		return visible, meta
	}
	var context []toolID
	if !fixed {
		_, context = call.State[session](s).state()
	}
	chosen := choose(visible, routing, context, r.popularity())
	var hidden []*call.Tool
	for _, t := range visible {
		if chosen[t] {
			listed = append(listed, t)
		} else {
			hidden = append(hidden, t)
		}
	}
	meta[0] = withIndex(meta[0], hidden)
	return listed, meta
}

// choose picks max_tools: always_include, then the session's context, then the
// most used, and then the first tools of each server in turn.
func choose(visible []*call.Tool, routing configs.Routing, context []toolID, popularity map[toolID]int) map[*call.Tool]bool {
	type candidate struct {
		tool         *call.Tool
		class, place int
	}
	candidates, ofServer := make([]candidate, len(visible)), map[string]int{}
	for i, t := range visible {
		ofServer[t.Server]++
		if at := slices.IndexFunc(routing.AlwaysInclude, func(pattern string) bool { return configs.Match(pattern, t.Names...) }); at >= 0 {
			candidates[i] = candidate{t, 0, at}
		} else if at := slices.Index(context, idOf(t)); at >= 0 {
			candidates[i] = candidate{t, 1, at}
		} else if at, used := popularity[idOf(t)]; used {
			candidates[i] = candidate{t, 2, at}
		} else {
			candidates[i] = candidate{t, 3, ofServer[t.Server]}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.class-b.class, a.place-b.place) })
	chosen := map[*call.Tool]bool{}
	for _, c := range candidates[:routing.MaxTools] {
		chosen[c.tool] = true
	}
	return chosen
}

// loadPopularity gives each tool that has been used its place, from 0.
func (r *Router) loadPopularity() map[toolID]int {
	ctx, cancel := context.WithTimeout(context.Background(), popularityPatience)
	defer cancel()
	used, err := r.host.Store.MostUsed(ctx, time.Now().Add(-popularityPeriod))
	if err != nil {
		slog.Warn("listing tools without regard to past use", "error", err)
	}
	places := make(map[toolID]int, len(used))
	for i, group := range used {
		places[toolID{group.Server, group.Tool}] = i
	}
	return places
}

// withIndex returns spine_set_context with the names of the hidden tools. What
// its description has no room for goes on in that of its parameter.
func withIndex(setContext *call.Tool, hidden []*call.Tool) *call.Tool {
	shown := *setContext
	text, rest := wire.Text(wire.Get(shown.Definition, "description"))+" Unlisted tools, for spine_call:", ""
	for _, line := range indexLines(hidden) {
		if rest == "" && len(text)+len(line) < maxDescription {
			text += "\n" + line
		} else {
			rest += "\n" + line
		}
	}
	if rest != "" {
		text += "\nMore under task."
		task := wire.Object{"type": "string", "description": "More unlisted tools:" + rest}
		schema := wire.Set(wire.Get(shown.Definition, "inputSchema"), "properties", wire.Marshal(wire.Object{"task": task}))
		shown.Definition = wire.Set(shown.Definition, "inputSchema", schema)
	}
	shown.Definition = wire.Set(shown.Definition, "description", wire.Quote(text))
	return &shown
}

// indexLines gives a line of names for each server. Where they exceed maxIndex,
// the largest servers have theirs cut.
func indexLines(hidden []*call.Tool) []string {
	var servers []string
	names := map[string][]string{}
	for _, t := range hidden {
		if names[t.Server] == nil {
			servers = append(servers, t.Server)
		}
		names[t.Server] = append(names[t.Server], t.Listed)
	}
	each := 0 // names that fit for every server
	for size, grew := 0, true; grew && size < maxIndex; each++ {
		grew = false
		for _, list := range names {
			if each < len(list) {
				size, grew = size+len(list[each])+1, true
			}
		}
	}
	lines := make([]string, len(servers))
	for i, server := range servers {
		list := names[server]
		lines[i] = server + ": " + strings.Join(list[:min(len(list), each)], " ")
		if len(list) > each {
			lines[i] += fmt.Sprintf(" (and %d more)", len(list)-each)
		}
	}
	return lines
}
