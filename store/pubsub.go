package store

import (
	"context"
	"crypto/subtle"
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/jackc/pgx/v5"
)

// PubSub is how a team's processes talk: each publishes named posts under topics,
// and hears of changes under one topic. Posts are sealed with the audit key, so
// the database cannot forge one, and they last only while their owner is
// connected. A post can be read again, so whoever acts on one must remember it.
type PubSub struct {
	db      *postgresDB
	key     keySource
	owner   int64 // the advisory lock that its listener holds
	changed chan struct{}
	up      chan struct{} // closed once it has first connected
	stop    func()

	mu     sync.Mutex // guards the rest, and orders the writes
	sealer *sealer
	own    map[postKey]string
}

type postKey struct{ topic, name string }

// Post is a text on the PubSub.
type Post struct {
	Body string
	Seal string // changes when Body does
}

// ErrNoTeam says that the store is not on PostgreSQL.
var ErrNoTeam = errors.New("no [store] url is set")

// PubSub joins the team, and listens to topic. It does not wait for the
// database. Close it before the Store.
func (s *Store) PubSub(topic string) (*PubSub, error) {
	if s.outbox == nil {
		return nil, ErrNoTeam
	}
	if _, err := s.key.load(false); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	b := &PubSub{
		db: s.outbox.team, key: s.key, owner: rand.Int64(), own: map[postKey]string{},
		changed: make(chan struct{}, 1), up: make(chan struct{}),
	}
	var listening sync.WaitGroup
	b.stop = func() { cancel(); listening.Wait() }
	isUp := sync.OnceFunc(func() { close(b.up) })
	listening.Go(func() {
		b.db.listen(ctx, topic, func(conn *pgx.Conn) error {
			if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1)", b.owner); err != nil {
				return err
			}
			isUp()
			notify(b.changed)
			return b.repost(ctx)
		}, func(string) { notify(b.changed) })
	})
	return b, nil
}

// Changed is ready when the topic may have changed. An owner that goes is not
// announced.
func (b *PubSub) Changed() <-chan struct{} { return b.changed }

// Up is closed once others can first see this PubSub's posts.
func (b *PubSub) Up() <-chan struct{} { return b.up }

// Close disconnects, which ends this PubSub's posts.
func (b *PubSub) Close() { b.stop() }

// orphaned holds for a post whose owner's connection, and so its lock, is gone.
const orphaned = "pg_try_advisory_xact_lock_shared(owner)"

// Post publishes a text, or with an empty body withdraws it. Even after an error
// that takes effect once the PubSub has connected again.
func (b *PubSub) Post(ctx context.Context, topic, name, body string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := postKey{topic, name}
	var s script
	b.own[key] = body
	if body == "" {
		delete(b.own, key)
		s.add("DELETE FROM board WHERE topic = ? AND name = ?", topic, name)
	} else if err := b.upsert(ctx, &s, key); err != nil {
		return err
	}
	return run(ctx, b.db, s)
}

// repost also clears away what others left behind.
func (b *PubSub) repost(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var s script
	s.add("DELETE FROM board WHERE owner = ? OR "+orphaned, b.owner)
	for key := range b.own {
		if err := b.upsert(ctx, &s, key); err != nil {
			return err
		}
	}
	return run(ctx, b.db, s)
}

func (b *PubSub) upsert(ctx context.Context, s *script, key postKey) error {
	seal, err := b.seal(ctx, key, b.own[key])
	s.add(`INSERT INTO board VALUES (?, ?, ?, ?, ?) ON CONFLICT (topic, name)
		DO UPDATE SET body = excluded.body, seal = excluded.seal, owner = excluded.owner`, key.topic, key.name, b.own[key], seal, b.owner)
	return err
}

// seal needs b.mu.
func (b *PubSub) seal(ctx context.Context, key postKey, body string) (string, error) {
	if b.sealer == nil {
		r, err := readWriters(ctx, b.db)
		if err == nil {
			b.sealer, err = r.sealer(b.db, b.key)
		}
		if err != nil {
			return "", err
		}
	}
	return b.sealer.seal("post", nil, key.topic, key.name, body), nil
}

// Read returns a topic's true posts by name. Those that are as in known, the
// last result, are not fetched again.
func (b *PubSub) Read(ctx context.Context, topic string, known map[string]Post) (map[string]Post, error) {
	seals := []string{}
	for _, post := range known {
		seals = append(seals, post.Seal)
	}
	var name string
	var post Post
	posts := map[string]Post{}
	err := each(ctx, b.db, "SELECT name, seal, CASE WHEN seal = ANY(?) THEN '' ELSE body END FROM board WHERE topic = ? AND NOT "+orphaned,
		[]any{seals, topic}, []any{&name, &post.Seal, &post.Body}, func() { posts[name] = post })
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, post := range posts {
		if old, ok := known[name]; ok && old.Seal == post.Seal {
			posts[name] = old
		} else if seal, err := b.seal(ctx, postKey{topic, name}, post.Body); err != nil {
			return nil, err
		} else if subtle.ConstantTimeCompare([]byte(seal), []byte(post.Seal)) == 0 {
			delete(posts, name)
		}
	}
	return posts, nil
}
