package confine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"spine/proxy/localfs"
)

// RunHelper returns only if this process is not one that this package starts.
func RunHelper() {
	switch Role() {
	case "supervise":
		syscall.Exit(supervise())
	case "exec":
		fmt.Fprintln(os.Stderr, "spine: the sandbox could not start its program:", execConfined())
		syscall.Exit(127)
	}
}

// supervisor is the parent of everything in a sandbox.
type supervisor struct {
	policy   Policy
	network  *network
	root     *root // nil without namespaces
	child    int
	reserved localfs.Patterns
	common   map[string]*commonMount // by topFolder; none without namespaces
}

func supervise() (status int) {
	// The program shares this process group, so it gets these signals itself.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	control := os.NewFile(controlFD, "control")
	decoder := gob.NewDecoder(control)
	var s supervisor
	err := decoder.Decode(&s.policy)
	if err == nil {
		err = s.start()
	}
	if err != nil {
		_ = gob.NewEncoder(control).Encode(err.Error()) // spine may have gone
		return 127
	}
	_ = gob.NewEncoder(control).Encode("")
	os.Stdin.Close()
	os.Stdout.Close()
	go s.applyUpdates(decoder)
	return s.wait()
}

func (s *supervisor) start() (err error) {
	// What spine inherited must not reach the program.
	if err := unix.CloseRange(controlFD, ^uint(0), unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close_range: %w", err)
	}
	s.network, err = newNetwork(s.policy.Level)
	if err != nil {
		return err
	}
	for _, variable := range os.Environ() { // spine marks its process trees so
		name, value, _ := strings.Cut(variable, "=")
		s.policy.Env[name] = value
	}
	s.guard()
	var notifications int
	if s.policy.Level == Namespaces {
		notifications, err = s.startInNamespaces()
	} else {
		notifications, err = s.startInPlace()
	}
	if err != nil {
		return err
	}
	unix.Umask(0) // it creates files under that of their caller
	go s.answer(notifications)
	return nil
}

// startInNamespaces confines one thread, which starts the program and ends.
func (s *supervisor) startInNamespaces() (notifications int, err error) {
	s.root, err = newRoot(s.policy)
	if err != nil {
		return 0, err
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, err
	}
	runtime.LockOSThread() // the first thread cannot end, so it must not be that one
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		notifications, err = s.policy.confineThread()
		if err != nil {
			return
		}
		env := s.policy.environ(proxyAddress, map[string]string{"TMPDIR": s.root.temp, "NO_PROXY": noProxy, "no_proxy": noProxy})
		s.child, err = syscall.ForkExec(s.policy.Path, s.policy.Args, &syscall.ProcAttr{Dir: s.policy.Dir, Env: env, Files: []uintptr{0, 1, 2}})
		if err != nil {
			err = fmt.Errorf("starting %s: %w", s.policy.Path, err)
		}
	}()
	<-done
	return notifications, err
}

// startInPlace has a second helper confine itself and become the program, since
// only then is there a folder in /proc that can be granted as its own.
func (s *supervisor) startInPlace() (notifications int, err error) {
	if s.policy.landlockABI() < 1 {
		return 0, errors.New("this kernel has no Landlock")
	}
	ours, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return 0, err
	}
	conn, err := unixConn(ours)
	err = errors.Join(err, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	s.child, err = syscall.ForkExec(self, HelperArgs("exec"), &syscall.ProcAttr{Dir: s.policy.Dir, Files: []uintptr{0, 1, 2, theirs.Fd()}})
	theirs.Close()
	if err != nil {
		return 0, fmt.Errorf("starting in %s: %w", s.policy.Dir, err)
	}
	// Kept open, or the kernel may make the folder anew, without Landlock's rule.
	_, _ = unix.Open("/proc/"+strconv.Itoa(s.child), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err := gob.NewEncoder(conn).Encode(s.policy); err != nil {
		return 0, err
	}
	problem, file, err := receiveFile(conn)
	if errors.Is(err, io.EOF) {
		problem = "the sandbox's helper ended early"
	}
	if problem != "" {
		return 0, errors.New(problem)
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
}

// execConfined returns only if it fails.
func execConfined() error {
	runtime.LockOSThread()
	conn, err := unixConn(os.NewFile(controlFD, "control"))
	if err != nil {
		return err
	}
	var policy Policy
	if err := gob.NewDecoder(conn).Decode(&policy); err != nil {
		return err
	}
	notifications, err := policy.confineThread()
	if err != nil {
		return errors.Join(err, sendFile(conn, err.Error(), 0))
	}
	if err := sendFile(conn, "", notifications); err != nil {
		return err
	}
	// There is no UDP here, so the C library must ask for names over TCP.
	env := policy.environ(proxyAddress, map[string]string{"RES_OPTIONS": "use-vc", "NO_PROXY": noProxy, "no_proxy": noProxy})
	return fmt.Errorf("%s: %w", policy.Path, syscall.Exec(policy.Path, policy.Args, env))
}

// confineThread confines the calling thread for good, and returns the
// descriptor on which its filtered system calls arrive.
func (p Policy) confineThread() (notifications int, err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	if err := p.applyLandlock(); err != nil {
		return 0, fmt.Errorf("landlock: %w", err)
	}
	// With no new privileges, not even root gets these back from an exec.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return 0, fmt.Errorf("dropping capabilities: %w", err)
	}
	notifications, err = p.applySeccomp()
	if err != nil {
		return 0, fmt.Errorf("seccomp: %w", err)
	}
	return notifications, nil
}

func (s *supervisor) applyUpdates(decoder *gob.Decoder) {
	for {
		var u update
		if decoder.Decode(&u) != nil {
			return
		}
		switch {
		case s.root == nil:
		case u.Restrict.Path != "":
			_ = s.root.restrict(u.Restrict) // the file may have gone again
		default:
			s.root.reveal(u.Reveal)
		}
	}
}

// wait reaps until the program has exited, and leaves nothing of it running.
func (s *supervisor) wait() int {
	var status unix.WaitStatus
	for {
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if pid == s.child || err != nil && !errors.Is(err, unix.EINTR) {
			break
		}
	}
	for s.root == nil && killChildren() { // a PID namespace ends by itself
	}
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// killChildren reports whether there were any. Their children then become ours.
func killChildren() (found bool) {
	if _, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); errors.Is(err, unix.ECHILD) {
		return false
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && statusField(pid, "PPid") == os.Getpid() {
			found = true
			_ = unix.Kill(pid, unix.SIGKILL) // it may have exited
			_, _ = unix.Wait4(pid, nil, 0, nil)
		}
	}
	return found
}

// statusText returns a field of a thread's status, or "".
func statusText(tid int, name string) string {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(tid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
	text, _, _ := strings.Cut(rest, "\n")
	return text
}

// statusField returns a number from a thread's status, or 0.
func statusField(tid int, name string) int {
	number, _ := strconv.Atoi(statusText(tid, name))
	return number
}
