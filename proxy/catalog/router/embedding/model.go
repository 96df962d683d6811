// Package embedding turns text into vectors with a sentence model, which it
// can download. The model runs in a child process of spine's own binary, so
// that its memory goes back when it is idle, and a crash in it harms no call.
// A Model is safe for concurrent use, and embeds one request at a time.
package embedding

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"spine/proxy/transport/process"
)

// Model is the model in one folder. Its process starts on first use.
type Model struct {
	folder string
	ctx    context.Context

	mu      sync.Mutex
	running *child
	uses    int
}

type child struct {
	*process.Child
	requests  *gob.Encoder
	replies   *gob.Decoder
	complaint chan string // the first line of its stderr
	release   func() bool
}

// Open returns the model in a folder. Its process ends with ctx at the latest.
func Open(ctx context.Context, folder string) *Model { return &Model{folder: folder, ctx: ctx} }

// Embed returns a vector of unit length for each text, of which about the
// first twenty words count. The process stays for linger afterwards.
func (m *Model) Embed(texts []string, linger time.Duration) ([][]float32, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.start(); err != nil {
		return nil, fmt.Errorf("starting the embedding model: %w", err)
	}
	c := m.running
	var vectors [][]float32
	if c.requests.Encode(texts) != nil || c.replies.Decode(&vectors) != nil {
		m.stop()
		return nil, fmt.Errorf("the embedding model in %s failed: %s", m.folder, cmp.Or(<-c.complaint, "it was stopped"))
	}
	m.uses++
	uses := m.uses
	time.AfterFunc(linger, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.uses == uses {
			m.stop()
		}
	})
	return vectors, nil
}

func (m *Model) start() error {
	if m.running != nil {
		select {
		case <-m.running.Exited():
			m.stop()
		default:
			return nil
		}
	}
	self, err := os.Executable()
	err = cmp.Or(m.ctx.Err(), err)
	if err != nil {
		return err
	}
	started, err := process.Start(process.Spec{Command: self, Args: []string{"model", "embed", m.folder}})
	if err != nil {
		return err
	}
	c := &child{started, gob.NewEncoder(started.Stdin), gob.NewDecoder(started.Stdout), make(chan string, 1), context.AfterFunc(m.ctx, started.Stop)}
	go func() {
		line, _ := bufio.NewReader(c.Stderr).ReadString('\n')
		c.complaint <- strings.TrimPrefix(strings.TrimSpace(line), "spine: ")
		_, _ = io.Copy(io.Discard, c.Stderr)
	}()
	m.running = c
	return nil
}

func (m *Model) stop() {
	if m.running != nil {
		m.running.release()
		m.running.Stop()
		m.running = nil
	}
}
