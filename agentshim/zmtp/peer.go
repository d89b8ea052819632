package zmtp

import (
	"container/list"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Errors of [Peer.Send]. After either, no byte of the message has left.
var (
	ErrClosed = errors.New("the connection is closed")
	ErrFull   = errors.New("the send queue is full")
)

// Peer is one connection. It holds a goroutine with a small stack and almost no
// buffer while idle, since a server has thousands.
type Peer struct {
	server         *Server
	conn           net.Conn
	handler        Handler
	identityLength int
	plain          bool
	stranger       *list.Element // guarded by the server's lock
	unanswered     atomic.Int32
	busy           chan struct{} // a token for each running handler
	done           chan struct{}

	buffer [96]byte // the reader's
	unread []byte

	mu      sync.Mutex
	closed  bool
	queue   [][]byte
	queued  int // bytes in queue and in the write under way
	writing bool
}

// Addr is the peer's IP address, if it has one.
func (p *Peer) Addr() netip.Addr {
	tcp, _ := p.conn.RemoteAddr().(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap()
}

// IdentityLength is the length that the peer's greeting claims for its ZeroMQ
// identity, or 0. A subscriber shows nothing more of who it is.
func (p *Peer) IdentityLength() int { return p.identityLength }

// Done is closed when the connection is.
func (p *Peer) Done() <-chan struct{} { return p.done }

// Vouch marks the peer as known, so that it never gives way to a newcomer.
func (p *Peer) Vouch() {
	p.server.mu.Lock()
	defer p.server.mu.Unlock()
	p.server.strangers.Remove(p.stranger)
}

// Send queues a message and returns without waiting for the network.
func (p *Peer) Send(frames ...[]byte) error {
	if p.plain {
		return p.enqueue(packPlain(frames[0], frames[1]))
	}
	size := 0
	for _, frame := range frames {
		size += maxHeader + len(frame)
	}
	data := make([]byte, 0, size)
	for i, frame := range frames {
		if i < len(frames)-1 {
			data = appendFrame(data, flagMore, frame)
		} else {
			data = appendFrame(data, 0, frame)
		}
	}
	return p.enqueue(data)
}

// Ping asks the peer for a sign of life, and tells it to hang up if it then
// hears nothing for ttl. While earlier data is still on its way nothing is
// sent, for then the Stall limit watches the link. Nor is a plain peer pinged.
func (p *Peer) Ping(ttl time.Duration) {
	p.mu.Lock()
	writing := p.writing
	p.mu.Unlock()
	if writing || p.plain {
		return
	}
	p.unanswered.Add(1)
	tenths := uint16(min(ttl/(100*time.Millisecond), 1<<16-1))
	_ = p.enqueue(appendFrame(nil, flagCommand, binary.BigEndian.AppendUint16([]byte(ping), tenths))) // stays unanswered
}

// Unanswered counts the pings since the peer last sent anything.
func (p *Peer) Unanswered() int { return int(p.unanswered.Load()) }

func (p *Peer) enqueue(data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	if p.queued > p.server.Limits.Queue || !p.server.reserve(charge(data)) {
		return ErrFull
	}
	p.queue = append(p.queue, data)
	p.queued += charge(data)
	if !p.writing {
		p.writing = true
		p.server.tasks.Go(p.flush)
	}
	return nil
}

// charge is what a queued message counts for, bookkeeping included.
func charge(data []byte) int { return len(data) + 48 }

// flush writes until the queue is empty. At most one runs for a peer.
func (p *Peer) flush() {
	for written := 0; ; {
		p.server.release(written)
		p.mu.Lock()
		batch := p.queue
		p.queue, p.queued, p.writing = nil, p.queued-written, len(batch) > 0
		p.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		written = 0
		for _, data := range batch {
			p.write(data)
			written += charge(data)
		}
	}
}

func (p *Peer) write(data []byte) {
	for len(data) > 0 {
		p.conn.SetWriteDeadline(time.Now().Add(p.server.Limits.Stall))
		n, err := p.conn.Write(data[:min(len(data), piece)])
		if err != nil {
			p.fail(err)
			return
		}
		data = data[n:]
	}
}

// Close drops the connection and whatever is queued for it.
func (p *Peer) Close() { p.fail(nil) }

// fail closes the connection, and reports err unless it is a mere hang-up.
func (p *Peer) fail(err error) {
	p.mu.Lock()
	again := p.closed
	p.closed = true
	p.mu.Unlock()
	if again {
		return
	}
	p.server.forget(p)
	if err != nil && !hungUp(err) {
		p.server.fault(p.conn.RemoteAddr(), err)
	}
	p.conn.Close()
	close(p.done)
}

func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
