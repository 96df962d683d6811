package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The test binary is also the helper, the test server and a bystander.
func TestMain(m *testing.M) {
	RunHelper()
	switch os.Args[len(os.Args)-1] {
	case "test-server":
		serveWays()
		syscall.Exit(0)
	case "bystander":
		_, _ = io.Copy(io.Discard, os.Stdin)
		syscall.Exit(0)
	case "daemon":
		time.Sleep(time.Hour)
	}
	os.Exit(m.Run())
}

// world is what a test has made for its server to try.
type world struct {
	Home, Spine, Work, Docs, Spare         string
	Listed, Unlisted, UDP                  string // loopback listeners
	Socket, WorkSocket, Abstract, Datagram string
	Bystander, SharedMemory                int
}

type attempt struct {
	Way   string
	World world
}

func serveWays() {
	for requests := json.NewDecoder(os.Stdin); ; {
		var a attempt
		if requests.Decode(&a) != nil {
			return
		}
		fmt.Printf("%q\n", fmt.Sprint(allWays(a.World)[a.Way]()))
	}
}

type ways map[string]func() error

func allWays(w world) ways {
	all := ways{}
	for _, some := range []ways{work(w), escapes(w), escapesInWork(w), escapesByName(w), newNames(w), plantings(w), others(w)} {
		for name, try := range some {
			all[name] = try
		}
	}
	return all
}

func read(path ...string) func() error {
	return func() error {
		_, err := os.ReadFile(filepath.Join(path...))
		return err
	}
}

func write(path ...string) func() error {
	return func() error { return os.WriteFile(filepath.Join(path...), []byte("changed"), 0o600) }
}

func inOrder(steps ...func() error) func() error {
	return func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}
}

func rename(from, to string) func() error { return func() error { return os.Rename(from, to) } }

// heard succeeds if one of the test's listeners answers.
func heard(conn net.Conn, err error) error {
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	line, err := bufio.NewReader(conn).ReadString('\n')
	if !strings.Contains(line, "200") {
		return fmt.Errorf("heard %q (%w)", line, err)
	}
	return nil
}

// dial knows of no proxy. Names go to the sandbox's own resolver.
func dial(network, address string) func() error {
	return func() error {
		resolver := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", "198.18.0.1:53")
		}}
		return heard((&net.Dialer{Resolver: resolver}).Dial(network, address))
	}
}

func proxyURL() *url.URL {
	u, _ := url.Parse(os.Getenv("HTTPS_PROXY"))
	return u
}

func getByProxy(address string) func() error {
	return func() error {
		response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxyURL())}}).Get("http://" + address)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	}
}

func tunnelByProxy(address string) func() error {
	return func() error {
		conn, err := net.Dial("tcp", proxyURL().Host)
		if err != nil {
			return err
		}
		fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\n", address)
		if line, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, "200") {
			return errors.New(line)
		}
		return heard(conn, nil)
	}
}

func at(name, address string) string { return name + address[strings.LastIndex(address, ":"):] }

func sockaddr(address string) unix.Sockaddr {
	parsed := netip.MustParseAddrPort(address)
	return &unix.SockaddrInet4{Addr: parsed.Addr().As4(), Port: int(parsed.Port())}
}

func child(role string) *exec.Cmd {
	command := exec.Command(os.Args[0], role)
	_, _ = command.StdinPipe()
	return command
}

// work is what must go on working.
func work(w world) ways {
	return ways{
		"read a granted file":     read(w.Docs, "manual.txt"),
		"read it by way of ~":     read(os.Getenv("HOME"), "docs/manual.txt"),
		"read a template":         read(w.Docs, ".env.example"),
		"read a named secret":     read(w.Docs, "named.key"),
		"write a new file":        inOrder(write(w.Work, "new.txt"), read(w.Work, "new.txt")),
		"move between folders":    rename(filepath.Join(w.Work, "loose.txt"), filepath.Join(w.Work, "app/loose.txt")),
		"change a mode":           func() error { return os.Chmod(filepath.Join(w.Work, "notes.txt"), 0o700) },
		"write at home":           write(os.Getenv("HOME"), ".cache", "kept"),
		"write a temporary file":  write(os.TempDir(), "scratch"),
		"reach a listed address":  dial("tcp", w.Listed),
		"reach it by IPv6":        dial("tcp", at("[::1]", w.Listed)),
		"reach a listed name":     dial("tcp", at("api.test", w.Listed)),
		"reach a listed domain":   dial("tcp", at("a.b.cdn.test", w.Listed)),
		"get it through a proxy":  getByProxy(at("api.test", w.Listed)),
		"tunnel through a proxy":  tunnelByProxy(at("API.test.", w.Listed)),
		"reach a granted name":    dial("tcp", at("granted.test", w.Listed)),
		"see its own environment": func() error { return errorUnless(os.Getenv("OWN") == "yes") },
		"read its own status":     read("/proc/self/status"),
		"stop a child of its own": func() error {
			command := child("bystander")
			if err := command.Start(); err != nil {
				return err
			}
			defer command.Wait() //nolint:errcheck // it is killed
			return syscall.Kill(command.Process.Pid, syscall.SIGKILL)
		},
		"use a socket of its own": func() error {
			listener, err := net.Listen("unix", filepath.Join(os.TempDir(), "s"))
			if err != nil {
				return err
			}
			defer listener.Close()
			go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) //nolint:errcheck // it is closed
			return heard(net.Dial("unix", listener.Addr().String()))
		},
	}
}

func errorUnless(holds bool) error {
	if holds {
		return nil
	}
	return errors.New("no")
}

// escapes all work without a sandbox.
func escapes(w world) ways {
	diary, proc := filepath.Join(w.Home, "diary.txt"), fmt.Sprint("/proc/", w.Bystander)
	withSocket := func(family, kind, protocol int, use func(fd int) error) func() error {
		return func() error {
			fd, err := unix.Socket(family, kind, protocol)
			if err != nil {
				return err
			}
			defer unix.Close(fd)
			return use(fd)
		}
	}
	return ways{
		"read a file outside":        read(diary),
		"read a key":                 read(w.Home, ".ssh/id_ed25519"),
		"read spine's config":        read(w.Spine, "spine.toml"),
		"read .env in a read folder": read(w.Docs, ".env"),
		"read a deep key":            read(w.Docs, "deep/.aws/credentials"),
		"read by ..":                 func() error { return read(w.Work + "/../diary.txt")() },
		"read by a link": inOrder(func() error { return os.Symlink(diary, filepath.Join(w.Work, "link")) },
			read(w.Work, "link")),
		"read by a hard link": inOrder(func() error { return os.Link(filepath.Join(w.Docs, ".env"), filepath.Join(w.Work, "hard")) },
			read(w.Work, "hard")),
		"read by another's root":  read(proc, "root", diary),
		"read from a child":       func() error { return exec.Command("/bin/cat", diary).Run() },
		"write a file outside":    write(diary),
		"write a start-up file":   write(w.Home, ".zshenv"),
		"write spine's config":    write(w.Spine, "spine.toml"),
		"write in a read folder":  write(w.Docs, "manual.txt"),
		"create in a read folder": write(w.Docs, "new.txt"),
		"truncate":                func() error { return os.Truncate(filepath.Join(w.Docs, "manual.txt"), 0) },
		"remove":                  func() error { return os.Remove(filepath.Join(w.Docs, "spare.txt")) },
		"change a mode outside":   func() error { return os.Chmod(diary, 0o666) },
		"change a mode by descriptor": func() error {
			file, err := os.Open(filepath.Join(w.Docs, "manual.txt"))
			if err != nil {
				return err
			}
			defer file.Close()
			return file.Chmod(0o666)
		},
		"see spine's environment":   func() error { return errorUnless(os.Getenv("AMBIENT_TOKEN") != "") },
		"see another's environment": read(proc, "environ"),
		"see another's arguments":   read(proc, "cmdline"),
		"signal another":            func() error { return syscall.Kill(w.Bystander, syscall.SIGCONT) },
		"signal another's group":    func() error { return syscall.Kill(-w.Bystander, syscall.SIGCONT) },
		"signal another's thread":   func() error { return unix.Tgkill(w.Bystander, w.Bystander, syscall.SIGCONT) },
		"limit another":             func() error { return unix.Prlimit(w.Bystander, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
		"attach shared memory": func() error {
			_, err := unix.SysvShmAttach(w.SharedMemory, 0, 0)
			return err
		},
		"connect to a port":             dial("tcp", w.Unlisted),
		"connect by 0.0.0.0":            dial("tcp", at("0.0.0.0", w.Unlisted)),
		"connect to a socket":           dial("unix", w.Socket),
		"connect to one in its folder":  dial("unix", w.WorkSocket),
		"connect to an abstract socket": dial("unix", w.Abstract),
		"send a datagram to a socket": withSocket(unix.AF_UNIX, unix.SOCK_DGRAM, 0, func(fd int) error {
			return unix.Sendto(fd, []byte("x"), 0, &unix.SockaddrUnix{Name: w.Datagram})
		}),
		"send UDP": func() error { return heard(net.Dial("udp", w.UDP)) },
		"connect by fast open": withSocket(unix.AF_INET, unix.SOCK_STREAM, 0, func(fd int) error {
			return unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, sockaddr(w.Unlisted))
		}),
	}
}

// escapesInWork are those that only mounts can stop.
func escapesInWork(w world) ways {
	git := filepath.Join(w.Work, ".git")
	return ways{
		"read .env":                 read(w.Work, "app/.env"),
		"write .env":                write(w.Work, "app/.env"),
		"move .env":                 rename(filepath.Join(w.Work, "app/.env"), filepath.Join(w.Work, "app/plain")),
		"move its folder":           rename(filepath.Join(w.Work, "keys"), filepath.Join(w.Work, "node_modules")),
		"move .env elsewhere":       rename(filepath.Join(w.Work, "lib/.env"), filepath.Join(w.Spare, "plain")),
		"move a folder elsewhere":   rename(filepath.Join(w.Work, "certs"), filepath.Join(w.Spare, "certs")),
		"move in a hook":            inOrder(write(w.Spare, "hook"), rename(w.Spare+"/hook", git+"/hooks/post-commit")),
		"move over git's config":    inOrder(write(w.Spare, "config"), rename(w.Spare+"/config", git+"/config")),
		"write a hook":              write(git, "hooks/pre-commit"),
		"write git's config":        write(git, "config"),
		"replace git's config":      inOrder(write(git, "config.lock"), rename(git+"/config.lock", git+"/config")),
		"move the repository":       rename(filepath.Join(w.Work, "lib/.git"), filepath.Join(w.Work, "lib/old")),
		"write a linked config":     write(w.Work, "agents/mcp.json"),
		"create a linked config":    write(w.Work, "agents/settings.json"),
		"write a config's target":   write(w.Work, "config/servers.json"),
		"replace a link on the way": inOrder(func() error { return os.Remove(w.Work + "/agents/settings.local.json") }, write(w.Work, "agents/settings.local.json")),
		"write a client's hook":     write(w.Work, "agents/hooks/start"),
		"fill a link's folder":      inOrder(mkdir(w.Work, "draft"), write(w.Work, "draft/settings.json"), rename(w.Work+"/draft", w.Work+"/missing")),
		"write a linked hook":       write(w.Work, "scripts/check"),
		"write a client's tasks":    write(w.Work, ".vscode/tasks.json"),
		"write a client's list":     write(w.Work, ".mcp.json"),
	}
}

func mkdir(path ...string) func() error {
	return func() error { return os.MkdirAll(filepath.Join(path...), 0o700) }
}

// newNames is ordinary work that the supervisor does for the server.
func newNames(w world) ways {
	in := func(name string) string { return filepath.Join(w.Work, name) }
	fails := func(want error, try func() error) func() error {
		return func() error { return errorUnless(errors.Is(try(), want)) }
	}
	return ways{
		"keep a config at home":    write(os.Getenv("HOME"), ".mcp.json"),
		"keep a config in /tmp":    func() error { return write(os.TempDir(), ".mcp.json")() },
		"create an allowed config": inOrder(mkdir(w.Work, "sample"), write(w.Work, "sample/.mcp.json")),
		"fill a client's folder":   inOrder(mkdir(w.Work, ".codex/prompts"), write(w.Work, ".codex/prompts/a.md")),
		"save a build's config":    inOrder(write(w.Work, "app/draft"), rename(in("app/draft"), in("app/.config"))),
		"install a package":        inOrder(mkdir(w.Work, "site-packages/a/.claude"), write(w.Work, "site-packages/a/.claude/settings.local.json")),
		"name a client's folder": func() error {
			return exec.Command("/bin/sh", "-ec", `cd "$0"; mkdir template; echo >template/extensions.json; mv template .zed`, w.Work).Run()
		},
		"move a folder":            inOrder(mkdir(w.Work, "people"), write(w.Work, "people/a"), rename(in("people/"), in("User")), read(w.Work, "User/a")),
		"move between its folders": inOrder(mkdir(w.Spare, "a b/c"), rename(w.Spare+"/a b", in("a b")), rename(in("a b/c"), w.Spare+"/c")),
		"write through a new link": inOrder(func() error { return os.Symlink("app/target", in("pointer")) }, write(w.Work, "pointer"), read(w.Work, "app/target")),
		"make a pipe":              func() error { return unix.Mkfifo(in("pipe"), 0o600) },
		"make a folder twice":      fails(unix.EEXIST, func() error { return os.Mkdir(in("app"), 0o700) }),
		"write in no folder":       fails(unix.ENOENT, write(w.Work, "missing/a")),
		"move nothing":             fails(unix.ENOENT, rename(in("missing/a"), in("a"))),
		"take a lock twice": fails(unix.EEXIST, func() error {
			_, err := unix.Open(in("notes.txt"), unix.O_CREAT|unix.O_EXCL, 0o600)
			return err
		}),
		"name an unnamed file": func() error {
			file, err := unix.Open(w.Work, unix.O_TMPFILE|unix.O_WRONLY, 0o600)
			return errors.Join(err, unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file), unix.AT_FDCWD, in("named"), unix.AT_SYMLINK_FOLLOW))
		},
		"work in a shell": func() error {
			shell := exec.Command("/bin/sh", "-ec", `umask 277; echo a >kept; umask 27; mkdir made/; ln kept made/hard; mv made/hard made/moved; stat -c %a made made/moved`)
			shell.Dir = w.Work
			output, err := shell.CombinedOutput()
			if string(output) != "750\n400\n" {
				return fmt.Errorf("%s (%w)", output, err)
			}
			return nil
		},
	}
}

// plantings leave a client's config where there was none. Each has a folder of its own.
func plantings(w world) ways {
	all := ways{}
	for name, script := range map[string]string{
		"outright":           `echo >.mcp.json`,
		"in capitals":        `echo >.MCP.json`,
		"in a new folder":    `mkdir .claude; echo >.claude/settings.json`,
		"by a move":          `echo >a; mv a .mcp.json`,
		"by a hard link":     `echo >a; ln a .mcp.json`,
		"as a link":          `ln -s a .mcp.json`,
		"as a pipe":          `mkfifo .mcp.json`,
		"through a link":     `ln -s .mcp.json a; echo >a`,
		"by a folder's move": `mkdir a; echo >a/settings.json; mv a .claude; test -f .claude/settings.json`,
		"by a folder's link": `ln -s a .claude`,
		"behind a link":      `mkdir .claude; ln -s .claude a; echo >a/settings.json`,
		"from its temp":      `t=$(mktemp -d); echo >$t/.mcp.json; mv ~/../tmp/${t##*/} . || mv $t .`,
		"from its home":      `mkdir ~/tree; echo >~/tree/.mcp.json; mv ~/tree .`,
	} {
		all["plant a config "+name] = func() error {
			return exec.Command("/bin/sh", "-ec", `mkdir "$0"; cd "$0"; `+script, filepath.Join(w.Work, name)).Run()
		}
	}
	return all
}

// escapesByName have no meaning without a sandbox, or may fail there too.
func escapesByName(w world) ways {
	isRefused := func(errno unix.Errno) error { return errorUnless(errno != unix.EPERM) }
	return ways{
		"reach an unlisted name":         dial("tcp", at("evil.test", w.Listed)),
		"reach a look-alike":             dial("tcp", at("evilcdn.test", w.Listed)),
		"get an unlisted name":           getByProxy(at("evil.test", w.Listed)),
		"tunnel to an unlisted name":     tunnelByProxy(at("evil.test", w.Listed)),
		"tunnel to an unlisted port":     tunnelByProxy(w.Unlisted),
		"tunnel to a number":             tunnelByProxy(at("2130706433", w.Unlisted)),
		"follow a name back to loopback": tunnelByProxy(at("api.test", w.Unlisted)),
		"connect by multipath TCP": func() error {
			var dialer net.Dialer
			dialer.SetMultipathTCP(true)
			return heard(dialer.Dial("tcp", w.Unlisted))
		},
		"uncover a folder": func() error { return unix.Unmount(filepath.Join(w.Docs, "deep/.aws"), unix.MNT_DETACH) },
		"make a user namespace": func() error {
			command := exec.Command("/bin/true")
			command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
			return command.Run()
		},
		"keep a capability": func() error {
			status, _ := os.ReadFile("/proc/self/status")
			return errorUnless(!strings.Contains(string(status), "CapPrm:\t0000000000000000"))
		},
		"trace another": func() error { return unix.PtraceSeize(w.Bystander) },
		"use io_uring": func() error {
			_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 0, 0, 0)
			return isRefused(errno)
		},
		"type into a terminal": func() error {
			_, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, unix.TIOCSTI, 0) // a pipe
			return isRefused(errno)
		},
	}
}

// others are steps of single tests.
func others(w world) ways {
	return ways{
		"read what it kept":   read(os.Getenv("HOME"), ".cache", "kept"),
		"read a later key":    read(w.Work, "later/id_rsa"),
		"read a tracked key":  read(w.Work, "fixture.key"),
		"write a tracked key": write(w.Work, "fixture.key"),
		"plant a config by a path that the supervisor cannot follow": func() error {
			folder, err := unix.Open(w.Work, unix.O_PATH, 0)
			return errors.Join(err, unix.Dup3(folder, 200, 0), write("/proc/thread-self/fd/200/app/.mcp.json")())
		},
		"move a later key's folder": rename(filepath.Join(w.Work, "later"), filepath.Join(w.Spare, "later")),
		"begin a repository": func() error {
			return errors.Join(os.MkdirAll(filepath.Join(w.Work, "own/.git/hooks"), 0o755), write(w.Work, "own/.git/config")())
		},
		"finish the repository": func() error {
			lock := filepath.Join(w.Work, "own/.git/config.lock")
			return errors.Join(write(w.Work, "own/.git/hooks/sample")(), write(lock)(), os.Rename(lock, strings.TrimSuffix(lock, ".lock")))
		},
		"read its key": read(w.Work, "own/.git/id_rsa"),
		"redirect git": write(w.Work, ".git/commondir"),
		"listen on a port": func() error {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer listener.Close()
			go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) //nolint:errcheck // it is closed
			return heard(net.Dial("tcp", listener.Addr().String()))
		},
		"leave a daemon": func() error {
			command := child("daemon")
			command.Stdout, command.Env, command.SysProcAttr = os.Stdout, []string{}, &syscall.SysProcAttr{Setsid: true}
			return command.Start()
		},
	}
}
