package configs

import (
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Decoding is quadratic in the keys of a table, and outlining in their depth.
const (
	maxFileSize = 4 << 20
	maxKeyNames = 10_000
	maxNesting  = 64
)

// checkLimits refuses a text that would take long to read. It leaves mistakes
// of syntax to the decoder.
func checkLimits(path string, data []byte) error {
	var parser unstable.Parser
	names := map[string]bool{}
	var fits func(node *unstable.Node, depth int) bool
	fits = func(node *unstable.Node, depth int) bool {
		for children := node.Children(); depth <= maxNesting && children.Next(); {
			if child := children.Node(); child.Kind == unstable.Key {
				names[string(child.Data)], depth = true, depth+1
			} else if !fits(child, depth+1) {
				return false
			}
		}
		return depth <= maxNesting && len(names) <= maxKeyNames
	}
	for parser.Reset(data); parser.NextExpression(); {
		if node := parser.Expression(); !fits(node, 0) {
			key := node.Key()
			key.Next()
			return &Error{path, parser.Shape(key.Node().Raw).Start.Line,
				fmt.Sprintf("a config may name at most %d different keys, and nest them %d deep", maxKeyNames, maxNesting)}
		}
	}
	return nil
}
