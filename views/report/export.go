package report

import (
	"encoding/csv"
	"encoding/json"
	"iter"
	"strconv"
	"strings"
	"time"

	"spine/store/event"
	"spine/views/widget"
)

// exported is one row of an export. The first seven columns are those of the
// Python MCP Spine, in its forms.
type exported struct {
	Timestamp json.Number `json:"timestamp"` // Unix seconds
	Type      string      `json:"event_type"`
	Tool      string      `json:"tool_name"`
	Server    string      `json:"server_name"`
	Details   string      `json:"details"` // JSON text
	Session   string      `json:"session_id"`
	Created   string      `json:"created_at"` // in UTC

	ID            int64   `json:"id"`
	Outcome       string  `json:"outcome"`
	Millis        float64 `json:"duration_ms"`
	Tokens        int     `json:"tokens"`
	Saved         int     `json:"tokens_saved"`
	Severity      string  `json:"severity"`
	Client        string  `json:"client"`
	ClientVersion string  `json:"client_version"`
	User          string  `json:"user"`
	Call          string  `json:"call_id"`
	Project       string  `json:"project"`
}

const csvHeader = "timestamp,event_type,tool_name,server_name,details,session_id,created_at," +
	"id,outcome,duration_ms,tokens,tokens_saved,severity,client,client_version,user,call_id,project\n"

func (o *Output) export(e event.Event) exported {
	details := o.encode(struct {
		Effect    string       `json:"effect,omitempty"`
		Guard     string       `json:"guard,omitempty"`
		Message   string       `json:"message,omitempty"`
		Arguments string       `json:"arguments,omitempty"`
		Result    string       `json:"result,omitempty"`
		Notes     []event.Note `json:"notes,omitempty"`
	}{e.Effect, e.Guard, e.Message, e.Arguments, e.Result, e.Notes})
	return exported{
		Timestamp: json.Number(strconv.FormatFloat(float64(e.Time.UnixMicro())/1e6, 'f', 6, 64)),
		Type:      e.Type, Tool: e.Tool, Server: e.Server, Details: string(details), Session: e.Session,
		Created: e.Time.UTC().Format(time.DateTime),
		ID:      e.ID, Outcome: e.Outcome, Millis: millis(e.Duration), Tokens: e.Tokens, Saved: e.Saved,
		Severity: e.Severity, Client: e.Client, ClientVersion: e.ClientVersion, User: e.User, Call: e.Call, Project: e.Project,
	}
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// ExportJSON prints rows as a JSON array, and returns their number.
func (o *Output) ExportJSON(events iter.Seq2[event.Event, error]) (int, error) {
	return array(o, events, func(e event.Event) any { return o.export(e) })
}

// ExportCSV prints rows under a header, and returns their number.
func (o *Output) ExportCSV(events iter.Seq2[event.Event, error]) (count int, err error) {
	_, _ = o.w.WriteString(csvHeader) // a later write reports it
	table := csv.NewWriter(o.w)
	for e, err := range events {
		if err == nil {
			x := o.export(e)
			err = table.Write([]string{
				string(x.Timestamp), cell(x.Type), cell(x.Tool), cell(x.Server), x.Details, cell(x.Session), x.Created,
				strconv.FormatInt(x.ID, 10), cell(x.Outcome), strconv.FormatFloat(x.Millis, 'f', -1, 64),
				strconv.Itoa(x.Tokens), strconv.Itoa(x.Saved), cell(x.Severity),
				cell(x.Client), cell(x.ClientVersion), cell(x.User), cell(x.Call), cell(x.Project),
			})
		}
		if err != nil {
			return count, err
		}
		count++
	}
	table.Flush()
	return count, o.w.Flush()
}

// cell keeps an outside name from running as a formula, or steering a terminal.
func cell(text string) string {
	text = widget.Safe(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
