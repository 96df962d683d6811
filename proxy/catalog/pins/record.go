package pins

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// listing is what a server last listed to this proxy.
type listing struct {
	digest  string
	tools   []*call.Tool
	pending map[string]string // diffs by name
	stored  string            // the record that pending was last refreshed from
	first   bool              // it may come from the catalog cache, and be older than what another proxy saw
	failure error
}

func digestOf(tools []*call.Tool) string {
	hash := sha256.New()
	for _, tool := range tools {
		hash.Write(tool.Definition)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// record is a server's value in the table. Definitions are kept as the server
// sent them, by name.
type record struct {
	// Settled is the digest of a listing in which all is accepted. It comes
	// first, so that an unchanged server costs no decoding.
	Settled  string            `json:"settled"`
	Accepted map[string]string `json:"accepted"`
	Reported map[string]string `json:"reported"` // the latest, where that is not accepted
	// Variants are accepted too: the server lists them to other kinds of client.
	Variants map[string][]string `json:"variants,omitempty"`
}

func isSettled(stored []byte, digest string) bool {
	return bytes.HasPrefix(stored, []byte(`{"settled":"`+digest+`"`))
}

func decode(stored []byte) (*record, error) {
	r := &record{Accepted: map[string]string{}, Reported: map[string]string{}, Variants: map[string][]string{}}
	if stored == nil {
		return r, nil
	}
	if err := json.Unmarshal(stored, r); err != nil {
		return nil, fmt.Errorf("the pins are damaged: %w", err)
	}
	return r, nil
}

// maxUnlisted is how many pins of tools that a server no longer lists are kept.
// Past it they go, and such a tool is new if it comes back.
const maxUnlisted = 1000

// encode returns the record as of l. settled says that all of l is accepted.
func (r *record) encode(l *listing, settled bool) []byte {
	r.Settled = ""
	if settled {
		r.Settled = l.digest
	}
	if len(r.Accepted)+len(r.Reported) > 2*len(l.tools)+maxUnlisted {
		listed := map[string]bool{}
		for _, tool := range l.tools {
			listed[tool.Name] = true
		}
		unlisted := func(name, _ string) bool { return !listed[name] }
		maps.DeleteFunc(r.Accepted, unlisted)
		maps.DeleteFunc(r.Reported, unlisted)
		maps.DeleteFunc(r.Variants, func(name string, _ []string) bool { return !listed[name] })
	}
	return wire.Marshal(r)
}

// maxVariants is how many further definitions a tool keeps. The oldest go.
const maxVariants = 7

// accept pins a tool's definition. One that has variants keeps the last among them,
// since that may be what another kind of client still gets.
func (r *record) accept(tool *call.Tool) {
	if r.Variants[tool.Name] != nil {
		r.addVariant(tool.Name, r.Accepted[tool.Name])
	}
	r.Accepted[tool.Name] = string(tool.Definition)
	delete(r.Reported, tool.Name)
}

func (r *record) addVariant(name, definition string) {
	variants := r.Variants[name]
	r.Variants[name] = append(variants[max(0, len(variants)+1-maxVariants):], definition)
}

func (r *record) isVariant(tool *call.Tool) bool {
	return slices.ContainsFunc(r.Variants[tool.Name], func(variant string) bool { return same(variant, string(tool.Definition)) })
}

func (r *record) accepts(tool *call.Tool) bool {
	return same(r.Accepted[tool.Name], string(tool.Definition)) || r.isVariant(tool)
}

// see notes a tool's definition, and returns the last one if that was another.
// In a listing that may be stale, the accepted definition is no news.
func (r *record) see(tool *call.Tool, mayBeStale bool) (before string, changed bool) {
	before, now := cmp.Or(r.Reported[tool.Name], r.Accepted[tool.Name]), string(tool.Definition)
	if same(before, now) || r.isVariant(tool) || mayBeStale && same(r.Accepted[tool.Name], now) {
		return "", false
	}
	r.Reported[tool.Name] = now
	if same(r.Accepted[tool.Name], now) {
		delete(r.Reported, tool.Name)
	}
	return before, true
}
