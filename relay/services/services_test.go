package services_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/relay/uplink"
	"github.com/brinemesh/brine/testbed/sim"
)

// site is a relay with the node web1, under a master that serves two folders.
type site struct {
	*sim.World
	dir   string
	relay *sim.Relay
	web1  *sim.Node
}

func run(t *testing.T, test func(site)) {
	sim.Run(t, 1, func(w *sim.World) {
		s := site{World: w, dir: w.TempDir()}
		s.write("salt/motd", "first")
		s.write("pillar/top.sls", "base: {'*': [greeting]}")
		s.write("pillar/greeting.sls", "greeting: hello {{ grains.id }}")
		roots := func(name string) saltconf.Setting {
			return saltconf.Setting{Key: strings.Replace(name, "salt", "file", 1) + "_roots", Value: value.MapOf("base", []string{filepath.Join(s.dir, name)})}
		}
		var err error
		m := w.Masters[0]
		m.Salt, err = saltconf.ReadMaster("", roots("salt"), roots("pillar"))
		w.Must(errors.Join(err, m.Kill(), m.Start()))
		s.relay = w.AddRelay("lab")
		s.web1 = w.AddNode("web1", s.relay)
		test(s)
	})
}

func (s site) write(name, text string) {
	path := filepath.Join(s.dir, name)
	s.Must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// isolate lets the relay catch up, cuts it off, and restarts it.
func (s site) isolate() {
	time.Sleep(10 * time.Second)
	s.relay.Cut()
	s.Must(errors.Join(s.relay.Kill(), s.relay.Start()))
	s.Eventually("web1 has signed in again", func() bool { return s.web1.Site() != nil })
}

func (s site) pack(pairs ...any) value.Packed {
	packed, err := value.Pack(value.MapOf(pairs...))
	s.Must(err)
	return packed
}

func (s site) expect(want string, packed value.Packed, err error) {
	s.Helper()
	got, _ := packed.Unpack()
	if err != nil || !strings.Contains(value.Repr(got), want) {
		s.Errorf("got %s (%v), want %s", value.Repr(got), err, want)
	}
}

func (s site) pillarHas(want string, override ...any) {
	s.Helper()
	pillar, err := s.web1.Site().Pillar(s.Context(), "web1", endpoint.PillarRequest{Grains: s.pack("id", "web1"), Override: s.pack(override...)})
	s.expect(want, pillar, err)
}

func (s site) motdIs(want string) {
	s.Helper()
	files, err := s.web1.Site().Files(s.Context(), "web1")
	s.Must(err)
	if got, err := files.Read(s.Context(), "base", "motd", 0, 100); string(got) != want || err != nil {
		s.Errorf("the file has %q (%v), want %q", got, err, want)
	}
}

func TestACutOffSiteServesWhatItLastHad(t *testing.T) {
	run(t, func(s site) {
		s.pillarHas("hello web1")
		s.write("salt/motd", "second")
		s.write("pillar/greeting.sls", "greeting: goodbye")
		_, err := s.Leader().Parts.Revisions.Refresh(s.Context())
		s.Must(err)
		s.isolate()
		s.motdIs("second")
		s.pillarHas("{'greeting': 'goodbye', 'extra': 1}", "extra", 1)
		if state := s.web1.Site().SignIn(s.Context(), "web1", sim.KeyOf("another"), nil); state != endpoint.Pending {
			s.Errorf("a key that no master has judged is %s", state)
		}
	})
}

func TestABrokenPillarIsNeitherMaskedNorKept(t *testing.T) {
	run(t, func(s site) {
		s.pillarHas("hello web1")
		s.write("pillar/greeting.sls", "greeting: {{ no_such_thing }}")
		s.pillarHas("_errors")
		s.isolate()
		s.pillarHas("{'greeting': 'hello web1'}")
	})
}

func TestAPillarThatAFullSpoolDroppedIsFetchedAgain(t *testing.T) {
	run(t, func(s site) {
		restart := func(spoolBytes int64) {
			time.Sleep(10 * time.Second)
			s.relay.SpoolBytes = spoolBytes
			s.Must(errors.Join(s.relay.Kill(), s.relay.Start()))
			s.Eventually("the site is back", func() bool { return s.web1.Site() != nil && s.relay.Parts.Linked() })
		}
		s.pillarHas("hello web1")
		restart(1)
		s.write("pillar/greeting.sls", "greeting: goodbye")
		s.pillarHas("goodbye")
		restart(1 << 20)
		s.isolate()
		s.pillarHas("goodbye")
	})
}

func TestFilesThatWereDamagedAreFetchedAgainAfterARestart(t *testing.T) {
	run(t, func(s site) {
		s.motdIs("first")
		time.Sleep(10 * time.Second)
		s.Must(s.relay.Kill())
		paths, err := filepath.Glob(filepath.Join(s.relay.Dir, "files", "*"))
		if len(paths) == 0 {
			s.Fatalf("the relay holds no files: %v", err)
		}
		for _, path := range paths {
			s.Must(os.Truncate(path, 1))
		}
		s.Must(s.relay.Start())
		s.isolate()
		s.motdIs("first")
	})
}

func TestAJobKeepsItsRevision(t *testing.T) {
	run(t, func(s site) {
		jid := s.Submit("web1", "test.sleep", int64(5))
		s.Await(jid, "web1", "running")
		s.write("salt/motd", "second")
		s.write("pillar/greeting.sls", "greeting: goodbye")
		s.motdIs("first")
		s.pillarHas("hello web1")
		s.Await(jid, "web1", "succeeded")
		s.motdIs("second")
		s.pillarHas("goodbye")
	})
}

func TestTheMineOfACutOffSiteIsOldOrFailsAndCatchesUp(t *testing.T) {
	run(t, func(s site) {
		put := func(port int) {
			_, err := s.web1.Site().Call(s.Context(), "web1", "_mine", s.pack("data", value.MapOf("port", port)))
			s.Must(err)
		}
		get := func(target string) (value.Packed, error) {
			return s.web1.Site().Call(s.Context(), "web1", "_mine_get", s.pack("tgt", target, "tgt_type", "glob", "fun", "port"))
		}
		portIs := func(want string) {
			answer, err := get("*")
			s.expect(want, answer, err)
		}
		put(1)
		portIs("{'web1': 1}")
		s.isolate()
		put(2)
		put(3)
		portIs("{'web1': 1}")
		if _, err := get("web*"); !errors.Is(err, uplink.ErrDown) {
			s.Errorf("a new question gave %v", err)
		}
		s.relay.Heal()
		time.Sleep(15 * time.Second)
		portIs("{'web1': 3}")
	})
}

func TestEnvironmentsNeverStandInForEachOther(t *testing.T) {
	run(t, func(s site) {
		envs := []string{"a", "b", "a_b", "a-b", "A"}
		for _, env := range envs {
			s.PublishAs(env, map[string]string{"states/motd": "motd " + env, "pillar/top.sls": env + ": {'*': [own]}", "pillar/own.sls": "env: " + env})
		}
		time.Sleep(time.Second) // the relay hears of the last revision
		check := func() {
			files, err := s.web1.Site().Files(s.Context(), "web1")
			s.Must(err)
			for _, env := range envs {
				if got, err := files.Read(s.Context(), env, "motd", 0, 100); string(got) != "motd "+env {
					s.Errorf("%s has %q (%v)", env, got, err)
				}
				pillar, err := s.web1.Site().Pillar(s.Context(), "web1", endpoint.PillarRequest{Grains: s.pack("id", "web1"), PillarEnv: env})
				s.expect("{'env': '"+env+"'}", pillar, err)
			}
			if got, err := files.Read(s.Context(), "other", "motd", 0, 100); err == nil {
				s.Errorf("an unknown environment has %q", got)
			}
		}
		check()
		s.isolate()
		check()
		if pillar, err := s.web1.Site().Pillar(s.Context(), "web1", endpoint.PillarRequest{PillarEnv: "other"}); err == nil {
			s.expect("_errors", pillar, err)
		}
	})
}
