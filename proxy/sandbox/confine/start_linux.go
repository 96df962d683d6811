package confine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Levels lists the levels of this system, best first.
func Levels() []Level { return []Level{Namespaces, Landlock} }

// self is this very program, even after an upgrade has replaced its file.
const self = "/proc/self/exe"

// Box is a running sandbox. It is safe for concurrent use.
type Box struct {
	control     *os.File
	connections *net.UnixConn
	mu          sync.Mutex
	encoder     *gob.Encoder
}

// The helper gets the policy and then further rules on its control socket, and
// answers once, with an error's text or "". On the other it passes connections,
// each with its destination, and questions about reserved names, each with its path.
const (
	controlFD     = 3
	connectionsFD = 4
)

// Start starts the policy's program with command's standard streams and process group. Close the Box once it has exited.
func Start(command *exec.Cmd, policy Policy, outside Outside) (*Box, error) {
	control, theirControl, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	connections, theirConnections, err := socketPair(unix.SOCK_SEQPACKET)
	box := &Box{control: control, encoder: gob.NewEncoder(control)}
	if err == nil {
		box.connections, err = unixConn(connections)
	}
	if err == nil {
		command.Path, command.Args, command.Dir = self, HelperArgs("supervise"), "/"
		command.ExtraFiles = []*os.File{theirControl, theirConnections}
		isolate(command, policy.Level)
		err = command.Start()
	}
	theirControl.Close()
	theirConnections.Close()
	if err != nil {
		box.Close()
		return nil, err
	}
	if err := box.handshake(policy); err != nil {
		box.Close()
		_ = command.Process.Kill() // it may have exited
		_ = command.Wait()
		return nil, err
	}
	go box.receive(outside)
	return box, nil
}

func isolate(command *exec.Cmd, level Level) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	attr := command.SysProcAttr
	attr.Setpgid = !attr.Setsid
	if level != Namespaces {
		return
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE}
}

func (b *Box) handshake(policy Policy) error {
	var problem string
	err := b.encoder.Encode(policy)
	if err == nil {
		err = gob.NewDecoder(b.control).Decode(&problem)
	}
	if err != nil {
		return fmt.Errorf("the sandbox's helper ended early: %w", err)
	}
	if problem != "" {
		return errors.New(problem)
	}
	return nil
}

func (b *Box) receive(outside Outside) {
	for {
		message, file, err := receiveFile(b.connections)
		if err != nil {
			return
		}
		conn, err := net.FileConn(file)
		file.Close()
		switch {
		case err != nil:
		case !path.IsAbs(message):
			go outside.Serve(conn, message)
		default:
			if outside.MayCreate(message) {
				_, _ = conn.Write([]byte{1}) // the helper may have gone
			}
			conn.Close()
		}
	}
}

// Restrict applies a rule to a file that has appeared or been replaced, at a level that can.
func (b *Box) Restrict(rule Rule) { b.send(update{Restrict: rule}) }

// Reveal makes a hidden file read-only instead, at a level that can.
func (b *Box) Reveal(file fs.FileInfo) { b.send(update{Reveal: idOf(file)}) }

// update changes a running sandbox in one of two ways.
type update struct {
	Restrict Rule
	Reveal   fileID
}

func (b *Box) send(u update) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.encoder.Encode(u) // it fails once the sandbox has ended
}

// Close ends the sandbox's way to the network.
func (b *Box) Close() {
	b.control.Close()
	if b.connections != nil {
		b.connections.Close()
	}
}

func socketPair(kind int) (ours, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

// unixConn takes file over.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// sendFile passes a descriptor with a message, which gets a last byte so that it is never empty.
func sendFile(to *net.UnixConn, message string, fd int) error {
	_, _, err := to.WriteMsgUnix([]byte(message+"\n"), unix.UnixRights(fd), nil)
	return err
}

func receiveFile(from *net.UnixConn) (message string, file *os.File, err error) {
	text, control := make([]byte, 2*unix.PathMax), make([]byte, unix.CmsgSpace(4))
	for {
		size, controlSize, _, _, err := from.ReadMsgUnix(text, control)
		if err != nil {
			return "", nil, err
		}
		// A descriptor is dropped when the receiver has too many open.
		if messages, _ := unix.ParseSocketControlMessage(control[:controlSize]); len(messages) == 1 {
			if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
				return string(text[:size-1]), os.NewFile(uintptr(fds[0]), "sandbox"), nil
			}
		}
	}
}
