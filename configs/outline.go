package configs

import (
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// span is a range of bytes in a config.
type span struct{ start, end int }

// places says where each key, such as servers.1.env.TOKEN, stands in the text.
// A table's span runs from its name to the end of its last value.
type places map[string]span

// find returns the place of key, or of the nearest table around it.
func (p places) find(key string) span {
	for {
		if place, ok := p[key]; ok || key == "" {
			return place
		}
		key = key[:max(0, strings.LastIndexByte(key, '.'))]
	}
}

// layout is where the keys of a text stand.
type layout struct {
	places
	repeats []repeat
}

// repeat is a key that is given a value when it has one.
type repeat struct {
	key    string
	offset int
}

// outline indexes a text that has TOML's syntax.
func outline(data []byte) *layout {
	var parser unstable.Parser
	parser.Reset(data)
	p, lengths, table := &layout{places: places{}}, map[string]int{}, ""
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			p.pair(table, node)
			continue
		}
		table = ""
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			table = join(table, string(part.Data))
			p.cover(table, part.Raw)
			if node.Kind == unstable.ArrayTable && parts.IsLast() {
				lengths[table]++
			}
			if n := lengths[table]; n > 0 {
				table = index(table, n-1)
				p.cover(table, part.Raw)
			}
		}
	}
	return p
}

func (p *layout) pair(key string, node *unstable.Node) {
	p.cover(key, node.Raw)
	for parts := node.Key(); parts.Next(); {
		key = join(key, string(parts.Node().Data))
		if _, defined := p.places[key]; defined && parts.IsLast() {
			p.repeats = append(p.repeats, repeat{key, int(node.Raw.Offset)})
		}
		p.cover(key, node.Raw)
	}
	p.value(key, node.Value())
}

func (p *layout) value(key string, node *unstable.Node) {
	children := node.Children()
	for i := 0; children.Next(); i++ {
		if child := children.Node(); node.Kind == unstable.InlineTable {
			p.pair(key, child)
		} else {
			p.cover(index(key, i), child.Raw)
			p.value(index(key, i), child)
		}
	}
}

// cover extends the place of key over raw.
func (p places) cover(key string, raw unstable.Range) {
	if raw.Length == 0 {
		return
	}
	place, ok := p[key]
	if !ok {
		place.start = int(raw.Offset)
	}
	place.end = max(place.end, int(raw.Offset+raw.Length))
	p[key] = place
}

func join(table, key string) string {
	if table == "" {
		return key
	}
	return table + "." + key
}

func index(array string, i int) string { return array + "." + strconv.Itoa(i) }
