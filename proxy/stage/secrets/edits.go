package secrets

import (
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// formatOf returns the format of the one file that a call is about, if it has one.
func formatOf(c *call.Call) format {
	if paths := c.Access.Paths(); len(paths) == 1 {
		return formatOfFile(paths[0])
	}
	if names := remoteFiles(c); len(names) == 1 {
		return formatOfFile(names[0])
	}
	return unknownFormat
}

// remoteFiles returns the files or resources that a call names, on this machine or not.
func remoteFiles(c *call.Call) (names []string) {
	if c.Kind == call.KindResource {
		return []string{c.Target}
	}
	for literal := range wire.Strings(c.Args) {
		if hasWord(wire.Text(literal.Key), " path paths file filename filepath uri ") {
			names = append(names, wire.Text(c.Args[literal.Start:literal.End]))
		}
	}
	return names
}

// formatOfArgument returns the format of an argument, in a call about a file of another.
func formatOfArgument(name string, file format) format {
	switch {
	case hasWord(name, " command cmd "):
		return shellFormat
	case hasWord(name, " sql "):
		return sqlFormat
	}
	return file
}

func hasWord(name, list string) bool { return call.AnyAmong(call.Words(name), list) }

// edits restores, in texts, the arguments that replace one piece of a file by
// another, and reports which those are. A piece may start inside quotes or a
// block, so each is judged where it will stand in the file.
func (r *restoration) edits(literals []wire.String, texts []string, f format) (done map[int]bool) {
	var olds, news []int
	for i, literal := range literals {
		switch name := wire.Text(literal.Key); {
		case hasWord(name, " path name "):
		case hasWord(name, " old search find "):
			olds = append(olds, i)
		case hasWord(name, " new replace replacement "):
			news = append(news, i)
		}
	}
	if len(olds) != len(news) || len(olds) == 0 || len(r.paths) != 1 {
		return nil
	}
	done = map[int]bool{}
	file := string(r.files.content(r.paths[0]))
	for pair, i := range olds {
		j := news[pair]
		texts[i] = r.quotation(texts[i], use{name: wire.Text(literals[i].Key)}, file, f)
		before, after, found := strings.Cut(file, texts[i])
		if !found {
			before = ""
		}
		texts[j] = r.text(texts[j], use{name: wire.Text(literals[j].Key)}, surroundings{f, before, after})
		if found {
			file = before + texts[j] + after
		}
		done[i], done[j] = true, true
	}
	return done
}

// quotation restores a piece of a file as the file has it: with each secret as
// it was read, with a placeholder that was saved there, or as an earlier write left it.
func (r *restoration) quotation(text string, u use, file string, f format) string {
	problem := r.problem
	respelled := r.text(text, u, surroundings{format: f})
	spelled := r.problem == problem
	r.problem = problem
	asRead := func(keepSaved bool) string {
		return replacePlaceholders(text, func(placeholder string, _ int) string {
			if s := r.lookUp(placeholder); s != nil && (!keepSaved || !strings.Contains(file, placeholder)) {
				return s.value
			}
			return placeholder
		})
	}
	for _, candidate := range []string{asRead(true), asRead(false)} {
		if strings.Contains(file, candidate) {
			return candidate
		}
	}
	if spelled {
		return respelled
	}
	return asRead(false)
}
