package httpserver

import (
	"net/http"
	"sync"

	"spine/proxy/wire"
)

const maxBatch = 256

func (h *Handler) postBatch(w http.ResponseWriter, r *http.Request, from owner, body []byte) {
	s := h.resume(w, r, from, nil)
	if s == nil {
		return
	}
	defer h.sessions.release(s)
	messages, invalid := s.splitBatch(body)
	if invalid != nil {
		s.rejected(invalid, nil, false)
		refuse(w, http.StatusBadRequest, nil, invalid)
		return
	}
	out := newReply(w, r, s)
	out.batch = true
	var running sync.WaitGroup
	var ids [][]byte
	for _, line := range messages {
		m, invalid := wire.ParseStrict(line)
		wire.Unfold(line)
		if invalid != nil || m.IsRequest() {
			ids = append(ids, m.ID)
		}
		if invalid != nil {
			s.rejected(invalid, m.ID, m.Method == "" && wire.LooksLikeResponse(line))
			_ = out.Send(invalid.Reply(m.ID)) // it fails only if the client has gone
		} else if finish := s.Accept(out.ctx, m, out); finish != nil {
			running.Go(finish)
		}
	}
	running.Wait()
	out.finish(ids...)
}

func (s *session) splitBatch(body []byte) (messages [][]byte, invalid *wire.Error) {
	if s.revision.Load() != wire.RevisionBatches {
		return nil, wire.Errorf(wire.CodeInvalidRequest, "only revision %s has batches", wire.RevisionBatches)
	}
	if err := wire.Check(body); err != nil {
		return nil, wire.Errorf(wire.CodeParse, "%v", err)
	}
	for line := range wire.Elements(body) {
		messages = append(messages, line)
		if len(messages) > maxBatch {
			break
		}
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, wire.Errorf(wire.CodeInvalidRequest, "a batch holds 1 to %d messages", maxBatch)
	}
	return messages, nil
}

func writeBatch(w http.ResponseWriter, responses []wire.Message) {
	encoded := make([][]byte, len(responses))
	for i, m := range responses {
		encoded[i] = m.Encode(nil)
	}
	writeParts(w, http.StatusOK, wire.Array(encoded...))
}
