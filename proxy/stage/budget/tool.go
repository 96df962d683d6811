package budget

import (
	"context"
	"slices"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/quota"
)

const definition = `{
	"name": "spine_budget",
	"description": "Today's token use and limits.",
	"inputSchema": {"type": "object", "properties": {}},
	"annotations": {"readOnlyHint": true}
}`

// reportTimeout bounds the wait for a team's database.
const reportTimeout = 2 * time.Second

// Tools returns spine_budget.
func (s *Stage) Tools() []*call.Tool { return []*call.Tool{call.MetaTool(definition, s.report)} }

// status is the answer of spine_budget.
type status struct {
	Date string `json:"date"`
	quota.Status
	WarnAt  float64                 `json:"warn_at"`
	Action  string                  `json:"action"`
	Servers map[string]quota.Status `json:"servers,omitempty"`
	Client  *quota.Status           `json:"client,omitempty"` // the caller's own
	Note    string                  `json:"note,omitempty"`
}

func (s *Stage) report(ctx context.Context, c *call.Call) *call.Result {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	l, today := s.limits.Load(), s.day(c.Started)
	s.ledger.AwaitOthers(ctx)
	spending, err := s.ledger.Spending(ctx, today)
	answer := status{
		Date: today, Status: quota.Against(spending.Total, l.DailyLimit), WarnAt: l.WarnAt, Action: l.Action,
		Servers: map[string]quota.Status{},
	}
	if err != nil {
		answer.Note = "The store cannot be read, so the latest use by other proxies is missing."
	}
	client, named := l.clients[c.Session.User]
	if named {
		answer.Client = new(quota.Against(spending.Users[client.Name], client.DailyLimit))
	}
	for _, servers := range []map[string]int64{spending.Servers, l.servers} {
		for name := range servers {
			if client.Servers == nil || slices.Contains(client.Servers, name) {
				answer.Servers[name] = quota.Against(spending.Servers[name], l.servers[name])
			}
		}
	}
	return call.Text(string(wire.Marshal(answer)))
}
