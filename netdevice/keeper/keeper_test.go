package keeper_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/memdevice"
)

func TestTheMastersHaveTheGrainsOfADeviceThatIsUp(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		packed, _ := r.grains.Load("r1")
		grains, err := packed.(value.Packed).Map()
		r.must(err)
		r.has(value.Repr(grains), "'id': 'r1'", "'os': 'mem'", "'model': 'm1'", "'host': 'a'", "'interfaces': ['e0', 'e1']")
		if r.trouble("r1") != "" {
			t.Errorf("it is down: %s", r.trouble("r1"))
		}
	})
}

func TestBadSettingsAreNamedAndCuredWithoutARestart(t *testing.T) {
	for pillar, want := range map[string]string{
		"{}":                                  "no `proxy:` map",
		"proxy: {driver: vax, host: a}":       `unknown driver "vax"`,
		"proxy: {driver: mem, host: a, x: 1}": "proxy:x is not a setting",
		"_errors: [broken]":                   "failed to render: broken",
		pillarOf("a") + "brine_config_interval: soon":         "whole number of seconds",
		"proxy: {driver: mem, host: a, passwd: not-this-one}": "login refused",
	} {
		run(t, nil, func(r *rig) {
			r.add("r1", pillar)
			r.has(r.trouble("r1"), want)
			r.call("r1", "test.ping", "", want, "exit 1")
			r.call("r1", "net.facts", "", want, "'result': False", "exit 1")
			r.call("r1", "net.connected", "", "{'out': False}")
			r.pillars.Store("r1", pillarOf("a"))
			r.call("r1", "test.ping", "", "True exit 0")
			r.pillars.Store("r1", "_errors: [broken]")
			r.call("r1", "saltutil.refresh_pillar", "", "True")
			r.call("r1", "net.facts", "", "'result': True")
		})
	}
}

func TestADeadDeviceBacksOffAndComesBack(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.add("locked", "proxy: {driver: mem, host: b, passwd: wrong}")
		r.Router("a").Edit(func(s *memdevice.State) { s.Down = true })
		time.Sleep(time.Hour)
		r.has(r.trouble("r1"), "connection refused")
		r.call("r1", "grains.get", "model", "'m1'")
		if dials, logins := r.Router("a").Now().Dials, r.Router("b").Now().Logins; dials < 55 || dials > 90 || logins < 2 || logins > 10 {
			t.Errorf("in an hour there were %d dials, and %d refused logins", dials, logins)
		}
		r.Router("a").Edit(func(s *memdevice.State) { s.Down = false })
		if time.Sleep(61 * time.Second); r.trouble("r1") != "" {
			t.Errorf("it is still down: %s", r.trouble("r1"))
		}
	})
}

func TestMisbehavingDevicesHarmNothing(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.Router("a").Edit(func(s *memdevice.State) { s.Odd = true })
		r.Router("b").Edit(func(s *memdevice.State) { s.Rude = true })
		r.add("odd", pillarOf("a"))
		r.add("rude", pillarOf("b"))
		time.Sleep(time.Minute)
		r.call("odd", "net.facts", "", "a fault in Brine", "'result': False")
		if odd, rude := r.Router("a").Now().Dials, r.Router("b").Now().Dials; odd > 10 || rude > 35 {
			t.Errorf("in a minute they were dialled %d and %d times", odd, rude)
		}
	})
}

func TestEachResultComesFromTheDeviceThatItNames(t *testing.T) {
	run(t, nil, func(r *rig) {
		for i := range 20 {
			r.Router(fmt.Sprint(i)).Edit(func(s *memdevice.State) { s.Running = []string{fmt.Sprintf("hostname <%d>", i)} })
			r.add(fmt.Sprint("r", i), pillarOf(fmt.Sprint(i)))
		}
		var jids []string
		for i := range 60 {
			jids = append(jids, r.start(fmt.Sprint("r", i%20), "net.config", ""))
		}
		for i, jid := range jids {
			r.has(r.await(fmt.Sprint("r", i%20), jid), fmt.Sprintf("hostname <%d>", i%20))
		}
	})
}

func TestHangingDevicesDelayNoOther(t *testing.T) {
	run(t, nil, func(r *rig) {
		for i := range 50 {
			r.Router(fmt.Sprint(i)).Edit(func(s *memdevice.State) { s.Silent = true })
			r.add(fmt.Sprint(i), pillarOf(fmt.Sprint(i)))
			r.start(fmt.Sprint(i), "net.facts", "")
		}
		began := time.Now()
		r.add("r1", pillarOf("a"))
		if r.call("r1", "net.facts", "", "'result': True"); time.Since(began) > 0 {
			t.Errorf("a live device took %v", time.Since(began))
		}
		// Once a device is known to hang, its jobs do not wait for the next attempt.
		time.Sleep(70 * time.Second)
		began = time.Now()
		if r.call("0", "test.ping", "", "no answer"); time.Since(began) > 5*time.Second {
			t.Errorf("a dead device took %v", time.Since(began))
		}
		r.pillars.Store("0", pillarOf("b"))
		if r.call("0", "test.ping", "", "True"); time.Since(began) > 10*time.Second {
			t.Errorf("its new address took %v", time.Since(began))
		}
	})
}

func TestAChangedHostKeyGetsNoPassword(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.Router("a").Edit(func(s *memdevice.State) { s.Key = "SHA256:other" })
		r.keeper.Reconnect("r1")
		r.call("r1", "test.ping", "", "the host key has changed", "brine device add r1 --forget-keys")
		if logins := r.Router("a").Now().Logins; logins != 1 {
			t.Errorf("%d logins", logins)
		}
	})
}

func TestJobsRunOneAtATimeAndCanBeEnded(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.call("r1", "net.load_config", "{text: x, revert_in: 1}", "commit_id")
		sleeping := r.start("r1", "test.sleep", "3600")
		skipped := r.start("r1", "test.echo", "skipped")
		r.start("r1", "net.load_config", "{text: y}")
		last := r.start("r1", "net.load_config", "{text: no y}")
		r.call("r1", "saltutil.kill_job", "'"+skipped+"'", "Signal 9")
		if time.Sleep(2 * time.Minute); r.Router("a").Has("y") || r.Router("a").Has("x") {
			t.Errorf("a job ran out of turn, or one held the revert up: %v", r.Router("a").Now().Running)
		}
		for range 70 {
			r.start("r1", "test.true", "")
		}
		r.call("r1", "test.true", "", "jobs are waiting")
		r.call("r1", "saltutil.kill_job", "'"+sleeping+"'", "Signal 9")
		r.has(r.await("r1", last), `'diff': '-y\n'`)
	})
}

func TestDroppingADeviceEndsItsJobs(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		jid := r.start("r1", "test.sleep", "3600")
		synctest.Wait()
		r.keeper.Drop("r1")
		if r.has(r.await("r1", jid), "given to another relay"); r.site.Node("r1") != nil {
			t.Error("it is still attached")
		}
	})
}

func TestTheConfigurationIsWatchedWithOrWithoutASession(t *testing.T) {
	for _, alive := range []string{"true", "false"} {
		run(t, nil, func(r *rig) {
			store := r.add("r1", strings.Replace(pillarOf("a"), "}", ", always_alive: "+alive+"}", 1))
			r.Router("a").Edit(func(s *memdevice.State) { s.Running = []string{"x"} })
			time.Sleep(6 * time.Minute)
			dials := map[string]int{"true": 1, "false": 2}[alive]
			if got := store.Causes(); !slices.Equal(got, []string{"first", "drift"}) || r.Router("a").Now().Dials != dials || r.trouble("r1") != "" {
				t.Errorf("always_alive %s: history %v, router %+v, trouble %q", alive, got, r.Router("a").Now(), r.trouble("r1"))
			}
		})
	}
}

func TestSecretsAppearNowhere(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.Router("a").Edit(func(s *memdevice.State) {
			s.Running = []string{"description " + memdevice.Password, "username x password hunter2"}
		})
		r.add("r1", strings.Replace(pillarOf("a"), "}", ", optional_args: {port: 22, secret: 31337, jump_host: {host: j, passwd: tiny}}}", 1))
		r.add("r2", "proxy: {driver: mem, host: b, passwd: wrong-password}")
		all := r.call("r1", "pillar.items", "", "'passwd': '<hidden>'", "'secret': '<hidden>'") +
			r.call("r1", "grains.items", "", "'optional_args': {'port': 22, 'jump_host': {'host': 'j'}}") +
			r.call("r1", "config.get", "'proxy:passwd'", "'<hidden>'") +
			r.call("r1", "net.config", "", "username x") +
			r.call("r1", "net.cli", "show", "username x") +
			r.call("r1", "net.load_template", "{template_source: 'motd {{ pillar.proxy.passwd }}!', debug: true}", "+motd <hidden>!") +
			r.call("r1", "event.send", "hello, {with_pillar: true}", "True") +
			r.call("r1", "event.send", "hello, {with_env: true}", "no environment") +
			r.call("r2", "test.ping", "", "login refused") +
			r.trouble("r2") + r.log.String() + value.Repr(r.site.Events()[0].Data)
		for _, secret := range []string{memdevice.Password, "31337", "tiny", "hunter2", "wrong-password"} {
			if strings.Contains(all, secret) {
				t.Errorf("%s is in\n%s", secret, all)
			}
		}
		if !r.Router("a").Has("motd " + memdevice.Password + "!") {
			t.Error("a template did not get the password itself")
		}
	})
}

func TestADeviceCannotReachItsRelay(t *testing.T) {
	run(t, nil, func(r *rig) {
		r.add("r1", pillarOf("a"))
		r.call("r1", "cmd.run", "id", "is not available")
		r.call("r1", "net.load_config", "/etc/hostname", "use a salt:// address")
		r.call("r1", "net.save_config", "{path: /tmp/x}", "unsupported argument 'path'")
		r.call("r1", "event.send", "brine/device/r1/drift", "may not fire")
	})
}
