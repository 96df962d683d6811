package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// valueLength is how much of each argument a client's form shows. Each is cut
// by itself, so that a long one cannot push another out of sight.
const valueLength = 2000

// The choices of the form.
const (
	choiceApprove = "approve"
	choiceSession = "approve, and allow this tool for the session"
	choiceClear   = "approve, and trust this session again"
	choiceDeny    = "deny"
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
	lines := []string{fmt.Sprintf("spine: run %s on %s?", h.call.Tool.Name, h.call.Tool.Server), "It is held because " + h.why() + ".", ""}
	for key, value := range wire.Members([]byte(h.shown)) {
		line := key + ": " + string(value)
		if len(line) > valueLength {
			line = fmt.Sprintf("%s… (%d more bytes, which `spine approve %s` shows)", strings.ToValidUTF8(line[:valueLength], ""), len(line)-valueLength, h.id)
		}
		lines = append(lines, line)
	}
	for i, line := range lines {
		lines[i] = visible(line)
	}
	choices := []string{choiceApprove}
	if !h.particular() {
		choices = append(choices, choiceSession)
	}
	if slices.ContainsFunc(h.reasons, isCaution) {
		choices = append(choices, choiceClear)
	}
	return wire.Marshal(wire.Object{
		"message": strings.Join(lines, "\n"),
		"requestedSchema": wire.Object{"type": "object", "required": []string{"decision"}, "properties": wire.Object{
			"decision": wire.Object{"type": "string", "title": "Decision", "enum": append(choices, choiceDeny)},
			"reason":   wire.Object{"type": "string", "title": "If you deny it: why, for the assistant"},
		}},
	})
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

// elicit puts the form to the client. A form that fails or is dismissed decides nothing.
func (s *Stage) elicit(ctx context.Context, c *call.Call, h *hold, form []byte) {
	answers, err := c.Caller.Ask(ctx, call.Request{Key: "spine_approval_" + h.id, Method: "elicitation/create", Params: form})
	if err != nil || len(answers) != 1 {
		return
	}
	content := wire.Get(answers[0], "content")
	command := ipc.Command{
		Reason: wire.Text(wire.Get(content, "reason")),
		By:     fmt.Sprintf("%s through elicitation in %s", cmp.Or(c.Session.User, "the user"), cmp.Or(c.Session.Client, "the client")),
	}
	switch wire.Text(wire.Get(answers[0], "action")) {
	case "decline":
		command.Decision = ipc.DecisionDeny
	case "accept":
		choice := choiceApprove // for a client that shows only the buttons
		if field := wire.Get(content, "decision"); field != nil {
			choice = wire.Text(field)
		}
		command.Decision = map[string]string{
			choiceApprove: ipc.DecisionApprove, choiceSession: ipc.DecisionSession, choiceClear: ipc.DecisionClear, choiceDeny: ipc.DecisionDeny,
		}[choice]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.lapse(h) && h.state == pending {
		_ = s.decide(h, command) // an answer that is no decision leaves the call held
	}
}
