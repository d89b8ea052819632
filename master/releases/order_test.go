package releases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/client"
)

// parse makes installations in one site from their versions. "down" is one that is away.
func parse(kind, site, versions string) (all []client.Installation) {
	for i, version := range strings.Fields(versions) {
		in := client.Installation{Name: fmt.Sprint(kind, i+1), Site: site}
		if in.Up = version != "down"; in.Up {
			in.Version = version
		}
		all = append(all, in)
	}
	return all
}

func TestTheOrderOfAnUpgrade(t *testing.T) {
	for _, c := range []struct{ masters, relays, agents, to, warning, obstacle string }{
		{"v1.10.0 v1.10.0", "v1.10.0", "v1.9.0", "v1.10.0", "", ""},
		{"v1.10.0 v1.9.0", "v1.9.0", "v1.9.0", "v1.10.0", "m1 runs v1.10.0 and m2 runs v1.9.0", "m2 still runs v1.9.0"},
		{"v1.10.0 down", "v1.10.0", "v1.9.0", "v1.10.0", "", "m2 is down"},
		{"v1.10.0", "v1.10.0 v1.9.0", "v1.9.0", "v1.10.0", "", "r2 still runs v1.9.0"},
		{"v1.9.0", "v1.10.0", "v1.9.0", "v1.10.0", "r1 runs v1.10.0, ahead of m1", "m1 still runs v1.9.0"},
		{"v1.10.0", "v1.9.0", "v1.10.0 v1.10.0", "v1.9.0", "a1 runs v1.10.0, ahead of r1", ""},
		{"v1.10.0-rc.1", "v1.10.0-rc.1", "v1.9.0", "v1.10.0", "", "m1 still runs v1.10.0-rc.1"},
		{"v1.10.0 down", "v1.10.0", "v1.10.0", "v1.9.0", "", ""},
		{"devel", "devel down", "devel", "v1.10.0", "", ""},
	} {
		r := client.Releases{Masters: parse("m", "", c.masters), Relays: parse("r", "lab", c.relays), Nodes: parse("a", "lab", c.agents)}
		r.Relays = append(r.Relays, parse("far", "elsewhere", "v0.1.0")...)
		if got := Warnings(r); len(got) != min(len(c.warning), 1) || !strings.HasPrefix(strings.Join(got, ""), c.warning) {
			t.Errorf("%+v: the warnings are %q", c, got)
		}
		if err := Obstacle(r, r.Nodes, c.to); (err == nil) != (c.obstacle == "") || !strings.HasPrefix(fmt.Sprint(err), c.obstacle) {
			t.Errorf("%+v: the obstacle is %v", c, err)
		}
	}
}
