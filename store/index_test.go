package store

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spine/configs"
	"spine/store/event"
	"spine/testdata/wait"
)

// sampleWrite is the two rows of a call that writes 3 KB, as the audit stage cuts it.
func sampleWrite(i int) []event.Event {
	forwarded := sampleCall(i)
	forwarded.Outcome, forwarded.Result, forwarded.Arguments = event.OutcomeForwarded, "", fmt.Sprintf(`{"path":"draft-%d.md","content":"`, i)
	for len(forwarded.Arguments) < 2048 {
		forwarded.Arguments += rand.Text()[:7] + " "
	}
	response := forwarded
	response.Type, response.Outcome, response.Result = event.ToolResponse, event.OutcomeOK, "Successfully wrote to /home/ada/notes/draft.md"
	return []event.Event{forwarded, response}
}

func testArgumentsAreStoredOnce(t *testing.T, cfg *configs.Config) {
	same, rewritten := sampleWrite(1), sampleWrite(2)
	rewritten[1].Arguments += "as the client sent them"
	note := event.Event{Type: event.ToolAudited, Call: same[0].Call, Arguments: same[0].Arguments}
	lookalike := event.Event{Type: event.Plugin, Call: "another", Arguments: "see row 1"}
	events := []event.Event{same[0], rewritten[0], note, same[1], rewritten[1], lookalike}
	write(t, cfg, events...)

	s := open(t, cfg)
	for i, e := range allEvents(t, s) {
		if e.Arguments != events[i].Arguments {
			t.Errorf("row %d has the arguments %.40q", e.ID, e.Arguments)
		}
	}
	var copies int
	must(t, one(t.Context(), s.trail, "SELECT count(*) FROM events WHERE arguments LIKE '%draft-1.md%'", nil, &copies))
	found, err := s.Events(t.Context(), Filter{Words: []string{"draft-1.md"}, Calls: true}, 0, 10)
	if copies != 1 || err != nil || !slices.Equal(ids(found), []int64{4}) {
		t.Errorf("%d copies; a search finds rows %v, %v", copies, ids(found), err)
	}
	wantIntact(t, s, len(events))
}

func TestAWriteOf3KBCostsLessThan3KB(t *testing.T) {
	const writes = blockSize
	cfg := newConfig(t)
	s := open(t, cfg)
	for i := range writes {
		for _, e := range sampleWrite(i) {
			s.Append(e)
		}
	}
	must(t, s.Flush())
	must(t, s.Index(t.Context()))
	must(t, s.Close())
	info, err := os.Stat(cfg.Spine.AuditDB)
	must(t, err)
	t.Logf("%d bytes for each", info.Size()/writes)
	if info.Size() > 3000*writes {
		t.Fail()
	}
}

func testIndexesNarrowASearch(t *testing.T, cfg *configs.Config) {
	events := sampleCalls("s", 3*blockSize, time.Now())
	for i := range events {
		events[i].Result = ""
	}
	events[1500] = event.Event{Type: event.Startup}
	events[2500].Result, events[2500].Outcome, events[2500].Client = "a ŽLUŤOUČKÝ needle", event.OutcomeError, ""
	write(t, cfg, events...)
	s := open(t, cfg)
	search := func(f Filter, want ...int64) {
		t.Helper()
		if found, err := s.Events(t.Context(), f, 0, 10); err != nil || !slices.Equal(ids(found), want) {
			t.Fatalf("%+v, not %+v: found rows %v, %v", f, f.Not, ids(found), err)
		}
	}
	word, indexed := filterOf("žluťouč"), idRange{blockSize, 3*blockSize - 1}
	first, second := idRange{blockSize, 2*blockSize - 1}, idRange{2 * blockSize, 3*blockSize - 1}
	search(word, 2501)
	wait.Until(t, "the search to have started the indexer", func() bool {
		var blocks int
		must(t, one(t.Context(), s.trail, "SELECT count(*) FROM text_index", nil, &blocks))
		return blocks == 2
	})
	if ranges, err := s.blocksWith(t.Context(), word.requirements(), indexed); err != nil || !slices.Equal(ranges, []idRange{second}) {
		t.Errorf("the word is looked for in %v, %v", ranges, err)
	}
	search(word, 2501)

	for _, c := range []struct {
		text  string
		calls bool
		read  []idRange
		found []int64
	}{
		{"-status:ok", true, []idRange{second}, []int64{2501}},
		{"-client:claude", true, []idRange{second}, []int64{2501}},
		{"-client:claude", false, []idRange{indexed}, []int64{2501, 1501}},
		{"-project:note", false, []idRange{first}, []int64{1501}},
		{"-files", true, nil, nil},
	} {
		f := filterOf(c.text)
		f.Calls = c.calls
		if ranges, err := s.withoutExcluded(t.Context(), f, []idRange{indexed}); err != nil || !slices.Equal(ranges, c.read) {
			t.Errorf("%+v reads %v, %v", c, ranges, err)
		}
		search(f, c.found...)
	}
	wantIntact(t, s, len(events))
}

func TestABloomHasEveryPartOfItsTexts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, word, after := rapid.String().Draw(t, "before"), rapid.StringMatching(`[a-zA-Z0-9É _]{0,20}`).Draw(t, "word"), rapid.String().Draw(t, "after")
		filter := make(bloom, 1024)
		filter.add(appendGrams(nil, before+word+after))
		if !filter.shrink(rapid.IntRange(0, 2000).Draw(t, "limit")).mayContain(appendGrams(nil, word)) {
			t.Fail()
		}
	})
}

// Released stores hold these bits.
func TestABloomHashesAsItAlwaysHas(t *testing.T) {
	filter := make(bloom, 16)
	filter.add(appendColumnGrams(appendGrams(nil, "Needle é"), colGuard, "jail"))
	if got := fmt.Sprintf("%x", filter); got != "110042a290a481001409508604b05005" {
		t.Error(got)
	}
}

func TestTheTallyIsSavedExtendedAndPruned(t *testing.T) {
	cfg := newConfig(t)
	write(t, cfg, sampleCalls("old", tallyEvery+1, time.Now().AddDate(0, 0, -9))...)
	s := open(t, cfg)
	expect := func(rows, saved int64) {
		t.Helper()
		tally, err := s.Tally(t.Context())
		must(t, err)
		var savedID int64
		must(t, one(t.Context(), s.trail, "SELECT last_id FROM tally", nil, &savedID))
		if g := tally.Groups[0]; g.Rows != rows || g.Tokens != 120*rows || !slices.Equal(g.Buckets, []int64{0, rows}) || savedID != saved {
			t.Errorf("got %+v, saved up to row %d", tally, savedID)
		}
	}
	expect(tallyEvery+1, tallyEvery+1)
	write(t, cfg, sampleCalls("new", 5, time.Now())...)
	expect(tallyEvery+6, tallyEvery+1)
	_, err := s.Prune(t.Context(), time.Now().AddDate(0, 0, -1))
	must(t, err)
	expect(5, 6+tallyEvery+1)
}

func TestFilterMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"tool:a projct:shop":     `unknown filter key "projct"; did you mean "project"?`,
		"-sever:git":             `unknown filter key "sever"`,
		"since:soon":             `cannot be "soon"`,
		strings.Repeat("a ", 33): "at most 32 terms",
	} {
		_, err := ParseFilter(text)
		wantError(t, err, want)
	}
	if _, err := ParseFilter(`https://h C:\a 12:30 std::fs "todo:" "a":1 - -tool: since:`); err != nil {
		t.Error(err)
	}
}

func TestSince(t *testing.T) {
	now := time.Date(2031, 5, 16, 12, 30, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"15m": "05-16 12:15", "1h30m": "05-16 11:00", "2D": "05-14 12:30", "1w": "05-09 12:30", "Today": "05-16 00:00", "yesterday": "05-15 00:00",
		"2031-01-02": "01-02 00:00", "2031-01-02 03:04": "01-02 03:04", "2031-01-02T03:04:00+01:00": "01-02 02:04",
	} {
		if got, err := parseSince(text, now); err != nil || got.UTC().Format("01-02 15:04") != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func testCompletions(t *testing.T, cfg *configs.Config) {
	write(t, cfg, varied(600, time.Hour)...)
	s := open(t, cfg)
	for text, want := range map[string]string{
		"x se":          "x server:|x session:|x severity:",
		"-PRO":          "-project:",
		"project:":      `project:"Web App"|project:api|project:shop`,
		`project:"web `: `project:"Web App"`,
		"a -project:a":  `a -project:api|a -project:"Web App"`,
		"effect:r":      "effect:read",
		"guard:":        "guard:approval",
		"server:hu":     "server:GitHub",
		"nokey:":        "",
		"tool:fetch ":   "tool:fetch " + strings.Join(FilterKeys(), ":|tool:fetch ") + ":",
	} {
		if got, err := s.CompleteFilter(t.Context(), text); err != nil || strings.Join(got, "|") != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func testBatchesOfSchema1AreDelivered(t *testing.T, cfg *configs.Config) {
	s := open(t, cfg)
	const batch = `{"events":[{"time":"2027-01-02T10:00:00Z","event_type":"startup"}]}`
	var left script
	left.add("INSERT INTO outbox (team, process, number, batch) VALUES (?, 'earlier', 1, ?)", s.Name(), []byte(batch))
	must(t, run(t.Context(), s.local, left))
	must(t, s.Deliver(t.Context()))
	wantIntact(t, s, 1)
}
