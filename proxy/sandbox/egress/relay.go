package egress

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"spine/configs"
	"spine/ipc"
)

// countInterval is how often an open connection is counted, and judged again.
const countInterval = time.Second

// relay is an open connection.
type relay struct {
	target   configs.Host
	wildcard bool // only * allows it
	end      func()
}

// Review ends the connections that hosts do not allow. It calls none of p's functions.
func (p *Proxy) Review(hosts []string) {
	list := parseHosts(hosts)
	for r := range p.relays.Range {
		r.(*relay).review(list)
	}
}

func (r *relay) review(list hostList) {
	if !list.has(r.target) && (!r.wildcard || !list.hasWildcard(r.target.Port)) {
		r.end()
	}
}

func (p *Proxy) relay(ctx context.Context, target configs.Host, client, server net.Conn, opening []byte) {
	target.Name = canonical(target.Name)
	r := &relay{target: target, wildcard: !parseHosts(p.Hosts()).has(target), end: func() {
		client.Close()
		server.Close()
	}}
	context.AfterFunc(ctx, r.end)
	p.relays.Store(r, nil)
	defer p.relays.Delete(r)
	host := target.String()
	p.Carried(ipc.Traffic{Host: host, Connections: 1, Sent: int64(len(opening))})
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = bytes.NewReader(opening).WriteTo(server) // the copy meets the same error
		p.pipe(r, server, client, func(count int64) ipc.Traffic { return ipc.Traffic{Host: host, Sent: count} })
	})
	p.pipe(r, client, server, func(count int64) ipc.Traffic { return ipc.Traffic{Host: host, Received: count} })
	sending.Wait()
}

// pipe copies one direction, and passes its end on. It pauses by a deadline,
// since a reader that counted would keep the kernel from doing the copying.
func (p *Proxy) pipe(r *relay, to, from net.Conn, traffic func(count int64) ipc.Traffic) {
	err := os.ErrDeadlineExceeded
	for errors.Is(err, os.ErrDeadlineExceeded) {
		r.review(parseHosts(p.Hosts()))
		_ = from.SetReadDeadline(time.Now().Add(countInterval)) // the copy meets the same error
		var count int64
		count, err = io.Copy(to, from)
		if count > 0 {
			p.Carried(traffic(count))
		}
	}
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite() // it may have gone
	} else {
		to.Close()
	}
}
