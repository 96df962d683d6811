package transport

import (
	"sync"

	"spine/proxy/wire"
)

const maxBatch = 1000

// acceptBatch answers the requests of a batch together.
func (f *stdioFront) acceptBatch(line []byte) (finish func()) {
	var lines [][]byte
	for part := range wire.Elements(line) {
		if lines = append(lines, part); len(lines) > maxBatch {
			f.reject(wire.Errorf(wire.CodeInvalidRequest, "a batch holds at most %d messages", maxBatch), nil, false, f)
			return nil
		}
	}
	if err := wire.Check(line); err != nil || len(lines) == 0 {
		return f.accept(line, f) // which says what is wrong
	}
	responses := &batch{Sink: f}
	var requests sync.WaitGroup
	for _, line := range lines {
		if finish := f.accept(line, responses); finish != nil {
			requests.Go(finish)
		}
	}
	return func() {
		if requests.Wait(); len(responses.encoded) > 0 {
			_ = f.out.SendLine(wire.Array(responses.encoded...))
		}
	}
}

// batch collects responses, and passes other messages on.
type batch struct {
	Sink
	mu      sync.Mutex
	encoded [][]byte
}

func (b *batch) Send(m wire.Message) error {
	if !m.IsResponse() {
		return b.Sink.Send(m)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.encoded = append(b.encoded, m.Encode(nil))
	return nil
}
