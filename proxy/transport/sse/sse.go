// Package sse reads server-sent events as the HTML standard defines them, in
// bounded memory. A Reader belongs to one goroutine.
package sse

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"

	"spine/proxy/wire"
)

const (
	edge     = 1024 // kept of each end of an oversized event, to find its id
	maxField = 4096 // of an event's id or type
)

// Event is one event with data. The caller keeps its memory.
type Event struct {
	Type string // "message" unless the server names another
	Data []byte
}

// Position is what a client needs to take a broken stream up again.
type Position struct {
	LastID string        // of the last complete event
	Retry  time.Duration // the pause that the server asks for, or 0
}

// Reader splits a stream into events.
type Reader struct {
	Position

	in      *bufio.Reader
	limit   int
	started bool
	afterCR bool
}

// NewReader reads events of up to limit bytes of data, going on from a position.
func NewReader(in io.Reader, limit int, from Position) *Reader {
	return &Reader{Position: from, in: bufio.NewReaderSize(in, 8<<10), limit: limit}
}

// Next returns the next event that has data; one that the stream's end cuts
// short is dropped. After a *wire.OversizeError the reader goes on.
func (r *Reader) Next() (Event, error) {
	eventType, id, data := "", r.LastID, clipped{limit: r.limit}
	for {
		line, err := r.line()
		if err != nil {
			return Event{}, err
		}
		if len(line.head) == 0 {
			r.LastID = id
			if data.over {
				return Event{}, wire.Oversize(r.limit, data.head, data.tail)
			}
			if len(data.head) > 0 {
				if eventType == "" {
					eventType = "message"
				}
				return Event{Type: eventType, Data: data.head}, nil
			}
			eventType, data.head = "", nil
			continue
		}
		name, value, _ := bytes.Cut(line.head, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case string(name) == "data":
			data.addLine(value, line)
		case line.over || len(value) > maxField:
		case string(name) == "event":
			eventType = string(value)
		case string(name) == "id" && bytes.IndexByte(value, 0) < 0:
			id = string(value)
		case string(name) == "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// line reads up to the next LF, CR or CRLF.
func (r *Reader) line() (clipped, error) {
	line := clipped{limit: r.limit + maxField}
	for {
		if _, err := r.in.Peek(1); err != nil {
			return line, err
		}
		chunk, _ := r.in.Peek(r.in.Buffered())
		if r.afterCR && chunk[0] == '\n' {
			r.afterCR = false
			_, _ = r.in.Discard(1)
			continue
		}
		text, _, _ := bytes.Cut(chunk, []byte("\n"))
		text, _, r.afterCR = bytes.Cut(text, []byte("\r"))
		line.add(text)
		_, _ = r.in.Discard(min(len(text)+1, len(chunk)))
		if len(text) < len(chunk) {
			if !r.started {
				r.started, line.head = true, bytes.TrimPrefix(line.head, []byte("\ufeff"))
			}
			return line, nil
		}
	}
}

// clipped is text of which, once it is over its limit, only the ends are kept.
type clipped struct {
	head, tail []byte
	limit      int
	over       bool
}

func (c *clipped) add(text []byte) {
	if c.over {
		c.tail = lastEdge(append(c.tail, lastEdge(text)...))
		return
	}
	if size := len(c.head) + len(text); size > cap(c.head) { // doubling copies less than append's growth
		c.head = append(make([]byte, 0, max(size, min(2*cap(c.head), c.limit))), c.head...)
	}
	c.head = append(c.head, text...)
	c.clip()
}

// addLine adds the value of a data line. The first is taken over, not copied.
func (c *clipped) addLine(value []byte, line clipped) {
	if c.head == nil {
		c.head = value
		if value == nil {
			c.head = []byte{}
		}
		c.clip()
	} else {
		c.add([]byte("\n"))
		c.add(value)
	}
	if line.over {
		c.over, c.tail = true, line.tail
	}
}

func (c *clipped) clip() {
	if len(c.head) > c.limit {
		c.over, c.tail = true, bytes.Clone(lastEdge(c.head))
		c.head = bytes.Clone(c.head[:min(edge, len(c.head))])
	}
}

func lastEdge(text []byte) []byte { return text[max(0, len(text)-edge):] }
