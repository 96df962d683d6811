package jail

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/store/event"
)

// printWords, in the name of a tool, say that it may print files which it is not told.
const printWords = " search grep diff show blame "

// searched remembers where a session last let each server print many files,
// since a later call may fetch the rest of that output.
type searched struct{ sync.Map } // server → []string

// Results returns the stage that withholds the content of protected files from
// diffs, searches and commands. The rest of such a result stays.
func (s *Stage) Results() call.Stage { return call.NewStage("jail.results", s.handleResult) }

func (s *Stage) handleResult(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	current := s.current.Load()
	folders, prints := current.printsFrom(c)
	result := next(ctx, c)
	if !prints {
		return result
	}
	named := slices.DeleteFunc(slices.Clone(c.Access.Files), c.HoldsOutput)
	w := newWithholder(current.bounds().granting(c.Session.Grants().All()), folders, named)
	payload := scan.Payload(result)
	*payload = replaceStrings(*payload, w.filter)
	if len(w.withheld) == 0 {
		return result
	}
	names := slices.Sorted(maps.Keys(w.withheld))
	message := fmt.Sprintf("the content of protected files is withheld from this result: %.500s", strings.Join(names, ", "))
	note := event.Note{Guard: guard, Event: event.PathViolation, Severity: event.SeverityLow, Message: message}
	if path := w.withheld[names[0]]; filepath.IsAbs(path) {
		note.Grant = configs.Grant{Kind: configs.GrantPath, Value: filepath.FromSlash(path)}
	}
	c.Note(note)
	result.Notice("Note that %s. Only the user can make an exception, in `spine`.", message)
	return result
}

// printsFrom reports whether c may print local files that it does not name, and from which folders.
func (s *settings) printsFrom(c *call.Call) (folders []string, prints bool) {
	traits := s.tools.Get(c.Tool, func(t *call.Tool) toolTraits {
		server := s.config.Server(t.Server)
		return toolTraits{local: server == nil || server.Jail && server.RunsHere(), prints: call.AnyAmong(call.Words(t.Name), printWords)}
	})
	if !traits.local {
		return nil, false
	}
	for _, file := range c.Access.Files {
		if file.Mode.IsDir() && (file.Op != call.OpStat || traits.prints) {
			folders = append(folders, filepath.ToSlash(file.Path))
		}
	}
	ofCommand := c.Access.Opaque || c.FetchesOutput()
	prints = len(folders) > 0 || ofCommand || traits.prints && len(c.Access.Files) == 0
	if ofCommand && c.Session.Project != "" {
		folders = append(folders, filepath.ToSlash(c.Session.Project))
	}
	if prints && len(folders) == 0 && c.Folder != "" {
		folders = []string{filepath.ToSlash(c.Folder)}
	}
	if c.Phase != call.Whole {
		return folders, prints
	}
	earlier := call.State[searched](c.Session)
	if len(folders) > 0 || c.Access.Opaque {
		earlier.Store(c.Tool.Server, folders)
	} else if last, ok := earlier.Load(c.Tool.Server); ok && len(c.Access.Files) == 0 {
		return last.([]string), true
	}
	return folders, prints
}

// toolTraits is what the jail knows of all of a tool's calls.
type toolTraits struct{ local, prints bool }

// replaceStrings passes each string of a JSON value, but for keys, through filter.
func replaceStrings(value []byte, filter func(string) string) []byte {
	var out []byte
	done := 0
	for s := range wire.Strings(value) {
		text := wire.Text(value[s.Start:s.End])
		if filtered := filter(text); !s.IsKey && filtered != text {
			out = wire.AppendQuote(append(out, value[done:s.Start]...), filtered)
			done = s.End
		}
	}
	if out == nil {
		return value
	}
	return append(out, value[done:]...)
}
