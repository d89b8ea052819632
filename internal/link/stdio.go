package link

import (
	"context"
	"io"
	"net"
)

// Over runs a connection without TLS on a pair of byte streams that are private
// and authenticated already, such as those of a command under SSH. Exactly one
// side is the dialler. The connection ends with in; the caller closes both streams.
func Over(ctx context.Context, in io.Reader, out io.Writer, dialler bool, options Options) (Conn, error) {
	near, far := net.Pipe() // which has the deadlines that the streams lack
	pump := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // either way, the connection is over
		far.Close()
	}
	go pump(far, in)
	go pump(out, far)
	wire := &meter{Conn: near}
	c := &conn{carrier: newMuxCarrier(wire, wire, dialler), transport: Memory, options: options.withDefaults()}
	return c.start(ctx, dialler)
}
