package endpoint

import "testing"

func TestANodeFiresOnlyItsOwnTags(t *testing.T) {
	for tag, want := range map[string]bool{
		"app/deployed": true, "salt/minion/web1/start": true, "salt/beacon/web1/load/": true, "salt/job/1/prog/web1/0": true,
		"": false, "a\nb": false, "20260101000000000000": false, "brine/job": false, "salt/auth": false, "salt/minion/db1/start": false,
		"salt/state_result/1/web1/done": true, "salt/state_result/web1/db1/done": false,
		"salt/job/1/ret/web1": false, "salt/job/1/prog/web1/ret/db1": false, "salt/job/1/sub/web1/new": false,
	} {
		if MayFire("web1", tag) != want {
			t.Errorf("%q: want %v", tag, want)
		}
	}
}
