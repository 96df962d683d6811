package router

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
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

// tools returns a vector for each tool, or nil once the work is not wanted.
func (e *embedder) tools(tools []*call.Tool, unwanted func() bool) ([]vector, error) {
	identity, err := e.identify()
	if err != nil {
		return nil, err
	}
	bucket, all := "vectors:"+identity, make([]vector, len(tools))
	missing := make([]int, len(tools))
	for i := range missing {
		missing[i] = i
	}
	isStored := func(i int) bool {
		stored, _ := e.store.Get(bucket, keyOf(tools[i])) // what cannot be read is embedded again
		all[i] = make(vector, len(stored)/4)
		_, _ = binary.Decode(stored, binary.LittleEndian, []float32(all[i]))
		return len(all[i]) > 0
	}
	if missing = slices.DeleteFunc(missing, isStored); len(missing) == 0 {
		return all, nil
	}
	// Proxies take turns, so that the second finds the work done.
	unlock, err := embedding.Lock(e.ctx, filepath.Join(configs.UserDirs().Cache, "index.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	for group := range slices.Chunk(slices.DeleteFunc(missing, isStored), toolsPerRequest) {
		if unwanted() {
			return nil, nil
		}
		var texts []string
		for _, i := range group {
			name, text := textsOf(tools[i])
			texts = append(texts, name, text)
		}
		embedded, err := e.model.Embed(texts, afterIndexing)
		if err != nil {
			return nil, err
		}
		fresh := map[string][]byte{}
		for at, i := range group {
			all[i] = vector(embedded[2*at+1]).plus(nameShare, embedded[2*at]).unit()
			fresh[keyOf(tools[i])], _ = binary.Append(nil, binary.LittleEndian, []float32(all[i]))
		}
		if err := e.store.PutAll(bucket, fresh); err != nil {
			slog.Warn("could not keep the tools' vectors", "error", err)
		}
	}
	return all, nil
}

// textsOf returns what the model is given of a tool.
func textsOf(t *call.Tool) (name, text string) {
	name = strings.Join(call.Words(t.Name), " ")
	return name, name + ": " + minify.Opening(wire.Text(wire.Get(t.Definition, "description")))
}

func keyOf(t *call.Tool) string {
	_, text := textsOf(t)
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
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
