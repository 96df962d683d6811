package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/store/event"
)

const (
	attempts      = 5
	maxRetryAfter = 24 * time.Hour
)

// hook delivers to one receiver.
type hook struct {
	config  configs.Hook
	number  atomic.Int32 // its place in the config, which names it in the log: its URL is a secret
	queue   *queue
	retired chan struct{}

	notBefore time.Time // of the next request; only run touches it
}

func newHook(config configs.Hook, number int, p pace) *hook {
	h := &hook{config: config, queue: newQueue(p), retired: make(chan struct{})}
	h.number.Store(int32(number))
	return h
}

func (h *hook) wants(e *event.Event) bool {
	name := eventName(e)
	return name != "" && slices.ContainsFunc(h.config.Events, func(wanted string) bool {
		return wanted == name || wanted == "all" || wanted == eventSecurity && e.Severity != ""
	})
}

// run sends alerts as they fall due. Once the hook is retired, it sends the
// rest at once and returns.
func (h *hook) run(ctx context.Context) {
	if _, err := h.request(ctx, nil); err != nil {
		slog.Error("a webhook cannot be used", "hook", h.number.Load(), "error", err)
	}
	for {
		var due <-chan time.Time
		if at, ok := h.queue.next(); ok {
			// While the receiver wants a pause, events go on folding in the queue.
			due = time.After(max(time.Until(at), time.Until(h.notBefore)))
		}
		select {
		case <-h.queue.added:
		case <-due:
			h.deliver(ctx, h.queue.take(time.Now()))
		case <-h.retired:
			for a := h.queue.take(time.Now()); a != nil; a = h.queue.take(time.Now()) {
				h.deliver(ctx, a)
			}
			return
		}
	}
}

func (h *hook) deliver(ctx context.Context, a *alert) {
	if err := h.send(ctx, a.body(h.config.Format)); err != nil {
		slog.Warn("a webhook was not delivered", "hook", h.number.Load(), "event", a.Type, "count", a.count, "error", err)
	}
}

func (h *hook) send(ctx context.Context, body []byte) error {
	for attempt := 1; ; attempt++ {
		select {
		case <-time.After(time.Until(h.notBefore)):
		case <-ctx.Done():
			return errors.New("spine is shutting down")
		}
		h.notBefore = time.Time{}
		retry, err := h.post(ctx, body)
		if !retry || attempt == attempts {
			return err
		}
		if backoff := time.Now().Add(h.queue.pace.backoff << (attempt - 1)); backoff.After(h.notBefore) {
			h.notBefore = backoff
		}
	}
}

// post makes one attempt. Its errors never hold the URL.
func (h *hook) post(ctx context.Context, body []byte) (retry bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, h.config.Timeout.Duration())
	defer cancel()
	request, err := h.request(ctx, body)
	if err != nil {
		return false, err
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return true, withoutAddress(err, request.URL)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again

	status := response.StatusCode
	if status/100 == 2 {
		return false, nil
	}
	h.notBefore = retryAfter(response.Header.Get("Retry-After"), time.Now())
	retry = status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	return retry, fmt.Errorf("the receiver answered %d %s", status, http.StatusText(status))
}

// request expands the hook's variables anew, so that a secret may be set or
// changed while spine runs.
func (h *hook) request(ctx context.Context, body []byte) (*http.Request, error) {
	address, err := configs.Expand(h.config.URL)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(address), bytes.NewReader(body))
	if err != nil || request.URL.Hostname() == "" {
		return nil, errors.New("its url is not a valid address")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", source)
	for name, value := range h.config.Headers {
		value, err = configs.Expand(value)
		if err != nil {
			return nil, err
		}
		request.Header.Set(name, value)
	}
	return request, nil
}

// withoutAddress leaves out the host too, since some services put the secret there.
func withoutAddress(err error, address *url.URL) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return errors.New(strings.NewReplacer(address.Host, "the receiver", address.Hostname(), "the receiver").Replace(err.Error()))
}

// retryAfter reads a Retry-After header: seconds, or a date.
func retryAfter(header string, now time.Time) time.Time {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return now.Add(configs.Seconds(min(seconds, maxRetryAfter.Seconds())).Duration())
	}
	if date, err := http.ParseTime(header); err == nil {
		return now.Add(min(date.Sub(now), maxRetryAfter))
	}
	return now
}
