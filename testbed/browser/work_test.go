//go:build linux

package browser_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/simdevice"
	"github.com/brinemesh/brine/testbed/stock"
)

// redState is red to whoever reads it, and does nothing on these nodes.
const redState = `{% if grains.id == 'nobody' %}
salt-minion:
  service.dead
{% endif %}
retired:
  test.succeed_with_changes
`

func testAcceptingAKey(v visit) {
	key := v.startAgent("db1")
	defer v.forget(key)
	fingerprint, err := saltcrypt.Fingerprint(key.PEM, "")
	v.must(err)
	v.logIn("one")
	v.Click("Pending keys 1")
	v.See("db1", "pending", "dev1", "accepted")
	v.Click("Accept db1")
	v.See("Accept db1?", fingerprint)
	v.shoot("dialog")
	v.Click("Accept")
	v.See("Accepted db1.")
	v.Go("/nodes")
	v.Fill("Search by name, or by target: os:Debian, web* and G@role:api", "id:db*")
	v.Miss("web1")
	v.See("db1 up")
	v.Click("db1")
	v.Fill("Filter the grains", "kernel")
	v.See("Grains", "kernel: Linux")
}

func testRunningAJob(v visit) {
	v.logIn("two")
	v.run("web*", "test.echo", "'two words")
	v.See("a quote that is not closed")
	v.Fill("Target", "mail*")
	v.Fill("Arguments", "'two words'")
	v.See("0 nodes", "Would be refused")
	v.Fill("Target", "web*")
	v.See("2 nodes", "Would run at once", "web1", "web2")
	v.Click("Run")
	v.See("test.echo succeeded", "Results", "2 nodes", "web1 web2", "two words")

	// The results come while the page is open. The one failure is shown before the two equal results.
	v.must(v.Write("dev/states/picky.sls", "picky:\n  test.{{ 'fail' if grains.id == 'web2' else 'succeed' }}_without_changes\n"+
		"wait:\n  cmd.run:\n    - name: 'true'\n    - unless: until test -e "+v.Join("go")+"; do sleep 0.05; done\n"))
	v.run("dev1,web1,web2", "state.apply", "picky")
	v.Fill("Target type", "list")
	v.Click("Run")
	v.See("state.apply running")
	v.must(v.Write("go", ""))
	v.See("state.apply failed", "Retry on 1 node", "Results", "failed web2 1 failed, 1 unchanged", "succeeded 2 nodes 2 unchanged")
	v.Click("web2")
	v.See("History", "state.apply failed two", "test.echo succeeded two")
	v.Click("Trace")
	v.See("The way to web2", "web2 node ok")

	v.Go("/events?tag=/ret/")
	stock.Await(v.T, "an event is shown", func() bool { // the stream may not have begun before the first job
		_, err := v.api.Trace(v.Context(), client.TraceRequest{Node: "web1"})
		return err == nil && v.Eval(`document.body.innerText.includes("/ret/web1")`) == "true"
	})
}

func testDryRun(v visit) {
	v.must(v.Write("app.conf", "port = 80\n"))
	v.must(v.Write("dev/states/app.sls", "conf:\n  file.managed:\n    - name: "+v.Join("app.conf")+"\n    - contents: port = 8080\n"))
	v.must(v.Write("dev/states/top.sls", "base: {web1: [app]}"))
	v.logIn("two")
	v.run("web1", "state.apply", "")
	v.Click("Dry run")
	v.See("dry run", "conf file.managed would change", "-port = 80 +port = 8080")
	v.want("the file after the dry run", v.read("app.conf"), "port = 80\n")
	job := v.Eval("location.hash.slice(1)")
	v.Go("/drift")
	v.See("1 drifted", "Drifted nodes", "web1")
	v.shoot("drift")
	v.Go(strings.Trim(job, `"`))
	v.Click("Run for real")
	v.See("Would run at once")
	v.Click("Run")
	v.See("conf file.managed changed", "-port = 80 +port = 8080")
	v.want("the file after the run", v.read("app.conf"), "port = 8080\n")
}

func (v visit) read(name string) string {
	text, err := os.ReadFile(v.Join(name))
	v.must(err)
	return string(text)
}

// commit writes files, given as names and texts in turn, to the repository of that name.
func (v visit) commit(repository, subject string, files ...string) {
	for i := 0; i < len(files); i += 2 {
		v.must(v.Write(repository+"/"+files[i], files[i+1]))
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=ops", "-c", "user.email=ops@example.com", "commit", "-qm", subject}} {
		if out, err := exec.Command("git", append([]string{"-C", v.Join(repository)}, args...)...).CombinedOutput(); err != nil {
			v.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
}

func testReviewAndPublish(v visit) {
	const site = "site:\n  test.configurable_test_state:\n    - comment: "
	v.commit("infra", "Add the site", "site.sls", site+"first\n")
	v.logIn("one")
	v.Go("/git")
	v.Click("Add a project")
	v.Fill("Name", "infra")
	v.Fill("URL", v.Join("infra"))
	v.Click("Create")
	v.Click("Sync now")
	v.See("Changes", "site new")
	v.Click("Publish")
	v.See("Publish infra?", "Add the site")
	v.Click("Publish")
	v.See("Nothing to review")

	v.must(v.Write("dev/states/top.sls", "base:\n  'web*': [site]\n"))
	v.commit("infra", "Change the site", "site.sls", site+"second\n", "retire.sls", redState)
	v.Click("Sync now")
	v.See("to review", "retire new red risk", "retire.sls:", "site changed", "- - comment: first + - comment: second")
	v.See("Affected nodes", "2 nodes", "web1 web2")
	v.shoot("review")
	v.Click("Publish")
	v.See("Publish infra?", "Red: retire")
	v.Click("Publish")
	v.See("Nothing to review", "Change the site", "served", "Add the site")
	v.run("web1", "state.apply", "")
	v.Click("Run")
	v.See("site test.configurable_test_state changed", "second")

	project, err := v.api.GitProject(v.Context(), "infra")
	v.must(err)
	v.Go("/git/infra")
	v.Click("Go back to " + project.History[1].Commit.ID[:8])
	v.Click("Go back")
	v.See("to review", "Publications", "Add the site", "served")
}

func testApproval(v visit) {
	v.save("settings", client.SettingsName, client.SettingsSpec{SecondPerson: new(true)})
	defer v.save("settings", client.SettingsName, client.SettingsSpec{})
	v.save("saved-state", "decommission", client.SavedStateSpec{Content: redState})
	v.logIn("two")
	v.run("web1", "state.apply", "decommission")
	v.See("Needs a second person", "red risk")
	v.Click("Run")
	v.See("awaiting approval", "Nothing is sent until a second person agrees")
	v.Click("See the request")
	v.See("somebody else must approve it")

	v.logIn("one")
	v.Click("Awaiting approval 1")
	v.See("Red jobs and rollouts wait here", "state.apply decommission")
	v.shoot("approvals")
	v.Click("Review")
	v.See("state.apply decommission", "two", "Why it is risky", "decommission.sls:", "1 node", "web1")
	v.shoot("approval")
	v.Click("Approve")
	v.Fill("Reason", "as planned")
	v.Click("Approve")
	v.See("approved", "Decided by one", "as planned")
	v.Click("See the job")
	v.See("state.apply succeeded", "retired test.succeed_with_changes changed")
	v.Go("/audit?action=approve")
	v.See("one job.approve")
}

func testRunbook(v visit) {
	v.save("runbook", "greet", client.RunbookSpec{
		Description: "Say hello.", Target: "web*", Function: "test.echo", Args: []string{"$(greeting) to $(team)"},
		Fields: []client.RunbookField{{Name: "greeting", Choices: []string{"hello", "welcome"}, Required: true}, {Name: "team", Pattern: "[a-z]+", Default: "ops"}},
	})
	v.save("role", "desk", client.RoleSpec{Runbooks: []string{"greet"}})
	v.addUser("helpdesk", "desk")
	v.logIn("helpdesk")
	v.Click("Runbooks")
	v.See("greet", "Say hello.")
	v.Go("/runbooks/greet")
	v.Fill("Greeting", "welcome")
	v.Fill("Team", "No One")
	v.Click("Run")
	v.See("team", "[a-z]+")
	v.Fill("Team", "support")
	v.Click("Run")
	v.See("test.echo succeeded", "2 nodes", "welcome to support")

	v.run("web1", "test.echo", "hello")
	v.Click("Run")
	v.See("helpdesk may not run the function test.echo")
}

func testRollout(v visit) {
	v.logIn("two")
	v.run("web*", "test.ping", "")
	v.Click("Roll out in waves")
	v.Fill("Wave size", "1")
	v.Click("Run")
	v.See("test.ping succeeded", "100%", "Wave 1 1 succeeded Wave 2 1 succeeded")
	v.Click("Result")
	v.See("Results", "web2", "True")
}

func testDevice(v visit) {
	device, err := simdevice.Start("127.0.0.1:0", simdevice.Config{Hostname: "sw1"})
	v.must(err)
	defer device.Close()
	v.must(v.Write("dev/pillar/top.sls", "base: {sw1: [switch]}"))
	v.must(v.Write("dev/pillar/switch.sls", fmt.Sprintf("proxy: {driver: ios, host: 127.0.0.1, username: %s, passwd: %s, optional_args: {port: %d}}",
		simdevice.User, simdevice.Password, device.Port())))
	v.logIn("one")
	v.Go("/devices")
	v.Click("Add a device")
	v.Fill("Id", "sw1")
	v.Click("Add")
	v.See("sw1 up")
	v.run("sw1", "net.load_config", "'text=ntp server 192.0.2.1'")
	v.Click("Run")
	v.See("net.load_config succeeded", "+ntp server 192.0.2.1")
	stock.Await(v.T, "the masters have the new configuration", func() bool {
		versions, _ := v.api.DeviceHistory(v.Context(), "sw1")
		return len(versions) == 2
	})
	v.Click("sw1")
	v.Click("Version 2")
	v.See("Configurations", "Version 2", "+ntp server 192.0.2.1", "Version 1")
	v.shoot("device")
}
