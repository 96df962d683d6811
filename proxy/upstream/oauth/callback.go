package oauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"spine/proxy/transport/auth"
)

// callback is where the browser comes back to, on loopback.
type callback struct {
	url, state string
	answers    chan url.Values
	server     *http.Server
}

func listenForCallback(port int, state string) (*callback, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("waiting for the browser: %w", err)
	}
	c := &callback{url: "http://" + listener.Addr().String() + "/callback", state: state, answers: make(chan url.Values, 1)}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

func (c *callback) ours(answer url.Values) bool {
	return auth.KeyOf(answer.Get("state")).Equal(auth.KeyOf(c.state))
}

// ServeHTTP turns away whatever lacks the state, and goes on waiting: any page
// can send the browser here.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !c.ours(r.URL.Query()) {
		http.Error(w, "This is not the login that spine is waiting for.", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "spine has the answer, and shows the outcome in the terminal. You can close this page.")
	select {
	case c.answers <- r.URL.Query():
	default:
	}
}

func (c *callback) wait(ctx context.Context, pasted <-chan string) (url.Values, error) {
	select {
	case answer := <-c.answers:
		return answer, nil
	case text := <-pasted:
		address, err := url.Parse(strings.TrimSpace(text))
		if err != nil || !c.ours(address.Query()) {
			return nil, errors.New("that is not the address that this login ended at: its state differs")
		}
		return address.Query(), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// close gives the browser a moment to get its page.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	c.server.Close()
}
