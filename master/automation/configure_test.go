package automation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// saveByKey saves a resource with the rights of a configure key, and gives what that has changed.
func (l lab) saveByKey(kind, name, spec string) ([]client.ResourceChange, error) {
	key := caller.With(l.Context(), caller.Caller{User: "ci", Rights: access.Rights{Held: []access.Right{access.Read, access.Configure}}})
	return l.Leader().Parts.Resources.Apply(key, client.ApplyRequest{Resources: []client.Resource{{Kind: kind, Name: name, Spec: []byte(spec)}}})
}

func (l lab) wantOff(changes []client.ResourceChange, names ...string) {
	l.Helper()
	off := map[string]bool{}
	for _, c := range changes {
		off[c.Name] = c.Action == "disabled"
	}
	for _, name := range names {
		if !off[name] {
			l.Errorf("%s is still on", name)
		}
	}
}

func TestAKeyCannotWidenAGroupThatIsNamedAsATarget(t *testing.T) {
	inLab(t, 1, nil, func(l lab) {
		l.save("group", "web", client.GroupSpec{Pattern: "web*"})
		l.save(client.KindSchedule, "timed", client.ScheduleSpec{Function: "test.ping", Target: "web", TargetType: client.ByGroup, Every: "1d"})
		l.save(client.KindSchedule, "runner", client.ScheduleSpec{Client: "runner", Function: "manage.up", Args: []string{"web", "group"}, Every: "1d"})
		l.save(client.KindEventRule, "rule", client.EventRuleSpec{Tag: "x", Function: "test.ping", Target: "web", TargetType: client.ByGroup})
		changes, err := l.saveByKey("group", "web", `{"pattern": "*"}`)
		l.Must(err)
		l.wantOff(changes, "timed", "runner", "rule")
	})
}

func TestANewStateTurnsOffWhatWouldFindIt(t *testing.T) {
	inLab(t, 1, files{
		"salt/new/old.sls":  "a: test.nop",
		"salt/globbed.sls":  "include: ['new.*']",
		"salt/copied.sls":   "/etc/profile.d: {file.recurse: [{source: 'salt://new'}]}",
		"salt/optional.sls": "{% include 'new/one.sls' ignore missing %}",
		"salt/either.sls":   "/etc/a: {file.managed: [{source: ['salt://new/one.sls', 'salt://new/old.sls']}]}",
		"salt/later.sls":    "a: {schedule.present: [{function: state.apply}, {job_args: [new.one]}, {hours: 1}]}",
		"salt/fetched.sls":  "a: {test.nop: [{name: {{ salt['cp.get_file_str']('salt://new/one.sls') }} }]}",
		"salt/nested.sls":   "a: {module.run: [{state.apply: [{mods: new.one}]}]}",
	}, func(l lab) {
		var names []string
		for _, line := range []string{
			"state.apply new.one", "state.apply new.*", "state.sls_id a new.one", "state.top new/one.sls", "state.template new/one.sls",
			"state.apply globbed", "state.apply copied", "state.apply optional", "state.apply either", "state.apply later", "state.apply nested",
			"cp.get_dir salt://new /etc", "cp.get_file salt://new/one.sls /etc/a", "cp.get_template salt://new/one.sls /etc/a",
			"state.apply fetched", "state.show_sls new.one", "state.show_low_sls new.one", "state.test new.one", "defaults.get new:one",
			"slsutil.renderer salt://new/one.sls", "jinja.import_yaml new/one.sls", "jinja.load_map new/one.sls a", "cmd.script salt://new/one.sls",
		} {
			words, name := strings.Fields(line), strings.NewReplacer(" ", "-", "/", "-", ":", "-", "*", "all").Replace(line)
			l.save(client.KindSchedule, name, client.ScheduleSpec{Function: words[0], Args: words[1:], Target: "*", Every: "1d"})
			names = append(names, name)
		}
		changes, err := l.saveByKey("saved-state", "new.one", `{"content": "b: test.nop"}`)
		l.Must(err)
		l.wantOff(changes, names...)
	})
}

func TestAKeySavesNoStateThatSaltsConfigCouldRun(t *testing.T) {
	for option, config := range map[string]string{
		"reactor":  "reactor: [{hello: ['salt://hello.sls']}]",
		"schedule": "schedule: {daily: {function: state.orchestrate, args: [hello], days: 1}}",
	} {
		inLab(t, 1, files{"master": config}, func(l lab) {
			l.save("saved-state", "motd", client.SavedStateSpec{Content: "a: test.nop"})
			_, err := l.saveByKey("saved-state", "motd", `{"content": "a: test.nop"}`)
			l.Must(err)
			for _, name := range []string{"hello", "motd"} {
				_, err := l.saveByKey("saved-state", name, `{"content": "b: test.nop"}`)
				if !client.HasCode(err, client.CodeForbidden) || !strings.Contains(fmt.Sprint(err), "has a "+option) {
					l.Errorf("%s, with a %s: %v", name, option, err)
				}
			}
		})
	}
}
