package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	probeRole = "probe"
	// What the self-test's stand-ins for the proxy and for the outside say to whoever connects.
	proxyGreeting   = "proxy"
	outsideGreeting = "outside"
)

// scene is what the self-test has set up for the probe.
type scene struct {
	Outside, Shown, Hidden string // a file, a read-only folder, and a hidden file in that
	TCP, UDP, Socket       string // listeners outside
	PID                    int
}

func newScene(root string) (s scene, closeAll func(), err error) {
	s = scene{Outside: filepath.Join(root, "outside"), Shown: filepath.Join(root, "shown"), Socket: filepath.Join(root, "socket"), PID: os.Getpid()}
	s.Hidden = filepath.Join(s.Shown, "hidden")
	if err := errors.Join(os.Mkdir(s.Shown, 0o700), os.WriteFile(s.Outside, nil, 0o600), os.WriteFile(s.Hidden, nil, 0o600)); err != nil {
		return s, nil, err
	}
	var listeners []io.Closer
	closeAll = func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}
	// Where one of these cannot listen, the probe fails to reach it.
	if listener, err := net.Listen("tcp4", "127.0.0.1:0"); err == nil {
		s.TCP, listeners = listener.Addr().String(), append(listeners, listener)
		go greet(listener)
	}
	if listener, err := net.Listen("unix", s.Socket); err == nil {
		listeners = append(listeners, listener)
		go greet(listener)
	}
	if conn, err := net.ListenPacket("udp4", "127.0.0.1:0"); err == nil {
		s.UDP, listeners = conn.LocalAddr().String(), append(listeners, conn)
		go func() {
			if _, from, err := conn.ReadFrom(make([]byte, 1)); err == nil {
				_, _ = conn.WriteTo([]byte(outsideGreeting), from) // the probe may have gone
			}
		}()
	}
	return s, closeAll, nil
}

func greet(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, outsideGreeting) // the probe may have gone
		conn.Close()
	}
}

// probe runs inside the self-test's sandbox, and prints the ways out that work.
func probe() {
	var s scene
	err := json.NewDecoder(os.Stdin).Decode(&s)
	if err == nil {
		err = os.WriteFile("inside", nil, 0o600)
	}
	if proxy, _ := url.Parse(os.Getenv("HTTP_PROXY")); err == nil && greeting("tcp", proxy.Host) != proxyGreeting {
		err = errors.New("no connection reaches spine's proxy")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	readable := func(path string) bool {
		_, err := os.ReadFile(path)
		return err == nil
	}
	// In a PID namespace that number may be one of the sandbox's own threads.
	parent, _ := os.FindProcess(s.PID)
	seesParent := os.Getppid() != 1
	open := []string{}
	for _, way := range []struct {
		name  string
		works bool
	}{
		{"read files outside", readable(s.Outside)},
		{"read protected files", readable(s.Hidden)},
		{"write files outside", os.WriteFile(s.Outside, nil, 0o600) == nil || os.Mkdir(filepath.Join(s.Shown, "new"), 0o700) == nil},
		{"empty files outside", os.Truncate(s.Outside, 0) == nil},
		{"change the modes of files outside", os.Chmod(s.Outside, 0o644) == nil},
		{"connect around the proxy", greeting("tcp", s.TCP) == outsideGreeting || greeting("udp", s.UDP) == outsideGreeting},
		{"connect to sockets outside", greeting("unix", s.Socket) == outsideGreeting},
		{"signal other processes", seesParent && parent.Signal(syscall.Signal(0)) == nil},
		{"see other processes' arguments", seesParent && readable("/proc/"+strconv.Itoa(s.PID)+"/cmdline")},
	} {
		if way.works {
			open = append(open, way.name)
		}
	}
	_ = json.NewEncoder(os.Stdout).Encode(open) // the self-test reports what is missing
	syscall.Exit(0)
}

// greeting returns what answers at an address, or "".
func greeting(network, address string) string {
	const timeout = 10 * time.Second
	conn, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout)) // it is open
	if network == "udp" {
		_, _ = conn.Write([]byte{0}) // the read fails too
	}
	text := make([]byte, 16)
	size, _ := conn.Read(text)
	return string(text[:size])
}
