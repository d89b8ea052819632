package caller_test

import (
	"testing"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

func TestWhoCountsAsASecondPerson(t *testing.T) {
	root := caller.Caller{User: "sudo_ops", Local: true}
	madeBy := func(maker caller.Caller, user string) caller.Caller {
		return caller.Caller{User: user, Makers: maker.AsMaker()}
	}
	one, two := madeBy(root, "one"), madeBy(root, "two")
	puppet := madeBy(one, "puppet")
	for name, c := range map[string]struct {
		a, b caller.Caller
		same bool
	}{
		"two that root made":           {one, two, false},
		"root and one that it made":    {root, two, false},
		"a second key":                 {one, madeBy(one, "one"), true},
		"another spelling":             {one, madeBy(root, "ONE"), true},
		"a key made for somebody else": {one, madeBy(one, "two"), true},
		"a puppet's puppet":            {one, madeBy(puppet, "another"), true},
		"two puppets":                  {puppet, madeBy(one, "another"), true},
		"root under another name":      {root, caller.Caller{User: "sudo_other", Local: true}, true},
		"root and its own key":         {root, madeBy(root, "root"), true},
		"sudo and the same account":    {root, madeBy(root, "ops"), true},
	} {
		if c.a.IsAnyOf(c.b.Persons()) != c.same || c.b.IsAnyOf(c.a.Persons()) != c.same {
			t.Errorf("%s: want same = %v", name, c.same)
		}
	}
}

func TestAListedCallWidensOnlyItself(t *testing.T) {
	who := caller.Caller{User: "one", Rights: access.Limited(access.ACL{{Kind: access.Runner, Name: "manage.*"}})}
	if wide, err := who.ForRunner("manage.up", nil); err != nil || !wide.Rights.Has(access.Operate) || wide.Rights.Has(access.Admin) {
		t.Errorf("manage.up: %v, %v", wide.Rights, err)
	}
	_, other := who.ForRunner("jobs.lookup_jid", nil)
	_, runbook := who.ForRunbook("manage.up")
	_, wheel := caller.Caller{User: "one", Rights: access.All().Within(access.Operate)}.ForWheel("key.accept", nil)
	job := who.MayRun("manage.up", nil, []string{"web1"}, nil)
	who.Rights = who.Rights.Within(access.Read)
	_, scoped := who.ForRunner("manage.up", nil)
	for i, err := range []error{other, runbook, wheel, job, scoped} {
		if !client.HasCode(err, client.CodeForbidden) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}
