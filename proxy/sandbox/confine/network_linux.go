package confine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"spine/proxy/localfs"
)

const (
	// ownAddress is where the sandbox finds its resolver and its proxy, in a range that is never routed.
	ownAddress   = "198.18.0.1"
	proxyAddress = ownAddress + ":3128"
	noProxy      = "localhost,127.0.0.1,::1"

	dnsPort       = 53
	acceptTimeout = 10 * time.Second
)

// network hands the sandbox's connections to spine.
type network struct {
	isolated bool // it has a network namespace
	spine    *net.UnixConn
	names    names
}

func newNetwork(level Level) (n *network, err error) {
	n = &network{isolated: level == Namespaces}
	n.spine, err = unixConn(os.NewFile(connectionsFD, "connections"))
	if err != nil || !n.isolated {
		return n, err
	}
	if err := raiseLoopback(); err != nil {
		return nil, fmt.Errorf("user namespaces may not set up a network: %w", err)
	}
	resolver, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(ownAddress), Port: dnsPort})
	if err != nil {
		return nil, err
	}
	go n.names.serveUDP(resolver)
	return n, nil
}

// raiseLoopback also adds ownAddress: with 127.0.0.1 alone, the C library takes the machine to have no IPv4.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo") // only a long name fails
	alias, _ := unix.NewIfreq("lo:1")
	loopback.SetUint16(unix.IFF_UP)
	return errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		alias.SetInet4Addr(netip.MustParseAddr(ownAddress).AsSlice()),
		unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias),
	)
}

// connect makes the call that r asks for, on a copy of its socket.
func (s *supervisor) connect(r *syscallRequest, socket int) error {
	size := r.int(2)
	if size < 2 || size > 128 {
		return unix.EINVAL
	}
	address, err := r.read(r.args[1], size)
	if err != nil || len(address) < size {
		return unix.EFAULT
	}
	family := binary.NativeEndian.Uint16(address)
	if family == unix.AF_UNIX && size > 2 && address[2] != 0 {
		return s.connectPath(r, socket, unix.ByteSliceToString(address[2:]))
	}
	protocol, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	if err != nil {
		return err
	}
	to, n := parseSockaddr(family, address), s.network
	isStream := protocol == unix.IPPROTO_TCP || protocol == unix.IPPROTO_MPTCP
	switch {
	case isStream && to.IsValid() && !n.listensInside(to):
		return n.redirect(socket, family, to)
	case n.isolated || family == unix.AF_UNSPEC: // neither can lead out
		_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(size))
		return errorOf(errno)
	}
	return unix.EACCES
}

func parseSockaddr(family uint16, raw []byte) netip.AddrPort {
	var address netip.Addr
	switch {
	case family == unix.AF_INET && len(raw) >= 8:
		address = netip.AddrFrom4([4]byte(raw[4:8]))
	case family == unix.AF_INET6 && len(raw) >= 24:
		address = netip.AddrFrom16([16]byte(raw[8:24])).Unmap()
	default:
		return netip.AddrPort{}
	}
	if address.IsUnspecified() { // as the kernel reads it
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(raw[2:]))
}

func (s *supervisor) connectPath(r *syscallRequest, socket int, name string) error {
	file, err := r.open(unix.AT_FDCWD, name, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	real := pathOf(file)
	inOwnTemp := s.root != nil && localfs.Within(real, s.root.temp) && s.policy.Rules.For(real).Path == ""
	if !inOwnTemp && !localfs.WithinAny(real, s.policy.Sockets) {
		return unix.EACCES
	}
	return unix.Connect(socket, &unix.SockaddrUnix{Name: fdPath(file)})
}

// listensInside reports whether a loopback port is taken by the sandbox itself.
func (n *network) listensInside(to netip.AddrPort) bool {
	if !n.isolated || !to.Addr().IsLoopback() {
		return false
	}
	port := int(to.Port())
	return isTaken(unix.AF_INET, &unix.SockaddrInet4{Port: port}) || isTaken(unix.AF_INET6, &unix.SockaddrInet6{Port: port})
}

func isTaken(family int, address unix.Sockaddr) bool {
	probe, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(probe)
	_ = unix.SetsockoptInt(probe, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // so that only a listener counts
	return errors.Is(unix.Bind(probe, address), unix.EADDRINUSE)
}

// redirect connects socket to a listener that exists for it alone, and gives the
// other end to spine, which decides. The program's connect never waits for that.
func (n *network) redirect(socket int, family uint16, to netip.AddrPort) error {
	if _, err := unix.Getpeername(socket); err == nil {
		return unix.EISCONN
	}
	conn, status := loopbackPair(socket, family)
	if conn == nil {
		return status
	}
	if to.Port() == dnsPort {
		go n.names.serveTCP(conn)
		return status
	}
	defer conn.Close()
	destination := net.JoinHostPort(n.names.nameOf(to.Addr()), strconv.Itoa(int(to.Port())))
	if destination == proxyAddress {
		destination = ""
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	_ = raw.Control(func(fd uintptr) { err = sendFile(n.spine, destination, int(fd)) }) // conn is open
	if err != nil {
		return unix.ENETUNREACH
	}
	return status
}

// loopbackPair returns the other end of socket, or nil, and what its connect returned.
func loopbackPair(socket int, family uint16) (*net.TCPConn, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listening, err := config.Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	listener := listening.(*net.TCPListener)
	defer listener.Close()
	at := listener.Addr().(*net.TCPAddr).AddrPort()
	var address unix.Sockaddr = &unix.SockaddrInet4{Port: int(at.Port()), Addr: at.Addr().As4()}
	if family == unix.AF_INET6 {
		_ = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // connect reports what matters
		address = &unix.SockaddrInet6{Port: int(at.Port()), Addr: at.Addr().As16()}
	}
	status := unix.Connect(socket, address)
	if status != nil && !errors.Is(status, unix.EINPROGRESS) {
		return nil, status
	}
	_ = listener.SetDeadline(time.Now().Add(acceptTimeout)) // it is open
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return nil, unix.ETIMEDOUT
		}
		if conn.RemoteAddr().(*net.TCPAddr).Port == localPort(socket) {
			return conn, status
		}
		conn.Close() // another program found the port
	}
}

func localPort(socket int) int {
	address, _ := unix.Getsockname(socket)
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		return address.Port
	case *unix.SockaddrInet6:
		return address.Port
	}
	return 0
}
