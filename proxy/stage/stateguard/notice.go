package stateguard

import (
	"fmt"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/store/event"
)

// scanMargin is how much of a file beyond its snippet is scanned, so that a
// secret which the snippet cuts through is still seen whole.
const scanMargin = 16 << 10

// notify tells the model of files that have changed since it read them, once for each change.
func (s *Stage) notify(c *call.Call, r *call.Result, current *settings) {
	view := viewOf(c.Session)
	from := view.notified.Load()
	if from == s.manifest.changes.Load() || current.MaxPinFiles == 0 {
		return
	}
	paths, to := s.manifest.since(from)
	view.notified.Store(to)
	var lines []string
	count := 0
	for _, file := range view.known(paths) {
		now := s.manifest.glance(file.path)
		if !view.isStale(file, now) || !view.tell(file, now) {
			continue
		}
		count++
		if count <= current.MaxPinFiles {
			lines = append(lines, s.describe(file.path, now, current))
		}
	}
	if count == 0 {
		return
	}
	if count > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", count-len(lines)))
	}
	r.Notice("These files have changed since you read them. Read one again before you rely on it or write to it:\n- %s", strings.Join(lines, "\n- "))
	c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("told the model of files that changed since it read them: %d", count)})
}

func (s *Stage) describe(path string, now version, current *settings) string {
	if !now.IsFile() {
		return fmt.Sprintf("%q: removed", path)
	}
	line := fmt.Sprintf("%q: version %d, %d bytes", path, now.number, now.Size)
	if now.Size <= localfs.MaxHashed {
		line += fmt.Sprintf(", sha256 %.6x", now.Sum[:])
	}
	if current.SnippetLength > 0 && !current.filtered && s.deps.Allows(path) {
		if text := s.deps.Sanitize(start(path, 4*current.SnippetLength+scanMargin)); text != "" {
			line += fmt.Sprintf(", now begins %.*q", current.SnippetLength, text)
		}
	}
	return line
}

// start returns the first bytes of a file, or "" if it is not text.
func start(path string, size int) string {
	data, _ := localfs.Head(path, size) // then there is no snippet
	if text := string(data); !strings.Contains(text, "\x00") {
		return strings.ToValidUTF8(text, "")
	}
	return ""
}
