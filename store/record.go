package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"spine/store/event"
)

// timeLayout has a fixed width, so times compare as text.
const timeLayout = "2006-01-02T15:04:05.000000Z"

// formatTime writes timeLayout by way of RFC 3339, which has a much faster path.
func formatTime(t time.Time) string {
	var buffer [len(timeLayout)]byte
	text := t.UTC().AppendFormat(buffer[:0], time.RFC3339)
	point := len(text) - 1
	text = strconv.AppendInt(text[:point], 1e6+int64(t.Nanosecond()/1e3), 10)
	text[point] = '.'
	return string(append(text, 'Z'))
}

// parseTime gives the zero time for text that the store did not write.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, text)
	return t.Local()
}

// The text columns of events, in their order.
const (
	colTime = iota
	colType
	colSession
	colServer
	colTool
	colOutcome
	colSeverity
	colUser
	colClient
	colClientVersion
	colCall
	colEffect
	colGuard
	colMessage
	colArguments
	colResult
	colNotes
	colProject // which is in the table projects
	allColumns

	textColumns = colProject
)

var columnNames = [allColumns]string{
	"time", "event_type", "session_id", "server_name", "tool_name", "outcome", "severity", "user_name",
	"client", "client_version", "call_id", "effect", "guard", "message", "arguments", "result", "notes", "project",
}

// These bound the columns that keys are made of, which an engine limits.
const (
	maxName = 256
	maxPath = 2048
)

// record is an Event as the table holds it.
type record struct {
	id                    int64
	text                  [allColumns]string
	micros, tokens, saved int64
	writer, seq           int64
	mac                   string
	referenced            string // the arguments, if another row holds them
}

func selectRecords(db engine) string {
	return `SELECT id, time, event_type, session_id, server_name, tool_name, outcome, severity, user_name,
	client, client_version, call_id, effect, guard, message, arguments, result, notes, ` + projectOfRow + `,
	duration_us, tokens, tokens_saved, writer, seq, mac, ` + referencedArguments(db) + " FROM events"
}

// fields points at each column of selectRecords.
func (r *record) fields() []any {
	fields := []any{&r.id}
	for i := range r.text {
		fields = append(fields, (*onlyText)(&r.text[i]))
	}
	return append(fields, &r.micros, &r.tokens, &r.saved, &r.writer, &r.seq, &r.mac, &r.referenced)
}

// onlyText refuses a blob. SQLite keeps one in any column, and though it reads
// the same, no query for the text finds it.
type onlyText string

func (t *onlyText) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return errors.New("it is not text")
	}
	*t = onlyText(text)
	return nil
}

// textsOf points at the fields of e that are stored as they are.
func textsOf(e *event.Event) [allColumns]*string {
	return [allColumns]*string{
		colType: &e.Type, colSession: &e.Session, colServer: &e.Server, colTool: &e.Tool, colOutcome: &e.Outcome,
		colSeverity: &e.Severity, colUser: &e.User, colClient: &e.Client, colClientVersion: &e.ClientVersion,
		colCall: &e.Call, colEffect: &e.Effect, colGuard: &e.Guard, colMessage: &e.Message,
		colArguments: &e.Arguments, colResult: &e.Result, colProject: &e.Project,
	}
}

// clean makes e's texts fit for both engines, which want UTF-8 without NUL.
func clean(e *event.Event) {
	e.Project = e.Project[:min(len(e.Project), maxPath)]
	for column, text := range textsOf(e) {
		if text == nil {
			continue
		}
		if column < colMessage && len(*text) > maxName {
			*text = (*text)[:maxName]
		}
		if !utf8.ValidString(*text) || strings.IndexByte(*text, 0) >= 0 {
			*text = strings.ReplaceAll(strings.ToValidUTF8(*text, "\uFFFD"), "\x00", "\uFFFD")
		}
	}
}

func recordOf(e *event.Event) record {
	r := record{id: e.ID, micros: e.Duration.Microseconds(), tokens: int64(e.Tokens), saved: int64(e.Saved)}
	texts := textsOf(e)
	for column := colType; column < colNotes; column++ {
		r.text[column] = *texts[column]
	}
	r.text[colTime], r.text[colProject] = formatTime(e.Time), e.Project
	if len(e.Notes) > 0 {
		notes, _ := json.Marshal(e.Notes) // strings always encode
		r.text[colNotes] = string(notes)
	}
	return r
}

func (r *record) event() event.Event {
	e := event.Event{
		ID: r.id, Time: parseTime(r.text[colTime]), Duration: time.Duration(r.micros) * time.Microsecond,
		Tokens: int(r.tokens), Saved: int(r.saved), Project: r.text[colProject],
	}
	texts := textsOf(&e)
	for column := colType; column < colNotes; column++ {
		*texts[column] = r.text[column]
	}
	e.Arguments = cmp.Or(r.referenced, e.Arguments)
	if notes := r.text[colNotes]; notes != "" {
		e.Notes = parseNotes(notes)
	}
	return e
}

// parseNotes leaves it to Verify to report notes that were tampered with.
func parseNotes(text string) (notes []event.Note) {
	_ = json.Unmarshal([]byte(text), &notes)
	return notes
}
