//go:build linux

package main

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// wire is a simulated long-distance link, which passes UDP from one address on to another.
type wire struct {
	carried atomic.Int64 // bytes, both ways

	mu    sync.Mutex
	delay time.Duration // one way
	loss  float64       // each way
	dice  *rand.Rand
}

// packetHeaders is what IP and UDP add to each packet.
const packetHeaders = 28

func (w *wire) impair(delay time.Duration, loss float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.delay, w.loss = delay, loss
}

// openWire listens on near until ctx ends.
func openWire(ctx context.Context, near, far string) (*wire, error) {
	entrance, err := net.ListenPacket("udp", near)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { entrance.Close() })
	w := &wire{dice: rand.New(rand.NewPCG(1, 2))}
	go func() {
		lanes, buffer := map[string]func([]byte){}, make([]byte, 64<<10)
		for {
			n, from, err := entrance.ReadFrom(buffer)
			if err != nil {
				return
			}
			if lanes[from.String()] == nil {
				lanes[from.String()] = w.connect(ctx, far, func(p []byte) { _, _ = entrance.WriteTo(p, from) })
			}
			lanes[from.String()](buffer[:n])
		}
	}()
	return w, nil
}

// connect gives the way to far for one sender, whose replies go to back.
func (w *wire) connect(ctx context.Context, far string, back func([]byte)) func([]byte) {
	exit, err := net.Dial("udp", far)
	if err != nil {
		return func([]byte) {}
	}
	context.AfterFunc(ctx, func() { exit.Close() })
	go func() {
		reply, buffer := w.lane(ctx, back), make([]byte, 64<<10)
		for ctx.Err() == nil {
			if n, err := exit.Read(buffer); err == nil {
				reply(buffer[:n])
			}
		}
	}()
	return w.lane(ctx, func(p []byte) { _, _ = exit.Write(p) })
}

// lane carries packets one way, in order.
func (w *wire) lane(ctx context.Context, deliver func([]byte)) func([]byte) {
	type packet struct {
		data []byte
		due  time.Time
	}
	flying := make(chan packet, 4096)
	go func() {
		for {
			select {
			case p := <-flying:
				time.Sleep(time.Until(p.due))
				deliver(p.data)
			case <-ctx.Done():
				return
			}
		}
	}()
	return func(data []byte) {
		w.carried.Add(int64(len(data) + packetHeaders))
		w.mu.Lock()
		lost, due := w.dice.Float64() < w.loss, time.Now().Add(w.delay)
		w.mu.Unlock()
		if !lost && len(flying) < cap(flying) {
			flying <- packet{bytes.Clone(data), due}
		}
	}
}

// metered counts the bytes of a connection, both ways.
type metered struct {
	net.Conn
	carried *atomic.Int64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	m.carried.Add(int64(n))
	return n, err
}

func (m metered) Write(p []byte) (int, error) {
	m.carried.Add(int64(len(p)))
	return m.Conn.Write(p)
}
