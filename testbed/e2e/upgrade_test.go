//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/brinemesh/brine/agentshim/successor"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/stock"
)

const (
	// next is never ahead of the master, whatever version that was built as.
	next      = "v0.0.0-1"
	agentName = "brine-agent-" + successor.Platform
)

// upgrades is a master with a simulated minion and real agents, each with its own copy of the program.
type upgrades struct {
	*master
	agents  map[string]*stock.Daemon
	roots   map[string]stock.Root
	old     string // the agents' program
	version string // and its version
}

func TestAgentsAreUpgradedOrGoBack(t *testing.T) {
	withMaster(t, func(m *master) {
		u := upgrades{master: m, agents: map[string]*stock.Daemon{}, roots: map[string]stock.Root{}}
		u.old = u.read(filepath.Join(m.bin, "brine-agent"))
		m.simulate(1, nil)
		u.addAgent("a1")
		u.addAgent("a2")
		m.awaitFiles(m.Join("pki/minions_pre/*"), 2)
		m.check(m.Command(t.Context(), m.tool("salt-key"), "--yes", "--accept-all").Run())
		m.awaitAnswers(3)
		u.version = m.run("salt", "a1", "grains.get", "brineversion").Text("a1")

		good := u.buildNext()
		u.refuseBadBuilds(good)
		u.upgrade(good)

		// The way back is the same.
		if out, err := u.apply(u.offer(u.old), "--to", u.version, "--source", "salt://brine/"+next); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		u.expectAgents(u.version, u.old)
	})
}

func (u upgrades) read(path string) string {
	data, err := os.ReadFile(path)
	u.check(err)
	return string(data)
}

func (u upgrades) addAgent(id string) {
	root := stock.NewRoot(u)
	u.check(root.ConfigureMinion(id))
	u.check(os.WriteFile(root.Join("brine-agent"), []byte(u.old), 0o755))
	u.roots[id], u.agents[id] = root, root.Run(u, stock.Tool{root.Join("brine-agent")})
}

func (u upgrades) buildNext() (path string) {
	path = u.Join("next")
	build := exec.Command("go", "build", "-o", path, "-ldflags", "-s -w -X github.com/brinemesh/brine/cmd/internal/version.release="+next, "./cmd/brine-agent")
	build.Dir, build.Env = need.Repository(u), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		u.Fatalf("%v\n%s", err, out)
	}
	return path
}

// offer puts a build in the state tree, and gives its line in a list of checksums.
func (u upgrades) offer(build string) string {
	u.check(u.Write("salt/brine/"+next+"/"+agentName, build))
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(build)), agentName)
}

// brine runs a command, and gives all that it printed.
func (u upgrades) brine(args ...string) (string, error) {
	out, err := exec.Command(filepath.Join(u.bin, "brine"), append(args, "-c", u.Join("etc"))...).CombinedOutput()
	return string(out), err
}

func (u upgrades) apply(checksums string, flags ...string) (string, error) {
	u.check(u.Write("checksums.txt", checksums))
	return u.brine(append([]string{"upgrade", "apply", "*", "--to", next, "--checksums", u.Join("checksums.txt"), "--size", "1"}, flags...)...)
}

func (u upgrades) says(out string, wanted ...string) {
	u.Helper()
	for _, want := range wanted {
		if !strings.Contains(out, want) {
			u.Errorf("%q is not in:\n%s", want, out)
		}
	}
}

// expectAgents checks that each agent answers, from its first process, and what lies on its disk.
func (u upgrades) expectAgents(version, program string) {
	u.Helper()
	answers := u.run("salt", "--static", "-t", "60", "a*", "grains.item", "brineversion", "pid")
	for id, daemon := range u.agents {
		u.expect(id, answers.Get(id), value.Repr(value.MapOf("brineversion", version, "pid", daemon.PID())))
		if left, _ := filepath.Glob(u.roots[id].Join("*.new")); len(left) > 0 || u.read(u.roots[id].Join("brine-agent")) != program {
			u.Errorf("%s has the wrong program on its disk, or has kept %v", id, left)
		}
	}
}

func (u upgrades) refuseBadBuilds(good string) {
	// A script stands in for a build that reports its version, and then misbehaves.
	script := func(version, platform, then string) string {
		return fmt.Sprintf("#!/bin/sh\n[ $1 != --versions-report ] || exec printf 'Brine: %s\\nGo: go1 %s\\n'\n%s\n", version, platform, then)
	}
	here, brief := runtime.GOOS+"/"+runtime.GOARCH, []string{"--connect-timeout", "1s"}
	foreign := []byte(u.old[:4096])
	foreign[18], foreign[19] = 0xfe, 0xca // the processor that an ELF file is for
	for _, c := range []struct {
		build, checksums, want string
		flags                  []string
	}{
		{build: script(next, here, ""), checksums: strings.Repeat("0", 64) + "  " + agentName, want: "its checksum is"},
		{build: script(next, here, ""), checksums: strings.Repeat("0", 64) + "  brine-agent-plan9-386", want: "this host needs " + agentName},
		{build: script(next, here, ""), flags: []string{"--source", "salt://elsewhere"}, want: "salt://elsewhere/" + agentName + " not found"},
		{build: string(foreign), want: "it does not start on this host"},
		{build: script(next, "plan9/386", ""), want: "it is built for plan9-386"},
		{build: script("v9.0.0", here, ""), want: "it is version v9.0.0, not " + next},
		{build: "#!/bin/sh\necho hello\n", want: "it is not Brine's agent"},
		{build: script(next, here, "echo broken >&2; kill -SEGV $$"), want: "broken"},
		{build: script(next, here, "exit 0"), want: "it ended without having connected"},
		{build: script(next, here, "trap '' TERM; sleep 1000"), flags: brief, want: "it did not connect within 1s"},
		{build: script(next, here, "exec "+good+` "$@" --master 127.0.0.2`), flags: brief, want: "went back to " + u.version + " from " + next},
	} {
		if right := u.offer(c.build); c.checksums == "" {
			c.checksums = right
		}
		out, err := u.apply(c.checksums, c.flags...)
		if u.says(out, c.want, "wave 1: a1: failed", "a2: skipped"); err == nil {
			u.Errorf("the command succeeded:\n%s", out)
		}
		u.expectAgents(u.version, u.old)
	}
}

func (u upgrades) upgrade(good string) {
	build := u.read(good)
	checksums := u.offer(build)
	// A job that runs is waited for.
	jid := u.submit("a1", "cmd.run", "cd "+string(u.roots["a1"])+"; touch begun; until test -e brine-agent.new; do sleep .1; done; sleep .5; echo whole")
	u.awaitFiles(u.roots["a1"].Join("begun"), 1)
	out, err := u.apply(checksums)
	if u.says(out, "skipped: it is not an agent", "wave 1: a1: succeeded", "wave 2: a2: succeeded"); err != nil {
		u.Fatal(err)
	}
	u.expectAgents(next, build)
	u.expect("the job before", u.run("salt-run", "jobs.lookup_jid", jid).Get("a1"), "'whole'")
	if u.read(u.roots["a1"].Join("brine-agent.previous")) != u.old {
		u.Error("the old agent was not kept")
	}

	out, err = u.apply(checksums)
	u.check(err)
	u.says(out, "a1: skipped: it runs "+next+" already", "No agent needs the upgrade")
	out, err = u.brine("upgrade", "status")
	u.check(err)
	u.says(strings.Join(strings.Fields(out), " "), "master - up "+u.version, "relay local up "+u.version, "a2 agent local up "+next, "not agents: 1")
	out, err = u.brine("audit", "--json")
	u.check(err)
	u.says(out, "agent.upgrade")
}
