package siteclient

import (
	"context"
	"net"
	"time"

	"github.com/brinemesh/brine/internal/agentwire"
	"github.com/brinemesh/brine/internal/link"
	"github.com/brinemesh/brine/internal/wake"
)

// pingTimeout, and a few round trips, is how long a relay has to answer once its lifeline has broken.
const pingTimeout = 2 * time.Second

// holdLifeline keeps a lifeline open, where TCP gets through, until ctx ends. It
// closes conn if the relay has died.
func holdLifeline(ctx context.Context, conn link.Conn, token []byte) {
	for pause := time.Second; ; pause = min(2*pause, time.Hour) {
		if nc, err := new(net.Dialer).DialContext(ctx, "tcp", conn.RemoteAddr().String()); err == nil {
			awaitBreak(ctx, nc, token)
			if !answers(ctx, conn) {
				conn.Close()
			}
		}
		if !wake.Sleep(ctx, pause) {
			return
		}
	}
}

func awaitBreak(ctx context.Context, nc net.Conn, token []byte) {
	defer nc.Close()
	defer context.AfterFunc(ctx, func() { nc.Close() })()
	if _, err := nc.Write(append([]byte(agentwire.LifelineMagic), token...)); err == nil {
		_, _ = nc.Read(make([]byte, 1)) // nothing is ever sent, so any outcome is the end
	}
}

func answers(ctx context.Context, conn link.Conn) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout+4*conn.RTT())
	defer cancel()
	return link.Call(ctx, conn, agentwire.PingCall, nil, nil) == nil
}
