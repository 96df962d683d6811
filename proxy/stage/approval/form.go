package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

const (
	// valueLength is how much of each argument a client's form shows. Each is cut
	// by itself, so that a long one cannot push another out of sight.
	valueLength = 2000
	// readingTime is the least that a person needs to read a form and answer it.
	readingTime = 500 * time.Millisecond
)

// The choices of the form.
const (
	choiceApprove     = "approve"
	choiceSession     = "approve, and allow this tool for the session"
	choiceDestination = "approve, and allow this destination for the session"
	choiceGrants      = "approve, and allow the same for the session"
	choiceFolder      = "approve, and allow writes in this folder for the session"
	choiceClear       = "approve, and trust this session again"
	choiceDeny        = "deny"
)

// canElicit reports whether a client shows forms. A capability that names no
// mode means that it does.
func canElicit(caller call.Caller) bool {
	if caller == nil {
		return false
	}
	modes := wire.Get(caller.Capabilities(), "elicitation")
	return wire.IsObject(modes) && (wire.Get(modes, "form") != nil || wire.Get(modes, "url") == nil)
}

// form returns the params of the question about h. It needs Stage.mu.
func (h *hold) form() []byte {
	style := h.call.Session.Program.Form
	choices := []string{choiceApprove}
	offered := ipc.Hold{Grants: h.grants()}
	if grants := offered.SessionGrants(ipc.DecisionSession); len(grants) == 1 && grants[0].Kind == configs.GrantTool {
		choices = append(choices, choiceSession)
	} else if len(grants) == 1 && grants[0].Kind == configs.GrantDestination {
		choices = append(choices, choiceDestination)
	} else if len(grants) > 0 {
		choices = append(choices, choiceGrants)
	}
	if offered.SessionGrants(ipc.DecisionFolder) != nil {
		choices = append(choices, choiceFolder)
	}
	if slices.ContainsFunc(h.reasons, isCaution) {
		choices = append(choices, choiceClear)
	}
	decision := wire.Object{"type": "string", "title": "Decision", "enum": append(choices, choiceDeny)}
	if style.NeedsDefault {
		decision["default"] = choiceApprove
	}
	fields := wire.Object{"decision": decision}
	if !style.Stepwise {
		fields["reason"] = wire.Object{"type": "string", "title": "If you deny it: why, for the assistant"}
	}
	return wire.Marshal(wire.Object{
		"message":         h.message(style.Lines),
		"requestedSchema": wire.Object{"type": "object", "required": []string{"decision"}, "properties": fields},
	})
}

// message says what will happen, why it is held, and then the arguments. They
// share the last line if the client shows only so many.
func (h *hold) message(maxLines int) string {
	lines := []string{h.summary + "?", fmt.Sprintf("%s on %s is held because %s.", h.call.Tool.Name, h.call.Tool.Server, h.why())}
	if h.notUndoable != "" {
		lines[1] = "It is not undoable. " + lines[1]
	}
	for key, value := range wire.Members([]byte(h.shown)) {
		line := key + ": " + string(value)
		if len(line) > valueLength {
			line = fmt.Sprintf("%s… (%d more bytes, which `spine approve %s` shows)", strings.ToValidUTF8(line[:valueLength], ""), len(line)-valueLength, h.id)
		}
		lines = append(lines, line)
	}
	if maxLines > 0 && len(lines) > maxLines {
		rest := lines[maxLines-1:]
		slices.SortStableFunc(rest, func(a, b string) int { return len(a) - len(b) }) // the screen's edge cuts the line
		lines = append(lines[:maxLines-1], strings.Join(rest, ", "))
	}
	for i, line := range lines {
		lines[i] = visible(line)
	}
	return strings.Join(lines, "\n")
}

// visible spells out the characters that could hide or reorder text.
func visible(line string) string {
	var out strings.Builder
	for _, char := range line {
		if unicode.IsGraphic(char) && !unicode.In(char, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	return out.String()
}

// elicit puts the form to w's client. Only a person's choice decides: a form that
// fails, is dismissed, comes back empty or comes back at once leaves the call held.
func (s *Stage) elicit(ctx context.Context, w *waiter, c *call.Call, h *hold) {
	s.mu.Lock()
	form := h.form()
	s.mu.Unlock()
	began := time.Now()
	answers, err := c.Caller.Ask(ctx, call.Request{
		Key: "spine_approval_" + h.id, Method: "elicitation/create", Params: form, Away: func() { s.markAway(w) },
	})
	took := time.Since(began)

	s.mu.Lock()
	defer s.mu.Unlock()
	w.away = false
	s.deps.Changed()
	if err != nil || len(answers) != 1 {
		return
	}
	command := commandOf(answers[0])
	command.By = fmt.Sprintf("%s through elicitation in %s", cmp.Or(c.Session.User, "the user"), cmp.Or(c.Session.Client, "the client"))
	switch {
	case command.Decision == "":
	case took < readingTime:
		c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("the client answered its form in %d ms, too fast for a person, which decides nothing", took.Milliseconds())})
	case !s.lapse(h) && h.takes(command.Decision):
		_ = s.decide(h, command) // commandOf gives only decisions that it knows
	}
}

func (s *Stage) markAway(w *waiter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.away = true
	s.deps.Changed()
}

// commandOf reads a form's answer. Its Decision is empty if nothing was chosen.
func commandOf(answer []byte) ipc.Command {
	content := wire.Get(answer, "content")
	command := ipc.Command{Reason: wire.Text(wire.Get(content, "reason"))}
	switch wire.Text(wire.Get(answer, "action")) {
	case "decline":
		command.Decision = ipc.DecisionDeny
	case "accept":
		command.Decision = map[string]string{
			choiceApprove: ipc.DecisionApprove, choiceSession: ipc.DecisionSession, choiceGrants: ipc.DecisionSession,
			choiceDestination: ipc.DecisionSession, choiceFolder: ipc.DecisionFolder, choiceClear: ipc.DecisionClear, choiceDeny: ipc.DecisionDeny,
		}[wire.Text(wire.Get(content, "decision"))]
	}
	return command
}
