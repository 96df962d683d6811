package transport

import (
	"sync"

	"spine/proxy/wire"
)

const maxBatch = 1000

// acceptBatch answers the requests of a batch together.
func (s *stdioServer) acceptBatch(line []byte) (finish func()) {
	var lines [][]byte
	for part := range wire.Elements(line) {
		lines = append(lines, part)
		if len(lines) > maxBatch {
			s.reject(wire.Errorf(wire.CodeInvalidRequest, "a batch holds at most %d messages", maxBatch), nil, false, s)
			return nil
		}
	}
	if err := wire.Check(line); err != nil || len(lines) == 0 {
		return s.accept(line, s) // which says what is wrong
	}
	responses := &batch{Sink: s}
	var requests sync.WaitGroup
	for _, line := range lines {
		if finish := s.accept(line, responses); finish != nil {
			requests.Go(finish)
		}
	}
	return func() {
		requests.Wait()
		if len(responses.encoded) > 0 {
			_ = s.out.SendLine(wire.Array(responses.encoded...))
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
