package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/transport/auth"
	"spine/proxy/transport/process"
	"spine/views"
)

// ownProxyAddress is tried first, so that a client's entry stays good from one day to the next.
const ownProxyAddress = "127.0.0.1:8765"

// ownProxy is the spine serve --http that a cockpit starts. It never outlives the cockpit.
type ownProxy struct {
	found bool // its config was not named, and naming it would stand in for trust

	mu       sync.Mutex
	child    *process.Child
	endpoint views.Endpoint
}

// start starts the proxy unless it runs, and waits until it listens.
func (p *ownProxy) start(ctx context.Context, cfg *configs.Config) (views.Endpoint, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil {
		select {
		case <-p.child.Exited():
			p.child.Stop()
		default:
			return p.endpoint, nil
		}
	}
	self, err := os.Executable()
	address, failed := freeAddress()
	err = errors.Join(err, failed, ctx.Err())
	if err != nil {
		return views.Endpoint{}, err
	}
	env := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "SPINE_") {
			env[name] = value
		}
	}
	args := []string{"serve", "--http", address}
	if !p.found {
		args = append(args, "--config", cfg.Path)
	}
	grace := process.Grace{Terminate: process.ServerGrace.Input + process.ServerGrace.Terminate + time.Second} // it stops its servers first
	p.child, err = process.Start(process.Spec{Command: self, Args: args, Env: env, Grace: grace})
	if err != nil {
		return views.Endpoint{}, err
	}
	if err := awaitListener(ctx, p.child, address); err != nil {
		return views.Endpoint{}, err
	}
	p.endpoint = views.Endpoint{URL: "http://" + address + "/mcp", Token: "THE_TOKEN_OF_A_CLIENTS_ENTRY"}
	if cfg.HTTP.TLSCert != "" {
		p.endpoint.URL = "https://" + address + "/mcp"
	}
	if len(cfg.HTTPClients()) == 0 {
		p.endpoint.Token, err = auth.Token(httpTokenFile())
	}
	return p.endpoint, err
}

func (p *ownProxy) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil {
		p.child.Stop()
	}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", ownProxyAddress)
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// awaitListener drains the child's stderr, whose first lines say why it could not start.
func awaitListener(ctx context.Context, child *process.Child, address string) error {
	complaint := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(child.Stderr, 4096))
		complaint <- strings.TrimSpace(string(text))
		_, _ = io.Copy(io.Discard, child.Stderr)
	}()
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-child.Exited():
			child.Stop()
			return fmt.Errorf("the proxy did not start: %s", <-complaint)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
