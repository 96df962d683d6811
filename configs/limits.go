package configs

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
)

// The decoder recurses without a bound, and spells out each key's whole path.
const (
	maxFileSize  = 4 << 20
	maxKeyNames  = 10_000
	maxNesting   = 64
	maxPathBytes = 4 * maxFileSize // of all keys together, each with its tables
)

// checkLimits finds the line from which a text would take long to decode, or
// cannot be measured because of its syntax.
func checkLimits(data []byte) (line int, problem string) {
	var parser unstable.Parser
	names, pathBytes, header := map[string]bool{}, 0, 0
	var fits func(node *unstable.Node, depth, path int) bool
	fits = func(node *unstable.Node, depth, path int) bool {
		for children := node.Children(); depth <= maxNesting && children.Next(); {
			if child := children.Node(); child.Kind == unstable.Key {
				names[string(child.Data)] = true
				depth++
			}
		}
		path += keyLength(node)
		pathBytes += path
		for children := node.Children(); depth <= maxNesting && children.Next(); {
			if child := children.Node(); child.Kind != unstable.Key && !fits(child, depth+1, path) {
				return false
			}
		}
		return depth <= maxNesting && len(names) <= maxKeyNames && pathBytes <= maxPathBytes
	}
	parser.Reset(data)
	for parser.NextExpression() {
		node := parser.Expression()
		if node.Kind != unstable.KeyValue {
			header = keyLength(node)
		}
		if !fits(node, 0, header) {
			key := node.Key()
			key.Next()
			return lineAt(data, int(key.Node().Raw.Offset)), fmt.Sprintf(
				"a config may name at most %d different keys, and nest them %d deep; in full, its keys may take %d MiB",
				maxKeyNames, maxNesting, maxPathBytes>>20)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		return lineAt(data, int(parser.Range(syntax.Highlight).Offset)), syntax.Message
	}
	return 0, ""
}

// keyLength is the length of the dotted key that node has, if any.
func keyLength(node *unstable.Node) (length int) {
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.Key {
			length += len(child.Data) + 1
		}
	}
	return length
}
