package confine

import (
	"io/fs"
	"net"
	"os/exec"
	"slices"
)

// Levels lists the levels of this system, best first.
func Levels() []Level { return []Level{Seatbelt} }

// Box is a running sandbox.
type Box struct{ proxy net.Listener }

// Start starts the policy's program with command's standard streams and process group. Close the Box once it has exited.
func Start(command *exec.Cmd, policy Policy, outside Outside) (*Box, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	command.Path, command.Dir = "/usr/bin/sandbox-exec", policy.Dir
	command.Args = slices.Concat([]string{command.Path, "-p", policy.seatbelt(port), policy.Path}, policy.Args[1:])
	// Nothing can catch a connection here, so Node and the JVM are told to use the proxy.
	command.Env = append(command.Env, policy.environ(listener.Addr().String(), map[string]string{
		"NODE_USE_ENV_PROXY": "1",
		"JAVA_TOOL_OPTIONS":  "-Dhttp.proxyHost=127.0.0.1 -Dhttps.proxyHost=127.0.0.1 -Dhttp.proxyPort=" + port + " -Dhttps.proxyPort=" + port,
	})...)
	if err := command.Start(); err != nil {
		listener.Close()
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go outside.Serve(conn, "")
		}
	}()
	return &Box{listener}, nil
}

// Restrict does nothing: Seatbelt's rules go by name, so they outlast a file that is replaced.
func (*Box) Restrict(Rule) {}

// Reveal does nothing: Seatbelt's rules are fixed at the start.
func (*Box) Reveal(fs.FileInfo) {}

// Close ends the sandbox's way to the network.
func (b *Box) Close() { b.proxy.Close() }

// RunHelper is for Linux.
func RunHelper() {}
