package secrets

import (
	"fmt"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/scan"
	"spine/store/event"
)

// A server only ever gets secrets, so a placeholder that comes from one was
// saved past spine, as a client's own write tool does. The secret is gone there.

// maxStrays bounds the placeholders of other sessions that one remembers.
const maxStrays = 1000

// reportDamage tells the model and the user of the placeholders in what a server sent.
func (k *sessionSecrets) reportDamage(c *call.Call, result *call.Result, spans []scan.Span) {
	var known, lost []string
	for _, span := range spans[:min(len(spans), maxStrays)] {
		placeholder := span.Text(*scan.Payload(result))
		if k.find(placeholder) != nil {
			known = append(known, placeholder)
		} else if k.addStray(placeholder) {
			lost = append(lost, placeholder)
		}
	}
	report := func(placeholders []string, severity, repair string) {
		if len(placeholders) == 0 {
			return
		}
		slices.Sort(placeholders)
		damage := fmt.Sprintf("%s shows damage: it holds the placeholder %.200s itself, which was saved in place of a secret by a tool that does not pass spine.",
			describe(c), strings.Join(slices.Compact(placeholders), ", "))
		c.Note(event.Note{Guard: guard, Event: event.SecretDetected, Severity: severity, Message: damage + " " + repair})
		result.Notice("%s %s", damage, repair)
	}
	report(known, event.SeverityHigh, "To repair it, write it again through this server with the placeholder left in, before this session ends: spine then puts the secret back.")
	report(lost, event.SeverityMedium, "This session does not know that secret. Unless the text is only an example, the user must repair it, from version control or a backup, or by entering the secret again.")
}

// addStray remembers a placeholder that stands for nothing here, and reports whether it is new.
func (k *sessionSecrets) addStray(placeholder string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if slices.Contains(k.strays, placeholder) {
		return false
	}
	k.strays = append(k.strays[max(len(k.strays)+1-maxStrays, 0):], placeholder)
	return true
}

// isStray reports whether an unknown placeholder may pass as plain text: a
// server has shown it so, and it would replace nothing in a file that lacks it.
func (r *restoration) isStray(placeholder string) bool {
	r.session.mu.Lock()
	seen := slices.Contains(r.session.strays, placeholder)
	r.session.mu.Unlock()
	if changed := r.call.Access.PathsWhere(call.Op.Changes); r.call.Phase == call.Before && len(changed) == 1 {
		seen = seen || r.files.hold(changed[0], placeholder) // spine does not scan the client's own reads
	}
	return seen && !slices.ContainsFunc(r.call.Access.PathsWhere(call.Op.Changes), func(path string) bool {
		stamp, exists := localfs.StampOf(path)
		return exists && stamp.Mode.IsRegular() && !r.files.hold(path, placeholder)
	})
}
