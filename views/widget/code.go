package widget

import (
	"path/filepath"
	"strings"
	"unicode"

	"spine/themes"
)

// language is as much of a file's syntax as can be told from one line.
type language struct {
	extensions string
	comments   []string // each runs to the end of the line
	quotes     string
	keywords   string
}

const (
	literals  = " true false null nil None True False "
	cKeywords = " if else for while do switch case default break continue return goto try catch finally throw new class struct enum" +
		" interface import export package public private protected static const void this extends implements "
)

// languageOf goes by a file's extension. Prose and unknown files get the zero language.
func languageOf(path string) language {
	slashes, hash := []string{"//", "/*"}, []string{"#"}
	extension := " " + strings.ToLower(filepath.Base(path)[strings.LastIndexByte(filepath.Base(path), '.')+1:]) + " "
	for _, l := range []language{
		{" go ", slashes, "\"'`", cKeywords + "func var type range map chan go defer select "},
		{" js jsx mjs cjs ts tsx vue svelte ", slashes, "\"'`", cKeywords + "function var let async await from of in type yield typeof "},
		{" rs ", slashes, `"`, cKeywords + "fn let mut pub use mod impl trait match loop in as async await where "},
		{" c h cc cpp hpp cs java kt swift scala dart php zig proto css scss ", slashes, `"'`,
			cKeywords + "fun func function val var let using namespace typedef override int char bool "},
		{" py pyi star rb ", hash, `"'`, cKeywords + "def elif from as with in is not and or lambda pass raise except yield async await end "},
		{" sh bash zsh ps1 makefile mk dockerfile ", hash, `"'`, " if then elif else fi for in while do done case esac function return export local "},
		{" toml yaml yml ini cfg conf env tf ", hash, `"'`, ""},
		{" json jsonc jsonl ipynb ", slashes, `"`, ""},
		{" sql lua ", []string{"--"}, `"'`, " SELECT FROM WHERE INSERT INTO VALUES UPDATE SET DELETE CREATE ALTER DROP TABLE INDEX JOIN ON AND OR NOT" +
			" function local if then else end return "},
		{" html xml svg ", []string{"<!--"}, `"`, ""},
	} {
		if strings.Contains(l.extensions, extension) {
			return l
		}
	}
	return language{}
}

// maxColoured is the longest line that gets colours; a longer one is not for reading.
const maxColoured = 2048

// colour highlights one line. What it does not know has the role plain.
func (l language) colour(text string, plain themes.Role) (line Line) {
	if l.extensions == "" || len(text) > maxColoured {
		return Text(plain, text)
	}
	for afterSpace := true; text != ""; {
		role, length := l.token(text, afterSpace)
		if role == themes.Plain {
			role = plain
		}
		line = append(line, Text(role, text[:length])...)
		afterSpace, text = text[length-1] == ' ', text[length:]
	}
	return line
}

func (l language) token(text string, afterSpace bool) (themes.Role, int) {
	for _, comment := range l.comments {
		if afterSpace && strings.HasPrefix(text, comment) {
			return themes.Muted, len(text)
		}
	}
	if strings.IndexByte(l.quotes, text[0]) >= 0 {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case text[0]:
				return themes.String, i + 1
			}
		}
	}
	length := strings.IndexFunc(text+" ", func(r rune) bool {
		return r <= unicode.MaxASCII && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	switch word := " " + text[:length] + " "; {
	case length == 0:
		return themes.Plain, 1
	case unicode.IsDigit(rune(text[0])), strings.Contains(literals, word):
		return themes.Number, length
	case strings.Contains(l.keywords, word):
		return themes.Key, length
	}
	return themes.Plain, length
}
