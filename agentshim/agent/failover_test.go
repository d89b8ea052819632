package agent

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"
)

// This is a promise about time, nearly all of which is the wait for the dead address.
func TestAnAgentPassesADeadAddressWithin30Seconds(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a timeout")
	}
	r := newRig(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0") // it accepts nothing
	r.must(err)
	defer silent.Close()
	r.startRelay(false)
	config := Config{Conf: r.conf(""), Log: slog.New(slog.NewTextHandler(r.Output(), nil))}
	config.Conf.Master = []string{silent.Addr().String(), fmt.Sprint("127.0.0.1:", r.port)}
	began := time.Now()
	r.background(func(ctx context.Context) error { return Run(ctx, config) })
	if r.want("True", "test.ping"); time.Since(began) > 30*time.Second {
		t.Errorf("it took %v", time.Since(began))
	}
}
