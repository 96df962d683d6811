package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// OversizeError reports a message that was dropped for its size.
type OversizeError struct {
	Limit    int
	ID       []byte // nil if it could not be made out
	Response bool   // it answers a request
}

// Oversize describes a dropped message from its first and last bytes.
func Oversize(limit int, head, tail []byte) *OversizeError {
	return &OversizeError{Limit: limit, ID: bytes.Clone(findID(head, tail)), Response: LooksLikeResponse(head)}
}

func (e *OversizeError) Error() string {
	return fmt.Sprintf("the message is larger than security.max_message_size (%d bytes)", e.Limit)
}

// Reader splits a stream into lines.
type Reader struct {
	in    *bufio.Reader
	limit func() int
}

// NewReader reads lines of up to limit() bytes from in.
func NewReader(in io.Reader, limit func() int) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, 64<<10), limit: limit}
}

// Next returns the next line that is not blank, trimmed, in memory that the
// caller keeps. After an *OversizeError the reader goes on with the next line.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		line = Trim(line)
		if len(line) > 0 {
			Unfold(line)
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Buffered reports whether more input has already been read.
func (r *Reader) Buffered() bool { return r.in.Buffered() > 0 }

func (r *Reader) line() ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := r.in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		size += len(part)
		limit := r.limit()
		tooLong := size-len("\r\n") > limit
		switch {
		case more && tooLong && len(parts) > 1:
			parts = append(parts[:1], bytes.Clone(part)) // only the two ends matter now
		case more:
			parts = append(parts, bytes.Clone(part))
		case tooLong:
			parts = append(parts, part)
			return nil, Oversize(limit, parts[0], bytes.Join(parts[max(0, len(parts)-2):], nil))
		case parts == nil:
			return bytes.Clone(part), err
		default:
			return bytes.Join(append(parts, part), nil), err
		}
	}
}

// Trim takes a byte order mark and white space from around a message.
func Trim(message []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(message, []byte("\ufeff"))) }

// Unfold turns the line breaks of JSON into spaces, in place. JSON may hold a
// bare CR, at which many servers would end the line and read what follows as a
// request that no guard has seen.
func Unfold(json []byte) {
	for _, lineBreak := range []byte("\n\r") {
		for rest := json; ; {
			at := bytes.IndexByte(rest, lineBreak)
			if at < 0 {
				break
			}
			rest[at], rest = ' ', rest[at+1:]
		}
	}
}
