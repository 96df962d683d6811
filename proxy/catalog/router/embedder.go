package router

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog/minify"
	"spine/proxy/catalog/router/embedding"
	"spine/proxy/wire"
)

const (
	toolsPerRequest = 16  // and so the most work that a shutdown loses
	nameShare       = 0.3 // of a tool's vector, for its name alone

	afterIndexing = 3 * time.Second // the model's process stays this long
	afterQuery    = 2 * time.Minute
	queryPatience = 5 * time.Second // past this, keywords answer
)

// embedder gets vectors from one model, or from the store where it has them.
type embedder struct {
	name, folder string
	store        Store
	model        *embedding.Model
	ctx          context.Context
	cancel       context.CancelFunc
}

// newEmbedder returns nil for no model. It starts nothing.
func newEmbedder(name string, store Store) *embedder {
	if name == "none" {
		return nil
	}
	e := &embedder{name: name, folder: embedding.Folder(name), store: store}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.model = embedding.Open(e.ctx, e.folder)
	return e
}

func (e *embedder) close() {
	if e != nil {
		e.cancel()
	}
}

// identify names the model, after downloading it if it is ours and missing.
func (e *embedder) identify() (string, error) {
	identity, err := embedding.Identify(e.folder)
	if err == nil || e.name != configs.DefaultModel {
		return identity, err
	}
	slog.Info("downloading the embedding model", "folder", e.folder)
	if err := embedding.Install(e.ctx, e.folder, func(int64, int64) {}); err != nil {
		return "", err
	}
	return embedding.Identify(e.folder)
}

// subject is what the model is given of a tool.
type subject struct{ name, text string }

func subjectOf(t *call.Tool) subject {
	name := strings.Join(call.Words(t.Name), " ")
	return subject{name, name + ": " + minify.Opening(wire.Text(wire.Get(t.Definition, "description")))}
}

func (s subject) key() string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(s.text))) }

// tools returns a vector for each tool, or nil once the work is not wanted.
func (e *embedder) tools(tools []*call.Tool, unwanted func() bool) ([]vector, error) {
	identity, err := e.identify()
	if err != nil {
		return nil, err
	}
	bucket, subjects, known := "vectors:"+identity, make([]subject, len(tools)), map[subject]vector{}
	for i, t := range tools {
		subjects[i] = subjectOf(t)
		known[subjects[i]] = nil
	}
	if missing := e.load(bucket, known); len(missing) > 0 {
		// Proxies take turns, so that the second finds the work done.
		unlock, err := embedding.Lock(e.ctx, filepath.Join(configs.UserDirs().Cache, "index.lock"))
		if err != nil {
			return nil, err
		}
		defer unlock()
		for group := range slices.Chunk(e.load(bucket, known), toolsPerRequest) {
			if unwanted() {
				return nil, nil
			}
			if err := e.compute(bucket, group, known); err != nil {
				return nil, err
			}
		}
	}
	all := make([]vector, len(tools))
	for i, s := range subjects {
		all[i] = known[s]
	}
	return all, nil
}

// load fills in what the store has of the vectors that are still empty. It
// returns the rest by length, since a batch costs as much as its longest text.
func (e *embedder) load(bucket string, known map[subject]vector) (missing []subject) {
	for s, v := range known {
		if len(v) > 0 {
			continue
		}
		stored, _ := e.store.Get(bucket, s.key()) // what cannot be read is embedded again
		known[s] = make(vector, len(stored)/4)
		if n, _ := binary.Decode(stored, binary.LittleEndian, []float32(known[s])); n == 0 {
			missing = append(missing, s)
		}
	}
	slices.SortFunc(missing, func(a, b subject) int { return len(a.text) - len(b.text) })
	return missing
}

// compute embeds a group into known, and into the store.
func (e *embedder) compute(bucket string, group []subject, known map[subject]vector) error {
	var texts []string
	for _, s := range group {
		texts = append(texts, s.text, s.name)
	}
	embedded, err := e.model.Embed(texts, afterIndexing)
	if err != nil {
		return err
	}
	fresh := map[string][]byte{}
	for i, s := range group {
		known[s] = vector(embedded[2*i]).plus(nameShare, embedded[2*i+1]).unit()
		fresh[s.key()], _ = binary.Append(nil, binary.LittleEndian, []float32(known[s]))
	}
	if err := e.store.PutAll(bucket, fresh); err != nil {
		slog.Warn("could not keep the tools' vectors", "error", err)
	}
	return nil
}

// query embeds a request. If the caller gives up, the model still warms up
// for the next one.
func (e *embedder) query(ctx context.Context, query string) (vector, error) {
	var embedded [][]float32
	done := make(chan error, 1)
	go func() {
		var err error
		embedded, err = e.model.Embed([]string{gist(query)}, afterQuery)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return embedded[0], nil
	}
}
