package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/transport/process"
)

const (
	commandTimeout   = time.Minute // a password manager may ask its user
	maxCommandOutput = 64 << 10
)

// HeadersCommand gets a server's headers from another program, and keeps them
// until the server refuses them. It is safe for concurrent use.
type HeadersCommand struct {
	spec  process.Spec
	learn func(secret string)

	turn chan struct{} // held to read or replace last
	last *commandOutput
}

// commandOutput is what one run printed. It is never modified.
type commandOutput struct{ header http.Header }

func newHeadersCommand(server configs.Server, learn func(string)) *HeadersCommand {
	spec := process.Spec{Command: server.HeadersCommand[0], Args: server.HeadersCommand[1:], Env: server.Env, Dir: server.Cwd}
	return &HeadersCommand{spec: spec, learn: learn, turn: make(chan struct{}, 1)}
}

// output runs the program if it has not run, or its last output was the refused one.
func (h *HeadersCommand) output(ctx context.Context, refused *commandOutput) (*commandOutput, error) {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if h.last != refused && h.last != nil {
		return h.last, nil
	}
	text, err := h.run(ctx)
	var header http.Header
	if err == nil {
		header, err = parseHeaders(text)
	}
	if err != nil {
		return nil, fmt.Errorf("headers_command: %w", err)
	}
	for name := range header {
		for _, secret := range secretsIn(name, header.Get(name)) {
			h.learn(secret)
		}
	}
	h.last = &commandOutput{header}
	return h.last, nil
}

func secretsIn(name, value string) []string {
	if name == "Authorization" {
		return []string{value[strings.LastIndexByte(value, ' ')+1:]}
	}
	return configs.SecretsIn(name, value)
}

func (h *HeadersCommand) run(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, errors.New("it has not finished within a minute"))
	defer cancel()
	child, err := process.Start(h.spec)
	if err != nil {
		return "", err
	}
	child.Stdin.Close()
	stdout, stderr := collect(child.Stdout), collect(child.Stderr)
	select {
	case <-child.Exited():
	case <-ctx.Done():
	}
	child.Stop()
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case !child.Succeeded():
		return "", fmt.Errorf("%w: %.300q", child.Status(), strings.TrimSpace(<-stderr))
	}
	return <-stdout, nil
}

// collect reads a pipe to its end, and keeps one byte more than a command may print.
func collect(pipe io.Reader) <-chan string {
	text := make(chan string, 1)
	go func() {
		kept, _ := io.ReadAll(io.LimitReader(pipe, maxCommandOutput+1))
		_, _ = io.Copy(io.Discard, pipe)
		text <- string(kept)
	}()
	return text
}

var (
	headerLine  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+: [\t\x20-\x7e]*$`) })
	bearerToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:Bearer )?([!-z|~]+)$`) })

	// errOutput does not quote the output, which may hold a credential.
	errOutput = errors.New(`it must print a token, "Name: value" lines, or a JSON object of strings, in at most 64 KiB`)
)

// parseHeaders reads a bare token, header lines, or a JSON object.
func parseHeaders(output string) (http.Header, error) {
	text := strings.TrimSpace(strings.TrimPrefix(output, "\ufeff"))
	if text == "" || len(output) > maxCommandOutput {
		return nil, errOutput
	}
	if token := bearerToken().FindStringSubmatch(text); token != nil {
		return http.Header{"Authorization": {"Bearer " + token[1]}}, nil
	}
	lines := strings.FieldsFunc(text, func(char rune) bool { return char == '\r' || char == '\n' })
	var object map[string]string
	if json.Unmarshal([]byte(text), &object) == nil {
		lines = nil
		for name, value := range object {
			lines = append(lines, name+": "+strings.TrimSpace(value))
		}
	}
	header := http.Header{}
	for _, line := range lines {
		if !headerLine().MatchString(line) {
			return nil, errOutput
		}
		name, value, _ := strings.Cut(line, ": ")
		header.Set(name, strings.TrimSpace(value))
	}
	return header, nil
}
