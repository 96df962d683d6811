package approval

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"spine/configs/clients"
	"spine/ipc"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
)

const (
	approveInForm = `{"action":"accept","content":{"decision":"approve"}}`
	denyInForm    = `{"action":"accept","content":{"decision":"deny"}}`
)

func (r *rig) withForms() *client {
	c := &client{capabilities: `{"elicitation":{}}`, answers: make(chan string)}
	r.caller = c
	return c
}

func TestOnePlaceIsAsked(t *testing.T) {
	for _, c := range []struct {
		ask           string
		watched, form bool
	}{
		{"auto", true, false}, {"auto", false, true},
		{"cockpit", true, false}, {"cockpit", false, false},
		{"client", true, true}, {"client", false, true},
	} {
		scenario(t, func(r *rig) {
			r.Configure(calltest.Config(t, t.TempDir(), `approvals.ask = "`+c.ask+`"`))
			r.watched.Store(c.watched)
			client := r.withForms()
			result := r.begin(r.t.Context(), `{}`)
			r.decide(r.id(), ipc.DecisionApprove)
			if ran := result().OK(); (client.form != nil) != c.form || ran != (c.watched || c.form) {
				r.t.Errorf("%+v: ran %v after the form %s", c, ran, client.form)
			}
		})
	}
}

func TestTheFormOpensWhenTheCockpitLeaves(t *testing.T) {
	scenario(t, func(r *rig) {
		r.watched.Store(true)
		client := r.withForms()
		result := r.begin(r.t.Context(), `{}`)
		r.watched.Store(false)
		time.Sleep(watchInterval + readingTime)
		client.answers <- approveInForm
		r.expect(result(), "ran", 1)
	})
}

func TestAnAnswerTooFastForAPersonDecidesNothing(t *testing.T) {
	for _, answer := range []string{approveInForm, denyInForm, `{"action":"decline"}`} {
		scenario(t, func(r *rig) {
			client := r.withForms()
			result := r.begin(r.t.Context(), `{}`)
			time.Sleep(readingTime - time.Millisecond)
			client.answers <- answer
			r.expect(result(), "confirmation_id: "+r.id(), 0)
		})
	}
}

func TestADenialWinsWhileAFormCannotBeWithdrawn(t *testing.T) {
	for _, c := range []struct {
		cockpit []string
		form    string
		want    string
	}{
		{[]string{ipc.DecisionApprove}, denyInForm, "denied by the user through elicitation"},
		{[]string{ipc.DecisionApprove}, `{"action":"decline"}`, "denied by the user through elicitation"},
		{[]string{ipc.DecisionDeny}, approveInForm, "denied by ada"},
		{[]string{ipc.DecisionApprove, ipc.DecisionDeny}, approveInForm, "denied by ada"},
		{[]string{ipc.DecisionApprove}, `{"action":"cancel"}`, "ran"},
	} {
		scenario(t, func(r *rig) {
			client := r.withForms()
			client.leaves = true
			result := r.begin(r.t.Context(), `{}`)
			if where := r.Holds()[0].FormIn; where != "tester" {
				r.t.Errorf("the call is said to wait in %q", where)
			}
			for _, decision := range c.cockpit {
				r.decide(r.id(), decision)
			}
			time.Sleep(readingTime)
			client.answers <- c.form
			r.expect(result(), c.want, strings.Count(c.want, "ran"))
			if c.want != "ran" {
				r.recorded("approval_denied")
			}
		})
	}
}

func TestTheFormSuitsTheClient(t *testing.T) {
	for id, want := range map[string]struct {
		lines, fields int
		preselected   bool
	}{"claude-code": {4, 1, true}, "codex": {5, 1, false}, "": {5, 2, false}} {
		scenario(t, func(r *rig) {
			r.session.Program, _ = clients.Lookup(id)
			client := r.withForms()
			r.call(`{"a":1,"b":"a long text","c":3}`)
			message, fields := wire.Text(wire.Get(client.form, "message")), wire.Get(client.form, "requestedSchema", "properties")
			if strings.Count(message, "\n")+1 != want.lines || !strings.Contains(message, "c: 3") || strings.Count(string(fields), `"title"`) != want.fields ||
				(wire.Get(fields, "decision", "default") != nil) != want.preselected {
				r.t.Errorf("%s: %s", id, client.form)
			}
		})
	}
}

func TestTheWaitEndsBeforeTheClientsOwnTimeout(t *testing.T) {
	scenario(t, func(r *rig) {
		r.Configure(calltest.Config(t, t.TempDir(), "approvals.wait_seconds = 300"))
		r.session.Program, _ = clients.Lookup("claude-desktop")
		r.watched.Store(true)
		began := time.Now()
		r.expect(r.call(`{}`), "confirmation_id", 0)
		synctest.Wait()
		if waited := time.Since(began); waited != r.session.Program.CallTimeout-answerMargin {
			r.t.Fatal(waited)
		}
	})
}
