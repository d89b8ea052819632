package sim_test

import (
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

var outage = flag.Duration("outage", 10*time.Minute, "how long a relay goes without its masters, in simulated time")

func TestARelayIsBackWithinAMinuteOfASilentCutsEnd(t *testing.T) {
	lab(t, 1, func(w *sim.World, relay *sim.Relay, _ *sim.Node) {
		relay.Cut()
		time.Sleep(time.Minute)
		jid := w.Queue(time.Hour, "web1", "test.ping")
		relay.Heal()
		healed := time.Now()
		if w.Await(jid, "web1", client.Succeeded); time.Since(healed) > time.Minute {
			w.Errorf("it took %v", time.Since(healed))
		}
	})
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALongOutageCostsARelayNoMemoryAndItsBacklogDrains(t *testing.T) {
	const slack = 2 << 20
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	lab(t, 1, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		m := w.Masters[0]
		every := min(*outage/100, time.Minute)
		cursor, count := m.Parts.Events.Last(), int(*outage/every)
		w.Must(m.Kill())
		var early int64
		var goroutines int
		for n := range count {
			if n == count/10 {
				early, goroutines = liveBytes(), runtime.NumGoroutine()
			}
			w.Must(web1.Site().Event(w.Context(), "web1", "app/tick", pack(w, value.MapOf("filler", make([]byte, 64<<10)))))
			time.Sleep(every)
		}
		grown, more := liveBytes()-early, runtime.NumGoroutine()-goroutines
		if w.Logf("in %v the heap grew by %d KiB, and the goroutines by %d", *outage, grown>>10, more); grown > slack || more > 10 {
			w.Error("that is not flat")
		}
		w.Must(m.Start())
		w.Eventually("the backlog has drained", func() bool { return relay.Parts.Health().Backlog == 0 })
		for e, err := range w.Leader().Client.Events(w.Context(), int64(cursor), false) {
			if w.Must(err); e.Tag == "app/tick" {
				count--
			}
		}
		if count != 0 {
			w.Errorf("%d events are missing", count)
		}
	})
}
