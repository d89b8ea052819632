package vitals_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/brinemesh/brine/internal/monitor"
	"github.com/brinemesh/brine/relay/vitals"
)

func TestACutOffRelayIsReadyAndSaysWhy(t *testing.T) {
	v := vitals.Vitals{Version: vitals.Version, Name: "r1"}
	v.Uplink.Failure, v.Uplink.Health.Backlog = "connection refused", 3
	source := vitals.Source(func() vitals.Vitals { return v })
	if source.Ready() == nil {
		t.Error("it is ready without its site's keys")
	}
	if v.Serving = true; source.Ready() != nil {
		t.Errorf("it is not ready: %v", source.Ready())
	}
	if v.Uplink.Health.Trouble = "full"; source.Ready() == nil {
		t.Error("it is ready with a full spool")
	}
	var page monitor.Page
	source.Collect(t.Context(), &page)
	if text := page.String(); !strings.Contains(text, "\nbrine_relay_linked 0\n") || !strings.Contains(text, "\nbrine_relay_backlog 3\n") {
		t.Errorf("its metrics are\n%s", text)
	}

	dir, err := os.MkdirTemp("", "brine") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	l, err := vitals.Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { source.Serve(ctx, l) })
	got, err := vitals.Ask(ctx, dir)
	if err != nil || got.Uplink.Failure != v.Uplink.Failure || got.Name != "r1" {
		t.Errorf("got %+v, %v", got, err)
	}
	stop()
	serving.Wait()
	if _, err := vitals.Ask(t.Context(), dir); err == nil {
		t.Error("a relay that has stopped answers")
	}
}
