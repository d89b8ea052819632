package zmtp

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/brinemesh/brine/testbed/memnet"
)

const address = "10.0.0.1:4506"

var (
	greeting = "\xff\x00\x00\x00\x00\x00\x00\x00\x05\x7f\x03\x01NULL" + strings.Repeat("\x00", 48)
	hello    = greeting + command("\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ")
)

func frame(flags byte, body string) string { return string(appendFrame(nil, flags, []byte(body))) }
func command(body string) string           { return frame(flagCommand, body) }

func claim(flags byte, size uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte{flags | flagLong}, size))
}

// rig is a server that echoes, on a network in memory.
type rig struct {
	*testing.T
	server *Server
	host   *memnet.Host
	peers  chan *Peer

	mu     sync.Mutex
	faults []string
}

type echo struct{ *Peer }

func (e echo) Closed() {}

func (e echo) Message(frames [][]byte) {
	if string(frames[0]) == "panic" {
		panic("as asked")
	}
	_ = e.Send(frames...)
}

// withRig runs a test in simulated time, and checks that nothing is left held.
func withRig(t *testing.T, adjust func(*Server), test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		network := memnet.New(t.Context())
		r := &rig{T: t, host: network.Host("10.0.0.2"), peers: make(chan *Peer, 100)}
		r.server = &Server{
			Type: Router,
			Limits: Limits{
				Message: 1 << 20, Queue: 1 << 20, Buffered: 4 << 20, Peers: 50, Strangers: 20,
				Handshake: 15 * time.Second, Stall: 30 * time.Second,
			},
			Open: func(p *Peer) Handler { r.peers <- p; return echo{p} },
			Fault: func(_ net.Addr, err error) {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.faults = append(r.faults, err.Error())
			},
		}
		if adjust != nil {
			adjust(r.server)
		}
		ctx, stop := context.WithCancel(t.Context())
		listener, ended := network.Listen(address), make(chan error, 1)
		go func() { ended <- r.server.Serve(ctx, listener) }()
		test(r)
		stop()
		if err := <-ended; err != nil || r.server.buffered.Load() != 0 {
			t.Errorf("the server ended with %v, and %d bytes reserved", err, r.server.buffered.Load())
		}
	})
}

func (r *rig) dial(first string) net.Conn {
	r.Helper()
	conn, err := r.host.Dial(r.Context(), address)
	if err != nil {
		r.Fatal(err)
	}
	_, _ = io.WriteString(conn, first) // the server may hang up at any byte
	return conn
}

// join makes a connection as far as its first message.
func (r *rig) join() (net.Conn, *Peer) {
	r.Helper()
	conn := r.dial(hello)
	head := r.read(conn, greetingSize+2)
	r.read(conn, int(head[greetingSize+1]))
	return conn, <-r.peers
}

func (r *rig) read(conn net.Conn, size int) string {
	r.Helper()
	data := make([]byte, size)
	if _, err := io.ReadFull(conn, data); err != nil {
		r.Fatal(err)
	}
	return string(data)
}

func (r *rig) expect(conn net.Conn, send, want string) {
	r.Helper()
	_, _ = io.WriteString(conn, send)
	if got := r.read(conn, len(want)); got != want {
		r.Fatalf("got %.60q, want %.60q", got, want)
	}
}

func (r *rig) expectEcho(conn net.Conn) {
	r.Helper()
	message := frame(flagMore, "") + frame(0, "still here")
	r.expect(conn, message, message)
}

// expectDrop waits for the server to hang up, and checks why it did.
func (r *rig) expectDrop(conn net.Conn, cause string) {
	r.Helper()
	conn.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.Copy(io.Discard, conn); err != nil {
		r.Fatalf("the connection was kept: %v", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.faults) != 1 || !strings.Contains(r.faults[0], cause) {
		r.Errorf("want the fault %q, got %q", cause, r.faults)
	}
	r.faults = nil
}

func TestBadPeerCostsOnlyItsOwnConnection(t *testing.T) {
	for name, c := range map[string]struct{ send, cause string }{
		"half a greeting":      {greeting[:20], "timeout"},
		"no READY":             {greeting, "timeout"},
		"another protocol":     {"SSH-2.0-OpenSSH\r\n", "does not speak ZMTP"},
		"ZMTP 2":               {strings.Replace(hello, "\x7f\x03", "\x7f\x01", 1), "version"},
		"CURVE":                {strings.Replace(hello, "NULL\x00", "CURVE", 1), "security"},
		"a truncated READY":    {greeting + command("\x05READY\x0bSocket-Type\x00"), "handshake"},
		"an unknown type":      {strings.Replace(hello, "REQ", "BAD", 1), "handshake"},
		"a huge READY":         {greeting + claim(flagCommand, 1<<30), "at most 1024 bytes"},
		"a huge frame":         {hello + claim(0, 1<<62), "larger than"},
		"a negative frame":     {hello + claim(0, 1<<64-1), "larger than"},
		"frames that add up":   {hello + frame(flagMore, strings.Repeat("x", 1<<20)) + frame(0, "x"), "larger than"},
		"endless frames":       {hello + strings.Repeat(frame(flagMore, ""), 9), "more than 8 frames"},
		"unknown flags":        {hello + "\x80\x00", "unknown flags"},
		"a command in between": {hello + frame(flagMore, "") + command(ping), "interrupts"},
		"half a message":       {hello + claim(0, 1<<20) + strings.Repeat("x", 100<<10), "timeout"},
		"a huge plain body":    {plainStart + "\xc6\xff\xff\xff\xff", "larger than"},
		"endless nesting":      {plainStart + strings.Repeat("\x91", 1<<20), "larger than"},
		"half a plain message": {plainStart + "\xdf\xff\xff\xff\xff", "timeout"},
		"other plain fields":   {"\x82\x01\x02\x03\x04", "not a head and a body"},
		"a handler's panic":    {hello + frame(0, "panic"), "as asked"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, nil, func(r *rig) {
				good, _ := r.join()
				bad, begun := r.dial(c.send), time.Now()
				r.expectEcho(good)
				newcomer, _ := r.join()
				r.expectEcho(newcomer)
				if waited := time.Since(begun); waited > 0 {
					r.Errorf("others were held up for %v", waited)
				}
				r.expectDrop(bad, c.cause)
				r.expectEcho(good)
			})
		})
	}
}

func TestSilentPeerIsDroppedButIdleOneKept(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		idle, _ := r.join()
		silent := r.dial("")
		time.Sleep(24 * time.Hour)
		if _, err := silent.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			r.Errorf("the silent peer read %v", err)
		}
		r.expectEcho(idle)
	})
}

func TestSlowSenderMustKeepMoving(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		steady, _ := r.join()
		message := frame(0, strings.Repeat("x", 1<<20))
		for rest := message; rest != ""; rest = rest[min(len(rest), 4<<10):] {
			time.Sleep(time.Second)
			_, _ = io.WriteString(steady, rest[:min(len(rest), 4<<10)])
		}
		r.expect(steady, "", message)

		dripping := r.dial(hello + claim(0, 1000))
		for range 5 {
			time.Sleep(10 * time.Second)
			_, _ = io.WriteString(dripping, "x")
		}
		r.expectDrop(dripping, "timeout")
	})
}

func TestPeerThatStopsReadingHasABoundedQueue(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		deaf, peer := r.join()
		good, _ := r.join()
		sent, err := 0, error(nil)
		for ; err == nil && sent < 100; sent++ {
			err = peer.Send(make([]byte, 64<<10))
		}
		if !errors.Is(err, ErrFull) || sent > 20 {
			r.Errorf("after %d messages: %v", sent, err)
		}
		r.expectEcho(good)
		<-peer.Done()
		if err := peer.Send(nil); !errors.Is(err, ErrClosed) {
			r.Errorf("sending to a dropped peer: %v", err)
		}
		r.expectDrop(deaf, "timeout")
	})
}

func TestLargeMessagesShareABudget(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		good, _ := r.join()
		most := hello + claim(0, 1<<20) + strings.Repeat("x", 1<<20-1)
		for range 4 {
			r.dial(most)
		}
		synctest.Wait()
		r.expectDrop(r.dial(most), "too many large messages")
		r.expectEcho(good)
	})
}

func TestStrangersGiveWay(t *testing.T) {
	withRig(t, func(s *Server) { s.Limits.Peers, s.Limits.Strangers = 3, 1 }, func(r *rig) {
		known, peer := r.join()
		peer.Vouch()
		oldest, _ := r.join()
		_, peer = r.join()
		r.expectDrop(oldest, "too many connections")
		peer.Vouch()
		_, peer = r.join()
		peer.Vouch()
		r.expectDrop(r.dial(hello), "too many connections")
		r.expectEcho(known)
	})
}

func TestPings(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		conn, peer := r.join()
		if peer.IdentityLength() != 4 || peer.Addr().String() != "10.0.0.2" {
			r.Errorf("the peer shows %d bytes from %v", peer.IdentityLength(), peer.Addr())
		}
		r.expect(conn, command(ping+"\x00\x00context"), command(pong+"context"))
		for range 2 {
			synctest.Wait()
			peer.Ping(time.Minute)
			r.expect(conn, "", command(ping+"\x02\x58"))
		}
		before := peer.Unanswered()
		r.expect(conn, command(pong), "")
		synctest.Wait()
		if before != 2 || peer.Unanswered() != 0 {
			r.Errorf("%d pings were unanswered, and %d after a PONG", before, peer.Unanswered())
		}
	})
}

func TestForeignConnectionKeepsItsFirstBytes(t *testing.T) {
	taken := func(s *Server) {
		s.Foreign = func(_ byte, conn net.Conn) error {
			go func() { _, _ = io.Copy(conn, conn) }()
			return nil
		}
	}
	withRig(t, taken, func(r *rig) {
		conn := r.dial("\x16first")
		time.Sleep(time.Hour)
		r.expect(conn, " second", "\x16first second")
	})
}

func TestMessagesSurviveAnySegmentation(t *testing.T) {
	frames := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 95, 96, 255, 256, small, small + 1, piece + 1}), 1, maxFrames)
	for seed := range 40 {
		var message []byte
		sizes := frames.Example(seed)
		for i, size := range sizes {
			message = appendFrame(message, byte(min(len(sizes)-1-i, flagMore)), bytes.Repeat([]byte{byte(i)}, size))
		}
		withRig(t, nil, func(r *rig) {
			conn, _ := r.join()
			for rest, n := message, 1; len(rest) > 0; rest, n = rest[min(n, len(rest)):], n+seed+1 {
				_, _ = conn.Write(rest[:min(n, len(rest))])
			}
			r.expect(conn, "", string(message))
		})
	}
}

func FuzzPeer(f *testing.F) {
	f.Add(hello + frame(flagMore, "") + frame(0, strings.Repeat("x", 300)))
	f.Add(hello + command(ping+"\x00\x00context") + claim(0, 1<<19))
	f.Add(greeting + command("\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER\x08Identity\x00\x00\x00\x01a"))
	f.Add(plainStart + "\x82\xa3enc\xa3aes\xa4load\xc4\x02ab")
	f.Fuzz(func(t *testing.T, stream string) {
		withRig(t, nil, func(r *rig) {
			good, _ := r.join()
			r.dial(stream)
			synctest.Wait()
			r.expectEcho(good)
		})
	})
}
