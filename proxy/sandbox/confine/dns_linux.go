package confine

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	// Made-up addresses follow this one. Servers that fetch refuse any that is not
	// public, so it is in a public range, but one that has no hosts. Nothing is sent there.
	firstAddress = "28.0.0.0"
	maxNames     = 1 << 16
)

// names is the sandbox's resolver. It asks nobody: each name gets a made-up
// address, by which a later connection is known to be for that name. So a
// program needs to know of no proxy, and a lookup carries nothing out.
type names struct {
	mu        sync.Mutex
	last      netip.Addr
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
}

func (n *names) addressOf(name string) (address netip.Addr, ok bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.names == nil {
		n.last, n.addresses, n.names = netip.MustParseAddr(firstAddress), map[string]netip.Addr{}, map[netip.Addr]string{}
	}
	address, ok = n.addresses[name]
	if ok || len(n.names) >= maxNames {
		return address, ok
	}
	n.last = n.last.Next()
	n.addresses[name], n.names[n.last] = n.last, name
	return n.last, true
}

// nameOf returns the name that was given this address, or else the address itself.
func (n *names) nameOf(address netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if name, ok := n.names[address]; ok {
		return name
	}
	return address.String()
}

// reply returns the answer to a query, or nil if it is none.
func (n *names) reply(query []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	if question.Type == dnsmessage.TypeA {
		if address, ok := n.addressOf(strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))); ok {
			reply.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 3600},
				Body:   &dnsmessage.AResource{A: address.As4()},
			}}
		}
	}
	packed, _ := reply.Pack()
	return packed
}

func (n *names) serveUDP(conn *net.UDPConn) {
	query := make([]byte, 1500)
	for {
		size, from, err := conn.ReadFromUDPAddrPort(query)
		if err != nil {
			return
		}
		if reply := n.reply(query[:size]); reply != nil {
			_, _ = conn.WriteToUDPAddrPort(reply, from) // it asks again
		}
	}
}

func (n *names) serveTCP(conn net.Conn) {
	defer conn.Close()
	for {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply := n.reply(query)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}
