package sim_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/memdevice"
	"github.com/brinemesh/brine/testbed/sim"
)

type deviceWorld struct {
	*sim.World
	api *client.Client
	r1  *memdevice.Router
}

// withDevice runs a test on a site of some relays, the first of which holds r1.
func withDevice(t *testing.T, relays int, test func(deviceWorld)) {
	sim.Run(t, 0, func(w *sim.World) {
		dir := w.TempDir()
		w.Must(os.WriteFile(filepath.Join(dir, "top.sls"), []byte("base: {'*': [proxy]}"), 0o600))
		w.Must(os.WriteFile(filepath.Join(dir, "proxy.sls"), []byte("brine_config_interval: 1\nproxy: {driver: mem, host: {{ grains.id }}, passwd: "+memdevice.Password+"}"), 0o600))
		conf, err := saltconf.ReadMaster("", saltconf.Setting{Key: "pillar_roots", Value: value.MapOf("base", []string{dir})},
			saltconf.Setting{Key: "file_roots", Value: value.MapOf("base", []string{w.TempDir()})})
		w.Must(err)
		d := deviceWorld{w, w.AddMaster(func(m *sim.Master) { m.Salt = conf }).Client, w.Lab.Router("r1")}
		w.AddRelay("lab")
		d.add(client.DeviceRequest{ID: "r1"})
		w.AwaitPresence("r1", true)
		for range relays - 1 {
			w.AddRelay("lab")
		}
		test(d)
	})
}

func (w deviceWorld) add(spec client.DeviceRequest) {
	w.Helper()
	_, err := w.api.AddDevices(w.Context(), []client.DeviceRequest{spec})
	w.Must(err)
}

func (w deviceWorld) load(text string, more ...any) {
	w.Helper()
	w.Await(w.Submit("r1", "net.load_config", value.MapOf(append(more, "text", text, "__kwarg__", true)...)), "r1", client.Succeeded)
}

func (w deviceWorld) awaitHistory(want string) {
	w.Helper()
	w.Eventually("the history is "+want, func() bool {
		versions, _ := w.api.DeviceHistory(w.Context(), "r1")
		var causes []string
		for _, v := range versions {
			causes = append(causes, v.Cause)
		}
		return strings.Join(causes, " ") == want
	})
}

func (w deviceWorld) awaitTrouble(want string) {
	w.Helper()
	w.Eventually("r1 is down with "+want, func() bool {
		list, _ := w.api.Devices(w.Context())
		return len(list) == 1 && !list[0].Up && strings.Contains(list[0].Problem, want)
	})
}

func TestARevertSurvivesARestartWhileTheSiteIsCutOff(t *testing.T) {
	withDevice(t, 1, func(w deviceWorld) {
		relay := w.Relays[0]
		w.load("x", "revert_in", "1m")
		relay.CutFromMasters(true)
		if w.Must(errors.Join(relay.Kill(), relay.Start())); !w.r1.Has("x") {
			t.Fatal("the change is not there")
		}
		w.Eventually("it is reverted", func() bool { return !w.r1.Has("x") })
		relay.CutFromMasters(false)
		w.awaitHistory("first commit revert")
	})
}

func TestASiblingTakesOverADeviceWithItsTimerAndItsKey(t *testing.T) {
	withDevice(t, 2, func(w deviceWorld) {
		w.load("x", "revert_in", "1m")
		w.Must(w.Relays[0].Kill())
		w.Eventually("it is reverted", func() bool { return !w.r1.Has("x") })
		w.load("y", "revert_in", "30s")
		w.awaitHistory("first commit revert commit")

		// The first relay comes back with its old record, and must not act on it.
		w.Await(w.Submit("r1", "net.rollback"), "r1", client.Succeeded)
		w.load("z")
		w.Must(w.Relays[0].Start())
		if time.Sleep(time.Minute); !w.r1.Has("z") {
			t.Error("the relay that lost the device changed it")
		}

		w.Must(w.Relays[1].Kill())
		w.r1.Edit(func(s *memdevice.State) { s.Key = "SHA256:" + strings.Repeat("B", 42) + "A" })
		w.awaitTrouble("the host key has changed")
		w.add(client.DeviceRequest{ID: "r1", HostKey: w.r1.Now().Key})
		w.AwaitPresence("r1", true)
	})
}

func TestAQueuedJobWaitsForADeviceThatIsDown(t *testing.T) {
	withDevice(t, 1, func(w deviceWorld) {
		w.r1.Edit(func(s *memdevice.State) { s.Down = true })
		w.awaitTrouble("connection refused")
		w.Await(w.Submit("r1", "test.ping"), "r1", client.Failed)
		jid := w.Queue(time.Hour, "r1", "test.ping")
		time.Sleep(20 * time.Second)
		w.r1.Edit(func(s *memdevice.State) { s.Down = false })
		w.Await(jid, "r1", client.Succeeded)
	})
}

func TestDriftIsAnEventAndSecretsStaySealed(t *testing.T) {
	withDevice(t, 1, func(w deviceWorld) {
		w.awaitHistory("first")
		w.r1.Edit(func(s *memdevice.State) { s.Running = append(slices.Clone(s.Running), "username x password hunter2") })
		w.Await(w.Submit("r1", "net.save_config"), "r1", client.Succeeded)
		var tags []string
		for event, err := range w.api.Events(w.Context(), 0, false) {
			w.Must(err)
			tags = append(tags, event.Tag)
		}
		if !slices.Contains(tags, "brine/device/r1/drift") {
			t.Errorf("the events are %q", tags)
		}
		if diff, err := w.api.DeviceDiff(w.Context(), "r1", 0, 0); err != nil || !strings.Contains(diff.Diff, "+username x password <hidden>\n") {
			t.Errorf("got %+v, %v", diff, err)
		}
		state, err := os.ReadFile(filepath.Join(w.Masters[0].Dir, "raft", "state.db"))
		if w.Must(err); bytes.Contains(state, []byte("hunter2")) {
			t.Error("the master stores the configuration in the clear")
		}
		w.Await(w.Submit("r1", "net.restore", 1), "r1", client.Succeeded)
		if got := w.r1.Now().Running; len(got) != 1 {
			t.Errorf("the router has %q", got)
		}
	})
}

func TestTheHistoryKeepsTheNewestVersions(t *testing.T) {
	withDevice(t, 1, func(w deviceWorld) {
		drift := func(from, to int) {
			for i := from; i <= to; i++ {
				w.r1.Edit(func(s *memdevice.State) { s.Running = []string{fmt.Sprint("n", i)} })
				time.Sleep(1500 * time.Millisecond)
			}
		}
		w.awaitHistory("first")
		w.Relays[0].CutFromMasters(true)
		drift(1, 40)
		w.Relays[0].CutFromMasters(false)
		w.awaitHistory("first" + strings.Repeat(" drift", 32))
		if diff, err := w.api.DeviceDiff(w.Context(), "r1", 2, 0); err != nil || !strings.HasSuffix(diff.Diff, "-n9\n+n40\n") {
			t.Errorf("got %+v, %v", diff, err)
		}
		drift(41, 110)
		w.awaitHistory("drift" + strings.Repeat(" drift", 99))
	})
}

func TestTheInventoryChangesWholeOrNotAtAll(t *testing.T) {
	withDevice(t, 1, func(w deviceWorld) {
		w.AddNode("web1", w.Relays[0])
		for want, bad := range map[string]client.DeviceRequest{
			"not a node id": {ID: "a/b"}, "named twice": {ID: "r2"}, "salt-key -d web1": {ID: "web1"},
			"no relay has joined a site": {ID: "r3", Site: "lob"}, "cannot be read": {ID: "r3", HostKey: "SHA256:short"},
		} {
			if _, err := w.api.AddDevices(w.Context(), []client.DeviceRequest{{ID: "r2"}, bad}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", bad, err, want)
			}
		}
		if _, err := w.api.RemoveDevices(w.Context(), []string{"r1", "web1"}); err == nil {
			t.Error("a minion was removed as a device")
		}
		if list, err := w.api.Devices(w.Context()); err != nil || len(list) != 1 || list[0].Driver != "mem" || list[0].HostKey != w.r1.Now().Key {
			t.Errorf("got %+v, %v", list, err)
		}

		w.load("x")
		w.AddRelay("oslo")
		w.add(client.DeviceRequest{ID: "r1", Site: "oslo"})
		if target := w.Await(w.Submit("r1", "net.rollback"), "r1", client.Succeeded); target.Site != "oslo" || w.r1.Has("x") {
			t.Errorf("after the move: %+v", target)
		}
		_, err := w.api.RemoveDevices(w.Context(), []string{"r1"})
		w.Must(err)
		w.add(client.DeviceRequest{ID: "r1", Site: "oslo"})
		w.awaitHistory("first")
	})
}
