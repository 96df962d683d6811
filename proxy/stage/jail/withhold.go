package jail

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

const (
	marker = "[spine: protected content withheld]"

	// Bounds on the search for lines of protected files, which starts at the top of each folder.
	maxListed     = 4096
	maxKnownLines = 512
	minKnownLine  = 12
	unlisted      = " .git node_modules site-packages __pycache__ vendor target "
)

// withholder takes the content of protected files out of one result. It knows a
// line by the file that the output puts it under, or else by its text.
type withholder struct {
	*bounds
	folders  []string
	known    map[string]string // a line of a protected file here → that file
	withheld map[string]string // a file as the output names it → its path
}

func newWithholder(b *bounds, folders []string, named []call.File) *withholder {
	w := &withholder{bounds: b, folders: folders, known: map[string]string{}, withheld: map[string]string{}}
	var public []string // files that the model may read, and that may share lines with the protected ones
	for _, file := range named {
		public = append(public, file.Path)
	}
	queue := slices.Clone(folders)
	for listed := 0; len(queue) > 0 && listed < maxListed; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0])
		listed += len(entries)
		for _, entry := range entries {
			switch name := path.Join(queue[0], entry.Name()); {
			case entry.IsDir() && !call.Among(entry.Name(), unlisted):
				queue = append(queue, name)
			case entry.IsDir():
			case w.isSecret(name):
				w.learn(name)
			case entry.Type().IsRegular() && b.templates.Match(localfs.Fold(name)) != "":
				public = append(public, name)
			}
		}
	}
	for _, name := range public {
		if len(w.known) > 0 {
			eachLine(name, func(line string) { delete(w.known, line) })
		}
	}
	return w
}

func (w *withholder) learn(name string) {
	eachLine(name, func(line string) {
		if len(line) >= minKnownLine && len(w.known) < maxKnownLines && !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "-----") {
			w.known[line] = name
		}
	})
}

func eachLine(name string, use func(line string)) {
	content, _ := readSmall(name)
	for line := range bytes.Lines(content) {
		use(string(bytes.TrimSpace(line)))
	}
}

// locate returns where a file that the output names lies, and whether it is there now.
func (w *withholder) locate(name string) (found string, exists bool) {
	name = filepath.ToSlash(name)
	places := []string{path.Clean(name)}
	if !filepath.IsAbs(name) && len(w.folders) > 0 {
		places = nil
		for _, folder := range w.folders {
			places = append(places, path.Join(folder, name))
		}
	}
	for _, place := range places {
		if _, exists := localfs.StampOf(place); exists && filepath.IsAbs(place) {
			return place, true
		}
	}
	return places[0], false
}

// section is the run of lines below a header that names a file.
type section struct {
	isDiff    bool
	inHunk    bool
	protected string // the file as the output names it, if it is protected
	path      string
}

func (w *withholder) filter(text string) string {
	if trimmed := strings.TrimSpace(text); len(trimmed) > 2 && strings.Contains("[{", trimmed[:1]) && wire.Check([]byte(trimmed)) == nil {
		return string(replaceStrings([]byte(text), w.filter))
	}
	var out strings.Builder
	var in *section
	marked := false
	for rest := text; rest != ""; {
		line, after, _ := strings.Cut(rest, "\n")
		whole := rest[:len(rest)-len(after)]
		rest = after
		opened := w.header(strings.TrimSuffix(line, "\r"), after, in)
		switch {
		case opened != nil:
			in, marked = opened, false
		case in != nil && in.isDiff && !in.continues(line):
			in = nil
		}
		switch {
		case in == nil:
			out.WriteString(w.looseLine(line) + whole[len(line):])
		case opened != nil || in.protected == "" || in.isDiff && !in.inHunk:
			out.WriteString(whole)
		case !marked:
			out.WriteString(marker + whole[len(line):])
			w.withheld[in.protected], marked = in.path, true
		}
	}
	return out.String()
}

// header returns the section that a line opens, or nil: a file of a unified
// diff, or one of those that head and tail print.
func (w *withholder) header(line, after string, in *section) *section {
	var names []string
	s := &section{isDiff: true}
	switch {
	case strings.HasPrefix(line, "--- ") && strings.HasPrefix(after, "+++ "):
		next, _, _ := strings.Cut(after, "\n")
		names = []string{line[4:], strings.TrimSuffix(next[4:], "\r")}
	case strings.HasPrefix(line, "==> ") && strings.HasSuffix(line, " <==") && len(line) > 8 && (in == nil || !in.isDiff):
		names, s.isDiff = []string{line[4 : len(line)-4]}, false
	default:
		return nil
	}
	for _, name := range names {
		name, _, _ = strings.Cut(name, "\t")
		if unquoted, err := strconv.Unquote(name); err == nil { // as git writes an unusual name
			name = unquoted
		}
		if s.isDiff && len(name) > 2 && name[1] == '/' {
			name = name[2:] // git's a/ and b/
		}
		if found, _ := w.locate(name); w.isSecret(found) {
			s.protected, s.path = name, found
		}
	}
	return s
}

// continues reports whether a line still belongs to the diff of one file.
func (s *section) continues(line string) bool {
	s.inHunk = s.inHunk || strings.HasPrefix(line, "@@")
	return line == "" || strings.Contains("@ +-\\\r", line[:1])
}

// looseLine filters a line under no header, such as grep's FILE:NUMBER:TEXT.
func (w *withholder) looseLine(line string) string {
	for start, fields := 0, 0; fields < 2; fields++ { // git grep puts a revision first, and Windows a drive
		length := strings.IndexByte(line[start:], ':')
		if length < 0 {
			break
		}
		end := start + length
		for _, name := range slices.Compact([]string{line[start:end], line[:end]}) {
			name = strings.TrimLeftFunc(name, func(char rune) bool { return unicode.IsSpace(char) || unicode.IsSymbol(char) })
			if !strings.ContainsAny(name, "./_") || strings.HasPrefix(line[end:], ": ") {
				continue
			}
			found, exists := w.locate(name)
			if (exists || len(w.folders) == 0 && !strings.Contains(name, " ")) && (w.isSecret(found) || w.isSecret(localfs.Real(found))) {
				w.withheld[name] = found
				return line[:end+1] + marker
			}
			if exists {
				return line
			}
		}
		start = end + 1
	}
	for known, file := range w.known {
		if strings.Contains(line, known) {
			line = strings.ReplaceAll(line, known, marker)
			w.withheld[file] = file
		}
	}
	return line
}
