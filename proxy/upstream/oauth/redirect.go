package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"spine/proxy/transport/auth"
)

// redirect is where the browser comes back to, on loopback.
type redirect struct {
	host, port string
	state      atomic.Pointer[string]
	answers    chan url.Values
	server     *http.Server
}

func listenForRedirect(host string, port int) (*redirect, error) {
	first, second := "127.0.0.1", "::1"
	if host == second {
		first, second = second, first
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(first, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("waiting for the browser: %w", err)
	}
	r := &redirect{host: host, port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), answers: make(chan url.Values, 1)}
	r.newState()
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = r.server.Serve(listener) }()
	// A browser may take localhost for either address.
	if other, err := net.Listen("tcp", net.JoinHostPort(second, r.port)); err == nil {
		go func() { _ = r.server.Serve(other) }()
	}
	return r, nil
}

func (r *redirect) url() string { return "http://" + net.JoinHostPort(r.host, r.port) + "/callback" }

// newState begins an attempt, and voids the answers to earlier ones.
func (r *redirect) newState() string {
	state := rand.Text()
	r.state.Store(&state)
	return state
}

func (r *redirect) expects(answer url.Values) bool {
	return auth.KeyOf(answer.Get("state")).Equal(auth.KeyOf(*r.state.Load()))
}

// ServeHTTP turns away whatever lacks the state, and goes on waiting: any page
// can send the browser here.
func (r *redirect) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if !r.expects(request.URL.Query()) {
		http.Error(w, "This is not the login that spine is waiting for.", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "spine has the answer, and shows the outcome in the terminal. You can close this page.")
	select {
	case r.answers <- request.URL.Query():
	default:
	}
}

func (r *redirect) wait(ctx context.Context, pasted <-chan string) (url.Values, error) {
	for {
		select {
		case answer := <-r.answers:
			if r.expects(answer) {
				return answer, nil
			}
		case text := <-pasted:
			address, err := url.Parse(strings.TrimSpace(text))
			if err != nil || !r.expects(address.Query()) {
				return nil, errors.New("that is not the address that this login ended at: its state differs")
			}
			return address.Query(), nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// close gives the browser a moment to get its page.
func (r *redirect) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = r.server.Shutdown(ctx)
	r.server.Close()
}
