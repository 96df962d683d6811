package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const (
	revision    = "2025-06-18"
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
	// stepTimeout bounds each step, since a peer may hang on a large message.
	stepTimeout = 30 * time.Second
)

// client does as little as a client can, so that the time is the proxy's.
type client interface {
	// roundTrip sends a request and reads its response.
	roundTrip(request []byte) ([]byte, error)
	notify(message []byte) error
	close()
}

var lastID int

// requestOf returns a function that encodes w's request, each time with a new id.
func requestOf(w workload) func() []byte {
	method, params := w.method, w.params
	if method == "" {
		method, params = "tools/call", object{"name": w.name, "arguments": w.params}
	}
	rest := fmt.Appendf(nil, `,"method":%q,"params":%s}`+"\n", method, encode(params))
	var request []byte
	return func() []byte {
		lastID++
		request = append(strconv.AppendInt(append(request[:0], `{"jsonrpc":"2.0","id":`...), int64(lastID), 10), rest...)
		return request
	}
}

var hello = workload{method: "initialize", params: object{
	"protocolVersion": revision, "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"},
}}

var toolList = workload{title: "tools/list", method: "tools/list", params: object{}}

func handshake(c client) error {
	if _, err := c.roundTrip(requestOf(hello)()); err != nil {
		return err
	}
	if err := c.notify([]byte(initialized)); err != nil {
		return err
	}
	_, err := c.roundTrip(requestOf(toolList)())
	return err
}

// pipeClient talks to a process on stdio, with blocking system calls.
type pipeClient struct {
	process  *exec.Cmd
	in       *os.File
	out      *bufio.Reader
	watchdog *time.Timer
}

func startPipeClient(command *exec.Cmd, buffer *bufio.Reader) *pipeClient {
	stdin, in, err := os.Pipe()
	check(err)
	out, stdout, err := os.Pipe()
	check(err)
	command.Stdin, command.Stdout = stdin, stdout
	check(command.Start())
	stdin.Close()
	stdout.Close()
	in.Fd() // which makes the files blocking
	out.Fd()
	buffer.Reset(out)
	return &pipeClient{command, in, buffer, time.AfterFunc(stepTimeout, func() { _ = command.Process.Kill() })}
}

func newBuffer() *bufio.Reader { return bufio.NewReaderSize(nil, 64<<20) }

func (c *pipeClient) notify(message []byte) error {
	_, err := c.in.Write(message)
	return err
}

func (c *pipeClient) roundTrip(request []byte) ([]byte, error) {
	if err := c.notify(request); err != nil {
		return nil, err
	}
	return c.response()
}

func (c *pipeClient) response() ([]byte, error) {
	for {
		line, err := c.out.ReadSlice('\n')
		if err != nil || !bytes.Contains(line[:min(len(line), 64)], []byte(`"notifications/`)) {
			return line, err
		}
	}
}

func (c *pipeClient) close() {
	c.in.Close()
	c.watchdog.Reset(2 * time.Second)
	_ = c.process.Wait()
	c.watchdog.Stop()
}

// httpClient talks Streamable HTTP to a process that listens on loopback.
type httpClient struct {
	process *exec.Cmd
	url     string
	session string
	http    http.Client
	body    bytes.Buffer
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func startHTTPClient(command *exec.Cmd, address string) *httpClient {
	check(command.Start())
	for deadline := time.Now().Add(stepTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			break
		}
	}
	return &httpClient{process: command, url: "http://" + address + "/mcp", http: http.Client{Timeout: stepTimeout}}
}

func (c *httpClient) notify(message []byte) error {
	_, err := c.roundTrip(message)
	return err
}

func (c *httpClient) roundTrip(message []byte) ([]byte, error) {
	request := must(http.NewRequest(http.MethodPost, c.url, bytes.NewReader(message)))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if c.session != "" {
		request.Header.Set("Mcp-Session-Id", c.session)
		request.Header.Set("Mcp-Protocol-Version", revision)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if id := response.Header.Get("Mcp-Session-Id"); id != "" {
		c.session = id
	}
	c.body.Reset()
	_, err = io.Copy(&c.body, response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = errors.New(response.Status)
	}
	return c.body.Bytes(), err
}

func (c *httpClient) close() {
	_ = c.process.Process.Signal(os.Interrupt)
	defer time.AfterFunc(2*time.Second, func() { _ = c.process.Process.Kill() }).Stop()
	_ = c.process.Wait()
}
