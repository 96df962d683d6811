// Package localfs is what the jail, the state guard and the cache share about
// local files: where a path really leads, which patterns it matches, and
// whether a file has changed. Its values never change once they are made.
package localfs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"spine/configs"
)

// Folded is a clean path with slashes, in a form that is equal for all the
// spellings which a file system that ignores case and normalisation takes for one.
type Folded string

// Fold folds a clean path.
func Fold(name string) Folded {
	name = filepath.ToSlash(name)
	if !isASCII(name) {
		name = norm.NFC.String(strings.ToUpper(name)) // ſ and ı have plain capitals
	}
	return Folded(strings.TrimPrefix(strings.ToLower(name), "/system/volumes/data")) // macOS shows the disk there too
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return false
		}
	}
	return true
}

// Within reports whether name is dir or lies inside it. Both are clean, and
// have slashes or the system's separators alike.
func Within[S ~string](name, dir S) bool {
	rest, ok := strings.CutPrefix(string(name), string(dir))
	return ok && (rest == "" || os.IsPathSeparator(rest[0]) || dir != "" && os.IsPathSeparator(dir[len(dir)-1]))
}

// WithinAny reports whether name is within any of dirs.
func WithinAny[S ~string](name S, dirs []S) bool {
	return slices.ContainsFunc(dirs, func(dir S) bool { return Within(name, dir) })
}

// Patterns is a list of globs over paths, which ignore letter case.
type Patterns []pattern

type pattern struct {
	source  string
	glob    string
	literal string  // every match holds it, which rules most paths out quickly
	pairs   pairSet // of literal, which rules them out more quickly still
}

// pairSet has a bit for each two bytes that stand side by side in a text. Several pairs share a bit.
type pairSet [4]uint64

func pairsOf(text string) (set pairSet) {
	for i := 1; i < len(text); i++ {
		bit := text[i-1]*37 + text[i]
		set[bit/64] |= 1 << (bit % 64)
	}
	return set
}

func (s *pairSet) within(other *pairSet) bool {
	return s[0]&^other[0]|s[1]&^other[1]|s[2]&^other[2]|s[3]&^other[3] == 0
}

// Trees compiles globs that also cover whatever is inside a matching folder.
// One that starts with /, ~ or ./ starts at the root, the home folder or dir;
// any other matches at any depth.
func Trees(dir string, globs ...string) (patterns Patterns) {
	for _, source := range globs {
		glob := strings.ReplaceAll(source, `\`, "/")
		if first, _, _ := strings.Cut(glob, "/"); !slices.Contains([]string{"", "~", ".", ".."}, first) && !filepath.IsAbs(glob) {
			patterns = append(patterns, compile(source, "**/"+path.Join(glob, "**")))
			continue
		}
		base, rest := doublestar.SplitPattern(path.Join(glob, "**"))
		base = filepath.ToSlash(configs.Resolve(dir, base))
		for _, start := range []string{base, Real(base)} {
			patterns = append(patterns, compile(source, path.Join(escape(start), rest)))
		}
	}
	return patterns
}

// Tree matches one clean path, and whatever is inside it.
func Tree(name string) Patterns { return Patterns{compile(name, path.Join(escape(name), "**"))} }

// Files compiles globs for the end of a path.
func Files(globs ...string) (patterns Patterns) {
	for _, source := range globs {
		patterns = append(patterns, compile(source, "**/"+source))
	}
	return patterns
}

var escaper = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`, `\`, `\\`)

func escape(name string) string { return escaper.Replace(name) }

func compile(source, glob string) pattern {
	p := pattern{source: source, glob: string(Fold(glob))}
	plain := p.glob
	if end := strings.IndexAny(plain, `[{\`); end >= 0 {
		plain = plain[:end]
	}
	for run := range strings.FieldsFuncSeq(plain, func(char rune) bool { return char == '*' || char == '?' }) {
		run = strings.Trim(run, "/")
		if len(run) > len(p.literal) {
			p.literal = run
		}
	}
	p.pairs = pairsOf(p.literal)
	return p
}

// Match returns the first glob that matches, as it was written, or "".
func (patterns Patterns) Match(name Folded) string {
	pairs := pairsOf(string(name))
	for i := range patterns {
		if p := &patterns[i]; p.pairs.within(&pairs) && strings.Contains(string(name), p.literal) && doublestar.MatchUnvalidated(p.glob, string(name)) {
			return p.source
		}
	}
	return ""
}
