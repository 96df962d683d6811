package upstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/transport/process"
)

// The cached lists of a server that does not run are refreshed by whichever proxy
// first finds them stale. The others take the result from the cache.

const (
	// How old lists may be as a proxy starts, and while it runs.
	maxAgeAtStart = 10 * time.Minute
	maxAge        = time.Hour
	// claimTime is how long a proxy that has gone silent keeps the others from refreshing.
	claimTime = time.Minute
	// How often a proxy looks at the cache, and how often while another is refreshing.
	checkInterval = 30 * time.Second
	claimInterval = 250 * time.Millisecond
)

// stamp says how current a server's cached lists are.
type stamp struct {
	Listed  time.Time // or tried to be
	Files   string    // its fingerprint then
	Claimed time.Time // since when a proxy is refreshing them
}

func decodeStamp(stored []byte) (s stamp) {
	_ = json.Unmarshal(stored, &s) // what cannot be read is stale
	return s
}

// younger allows for a clock that has been set back.
func younger(t time.Time, age time.Duration) bool { return time.Since(t).Abs() < age }

func (s *Server) stampKey() string { return s.clientKey(s.pool.hello.Load()) + "/listed" }

// fingerprint changes with the server's program, and with the files that its command line and env name.
func (s *Server) fingerprint() string {
	settings := s.settings.Load().Map(func(_, text string) string {
		if !strings.Contains(text, "${secret:") { // the keychain may ask a person
			text, _ = configs.Expand(text)
		}
		return text
	})
	if settings.Command == "" {
		return ""
	}
	program, _ := process.LookPath(process.Spec{Command: settings.Command, Env: settings.Env, Dir: settings.Cwd})
	var files []byte
	for _, word := range slices.Concat([]string{program}, settings.Args, slices.Sorted(maps.Values(settings.Env))) {
		if strings.HasPrefix(word, "-") {
			_, word, _ = strings.Cut(word, "=")
		}
		if info, err := os.Stat(configs.Resolve(settings.Cwd, word)); err == nil && info.Mode().IsRegular() {
			files = fmt.Appendln(files, info.Size(), info.ModTime().UnixNano())
		}
	}
	return digest(files)
}

// stampLists records that the server has just been asked for its lists.
func (s *Server) stampLists() {
	encoded, _ := json.Marshal(stamp{Listed: time.Now(), Files: s.fingerprint()})
	s.cache(encoded, s.stampKey())
}

// keepCurrent refreshes the lists whenever they are stale and the server rests.
func (s *Server) keepCurrent() {
	began, files := time.Now(), s.fingerprint()
	var adopted time.Time
	for s.await(s.ctx, s.resting) && s.ctx.Err() == nil {
		stored, _ := s.pool.deps.Cache.Get(catalogBucket, s.stampKey())
		last := decodeStamp(stored)
		fresh := younger(last.Listed, maxAge)
		if adopted.IsZero() && last.Listed.Before(began) { // files count only now, since a server's data may be among them
			fresh = younger(last.Listed, maxAgeAtStart) && last.Files == files
		}
		pause := claimInterval
		switch {
		case fresh && !last.Listed.Equal(adopted):
			s.adopt()
			adopted = last.Listed
		case fresh:
			pause = checkInterval
		case !younger(last.Claimed, claimTime) && !s.refresh(last):
			pause = checkInterval
		}
		within(s.ctx, pause, nil)
	}
}

// resting needs the lock.
func (s *Server) resting() bool { return s.state == ipc.ServerIdle && !s.demanded }

var errClaimed = errors.New("another proxy was quicker")

// refresh starts the server, unless another proxy has changed the stamp since it
// was seen. It reports false if the cache cannot be written.
func (s *Server) refresh(seen stamp) bool {
	claim := func(at time.Time) error {
		return s.pool.deps.Cache.Update(catalogBucket, s.stampKey(), func(stored []byte) ([]byte, error) {
			if last := decodeStamp(stored); !last.Listed.Equal(seen.Listed) || !last.Claimed.Equal(seen.Claimed) {
				return nil, errClaimed
			}
			seen.Claimed = at
			return json.Marshal(seen)
		})
	}
	if err := claim(time.Now()); err != nil {
		return errors.Is(err, errClaimed)
	}
	var before int
	s.update(func() { before, s.demanded = s.attempts, true })
	s.poke()
	s.await(s.ctx, func() bool { return s.attempts > before || s.Running() })
	switch {
	case s.ctx.Err() != nil:
		_ = claim(time.Time{}) // failing that, it runs out
	case !s.Running():
		s.stampLists() // so that a broken server is not tried by every proxy in turn
	}
	return true
}

// adopt publishes what another proxy has cached, if the server still rests.
func (s *Server) adopt() {
	stored, _ := s.pool.deps.Cache.Get(catalogBucket, s.clientKey(s.pool.hello.Load()))
	catalog := decodeCatalog(stored)
	s.update(func() {
		if catalog != nil && s.resting() && !reflect.DeepEqual(catalog, s.Catalog()) {
			s.only = catalog.Only
			s.catalog.Store(catalog)
			s.pool.deps.CatalogChanged(s, 0)
		}
	})
	s.recallResidence()
	s.poke()
}

// relistResources brings the lists up to date that a connection does not fetch
// by itself, if a client has ever asked for them.
func (s *Server) relistResources() {
	for _, kind := range []ListKind{Resources, Templates} {
		if s.Catalog().Items(kind) != nil {
			within(s.ctx, listWait, s.fetchInBackground(kind, time.Now()))
		}
	}
}
