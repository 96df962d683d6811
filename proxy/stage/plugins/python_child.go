package plugins

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/transport"
	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

var (
	//go:embed python/host.py
	pythonHost string
	//go:embed python/spine/plugins.py
	pythonAPI string
)

const (
	// bootstrap runs the host, which arrives on stdin. It first takes the working
	// directory off the path, since a file there could stand in for a module.
	bootstrap = "import sys;sys.path[:]=filter(None,sys.path);import json;exec(json.loads(sys.stdin.buffer.readline())['params'])"

	pythonStartLimit = 30 * time.Second
	// The host reports an overrun itself, with the line. Code that holds the
	// interpreter's lock keeps it from that, and is killed this much later.
	overrunGrace = time.Second
)

// pythonChild is one run of the host, and the transport's Receiver for it.
type pythonChild struct {
	life    context.Context
	file    string
	timeout time.Duration
	conn    transport.Conn

	replies chan []byte
	lost    chan error
	ended   atomic.Bool
	printed atomic.Value // its last line on stderr
	kill    func()
}

func startPython(life context.Context, f file, source []byte, config *configs.Config) (*pythonChild, error) {
	c := &pythonChild{life: life, file: f.name(), timeout: config.Plugins.Timeout.Duration(), replies: make(chan []byte, 1), lost: make(chan error, 1)}
	spec := process.Spec{Command: config.Plugins.Python, Args: []string{"-B", "-u", "-c", bootstrap}, Dir: filepath.Dir(config.Path)}
	if spec.Command == "" {
		spec.Command = findPython()
	}
	var err error
	c.conn, err = transport.Spawn(spec, func() int { return config.Security.MaxMessageSize }, c, c.print)
	if err != nil {
		return nil, &fault{file: c.file, cause: fmt.Sprintf("it needs Python, which plugins.python can name: %v", err)}
	}
	c.kill = sync.OnceFunc(func() {
		c.ended.Store(true)
		c.conn.Close()
	})
	_, err = c.await("host", wire.Quote(pythonHost), pythonStartLimit)
	if err == nil {
		_, err = c.await("setup", wire.Marshal(wire.Object{
			"path": f.path, "source": source, "api": pythonAPI, "hooks": hooks, "timeout": c.timeout.Seconds(),
		}), pythonStartLimit)
	}
	if err != nil {
		return nil, &fault{file: c.file, cause: fmt.Sprintf("%s did not start: %v", spec.Command, err)}
	}
	return c, nil
}

func findPython() string {
	names := []string{"python3", "python"}
	if runtime.GOOS == "windows" { // where the others may be stubs that open the Store
		names = []string{"py", "python", "python3"}
	}
	for _, name := range names {
		if _, err := process.LookPath(process.Spec{Command: name}); err == nil {
			return name
		}
	}
	return names[0]
}

func (c *pythonChild) alive() bool { return c != nil && !c.ended.Load() }

// exchange returns the value that answers a request. A failure whose line the
// host cannot give is put at line.
func (c *pythonChild) exchange(method string, params []byte, line int) ([]byte, error) {
	reply, err := c.await(method, params, c.timeout+overrunGrace)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, &fault{c.file, line, overrun(c.timeout)}
	} else if err != nil {
		return nil, &fault{c.file, line, fmt.Sprintf("Python ended: %v", err)}
	}
	if value := wire.Get(reply, "value"); value != nil {
		return value, nil
	}
	if words := wire.Get(reply, "block"); words != nil {
		return nil, blocked(wire.Text(words))
	}
	if at, _ := strconv.Atoi(string(wire.Get(reply, "line"))); at > 0 {
		line = at
	}
	if wire.Get(reply, "overrun") != nil {
		c.kill()
		return nil, &fault{c.file, line, overrun(c.timeout)}
	}
	return nil, &fault{c.file, line, wire.Text(wire.Get(reply, "error"))}
}

// await sends a request and waits for the reply. Without one, it kills the child.
func (c *pythonChild) await(method string, params []byte, limit time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.life, limit)
	defer cancel()
	// Where this fails, Lost says why.
	_ = c.conn.Send(ctx, transport.Outgoing{Message: wire.Message{Method: method, Params: params}})
	var err error
	select {
	case reply := <-c.replies:
		return reply, nil
	case err = <-c.lost:
		if len(c.replies) > 0 {
			return <-c.replies, nil
		}
		if last := c.printed.Load(); last != nil && method == "host" {
			err = fmt.Errorf("%w: %s", err, last)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	c.kill()
	return nil, err
}

func (c *pythonChild) print(line string) {
	c.printed.Store(line)
	slog.Info("a plugin printed", "file", c.file, "text", line)
}

func (c *pythonChild) Receive(line, _ []byte) {
	if !bytes.HasPrefix(line, []byte(`{"spine":1,`)) { // from a wrapper of Python, before the host took over
		c.print(string(line))
		return
	}
	select {
	case c.replies <- line:
	default:
	}
}

func (c *pythonChild) Dropped(err *wire.OversizeError) {
	c.Receive(wire.Set([]byte(`{"spine":1}`), "error", wire.Quote("its answer is too large: "+err.Error())), nil)
}

func (c *pythonChild) Lost(err error) {
	c.ended.Store(true)
	c.lost <- err
}
