package scan_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/wire"
)

// Two threads share this much text at its middle.
const sharedSize = 128 << 10

func scanOn(threads int, rules *scan.Rules, body []byte) scan.Findings {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	return rules.Result(&call.Result{Body: body})
}

func TestThreadsFindTheSameWhereverTheyMeet(t *testing.T) {
	rules, random := scan.New().Rules(), rand.New(rand.NewPCG(1, 2))
	table := "name,password\n" + strings.Repeat("ann,Zq8rT2vLm9xW\n", 40)
	pieces := slices.Concat(tokens(), named(), innocents(), texts(t, "familiar")[:20], []string{table, scan.NewPlaceholder()})
	attacks := texts(t, "attacks")
	for range 200 { // passages that touch
		pieces = append(pieces, attacks[random.IntN(len(attacks))]+" "+attacks[random.IntN(len(attacks))])
	}
	for _, piece := range pieces {
		body := bytes.Repeat([]byte(" "), sharedSize)
		literal := wire.Quote("\n" + piece + "\n")
		copy(body[sharedSize/2-random.IntN(min(len(literal), sharedSize/2)):], literal)
		if alone, shared := scanOn(1, rules, body), scanOn(2, rules, body); !reflect.DeepEqual(alone, shared) {
			t.Errorf("in %q, one thread finds %+v, and two %+v", piece, alone, shared)
		}
	}
}

func TestThreadsSkipAnImageThatTheyStartIn(t *testing.T) {
	image := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{0xff}, sharedSize)) + " " + tokens()[0]
	after := strings.Repeat("word ", sharedSize/4) + tokens()[0]
	body := fmt.Appendf(nil, `{"content":[{"type":"image","data":"%s"},{"type":"text","text":"%s"}]}`, image, after)
	found := scanOn(4, scan.New().Rules(), body).Secrets
	if len(found) != 1 || found[0].Start < len(body)-len(after) {
		t.Errorf("found %+v, want only the secret in the text", found)
	}
}

func TestThreadsDecodeALongRunOnce(t *testing.T) {
	rules := scan.New().Rules()
	body := wire.Quote(base64.StdEncoding.EncodeToString([]byte(strings.Repeat("some words. ", 4*sharedSize/12) + tokens()[0])))
	allocated := func(threads int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if found := scanOn(threads, rules, body).Secrets; len(found) != 1 {
			t.Errorf("%d threads find %+v", threads, found)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if alone, shared := allocated(1), allocated(8); shared > 2*alone {
		t.Errorf("one thread allocates %d bytes, and eight %d", alone, shared)
	}
}
