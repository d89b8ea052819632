//go:build linux

package browser_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/browser"
)

func testLink(v visit) {
	v.Open(v.link)
	v.See("Overview", "Nodes up 3 of 3", "Mesh", "leader", "3 of 3 up")
	v.want("the address, which must lose the ticket", v.Eval("location.hash"), `"#/"`)
	v.Click("Log out")
	v.See("Log in to Brine")
	v.Open("about:blank")
	v.Open(v.link)
	v.See("Log in to Brine", "the link was used already")
}

func testLogin(v visit) {
	v.Open(v.url + "#/nodes/web1")
	v.Fill("User", "one")
	v.Fill("Password", "a wrong password")
	v.Click("Log in")
	v.See("Log in to Brine", "wrong name or password")
	v.shoot("login")
	v.Fill("Password", password)
	v.Type(kb.Enter)
	v.See("web1 up", "Grains")
	v.want("the cookies that a script can read", v.Eval("document.cookie"), `""`)
	v.want("a change without the CSRF token", v.Eval(`fetch("/api/v1/jobs", {method: "POST", body: '{"target":"*","function":"test.ping"}'}).then(r => r.status)`), "403")

	// A session that ends elsewhere leads back to the login.
	v.must(v.api.SetPassword(v.Context(), "one", client.PasswordRequest{Password: password}))
	v.See("Log in to Brine")
}

func (v visit) spec(kind, name string) string {
	found, err := v.api.Resource(v.Context(), client.Ref{Kind: kind, Name: name})
	v.must(err)
	return string(found.Spec)
}

func testEditors(v visit) {
	v.logIn("one")
	v.Go("/new/group")
	v.Fill("Name", "web")
	v.Fill("Pattern", "web*")
	v.Click("Create")
	v.See("2 nodes", "web1 web2")
	v.want("the group, which must gain no defaults", v.spec("group", "web"), `{"pattern":"web*"}`)

	v.save("group", "web", client.GroupSpec{Pattern: "web?"})
	v.Fill("Description", "Stale")
	v.Click("Save")
	v.See("Somebody else has changed this")
	v.want("the group that somebody else saved", v.spec("group", "web"), `{"pattern":"web?"}`)

	v.Go("/new/schedule")
	v.Fill("Name", "nightly")
	v.Fill("Function", "state.apply")
	v.Fill("Args", "site\ntest=True")
	v.Fill("Group", "web")
	v.Fill("Cron", "at night")
	v.Click("Create")
	v.See("cron", "at night")
	v.Fill("Cron", "0 3 29 2 *")
	v.Click("Create")
	v.Click("Turn off")
	v.See("nightly off")
	v.want("the schedule", v.spec("schedule", "nightly"), `{"function":"state.apply","args":["site","test=True"],"group":"web","cron":"0 3 29 2 *"}`)

	// Saving what was not touched changes nothing, not even a secret or a line break within an argument.
	v.save("runbook", "odd", client.RunbookSpec{Target: "web1", Function: "test.echo", Args: []string{"a\nb", "$(x)"}, Fields: []client.RunbookField{{Name: "x", Required: true}}})
	v.save("git-project", "private", client.GitProjectSpec{URL: "https://127.0.0.1:1/states.git", Password: "secret"})
	for _, page := range []string{"runbook/odd", "git-project/private"} {
		v.Go("/resources/" + page)
		v.Click("Save")
		v.See(strings.Replace(page, "/", " ", 1) + " is unchanged")
	}
	v.Click("Delete")
	v.See("Delete the Git project private?")
	v.Click("Delete")
	v.See("private is deleted")

	v.Go("/api-keys")
	v.Click("New key")
	v.Fill("Label", "reports")
	v.Click("Create")
	v.See("Your new key")
	v.Click("Done")
	v.See("reports", "one read")
	v.Go("/export")
	v.Click("Export")
	v.See("import {", `resource "brine_group" "web"`)
}

func testEachKind(v visit) {
	v.save("group", "spare", client.GroupSpec{Pattern: "spare*"})
	v.logIn("one")
	for _, c := range []struct {
		kind, tick, want string
		form             []string // labels and values in turn
	}{
		{"window", "", `{"group":"spare","cron":"0 2 * * sat","duration":"2h"}`, []string{"Group", "spare", "Cron", "0 2 * * sat", "Duration", "2h"}},
		{"lock", "", `{"group":"spare","reason":"Moving"}`, []string{"Group", "spare", "Reason", "Moving"}},
		{"saved-state", "", `{"content":"a:\n  test.nop\n"}`, []string{"Content", "a:\n  test.nop\n"}},
		{"user", "viewer", `{"roles":["viewer"]}`, nil},
		{"event-rule", "Once", `{"tag":"app/*","where":{"data:level":"a=b"},"function":"test.ping","once":true,"limit":3}`,
			[]string{"Tag", "app/*", "Where", "data:level = a=b", "Function", "test.ping", "Limit", "3"}},
		{"enrollment", "", `{"masters":["192.0.2.1"]}`, []string{"Masters", "192.0.2.1"}},
	} {
		v.Go("/new/" + c.kind)
		v.Fill("Name", "sample")
		for i := 0; i < len(c.form); i += 2 {
			v.Fill(c.form[i], c.form[i+1])
		}
		if c.tick != "" {
			v.Click(c.tick)
		}
		v.Click("Create")
		v.See("sample", "Changed by one")
		v.want(c.kind, v.spec(c.kind, "sample"), c.want)
		v.shoot("editor-" + c.kind)
	}
	v.Click("Show the script")
	v.See("It has let in 0 of 100", "192.0.2.1")
}

func testViewer(v visit) {
	job, err := v.api.SubmitJob(v.Context(), client.JobRequest{Selector: client.Selector{Target: "web1"}, Call: client.Call{Function: "cmd.run", Args: []byte(`["echo hush-hush"]`)}})
	v.must(err)
	v.logIn("guest")
	v.Miss("Run a job")
	v.Go("/jobs/" + job.JID)
	v.See("cmd.run succeeded", "Your roles do not let you read")
	v.Miss("hush-hush")
	v.Go("/audit")
	v.See("Not allowed", "needs the admin right")
	v.Go("/jobs/20000101000000000000")
	v.See("Not found", "there is no job 20000101000000000000")
}

func testKeyboard(v visit) {
	v.logIn("two")
	v.Type("/web2")
	v.See("Jump to", "web2 node in")
	v.shoot("palette")
	v.Type(kb.Enter)
	v.See("web2 up", "Grains")
	v.Type("r")
	v.See("Run a job", "Preview")
	v.Type("web1\t\ttest.ping" + kb.Enter)
	v.See("test.ping succeeded")
}

func testPhone(v visit) {
	v.logIn("two")
	v.Look(browser.Phone)
	v.Miss("Runbooks")
	v.Click("Menu")
	for _, want := range []string{`"dark"`, `"light dark"`} {
		v.Click("Switch between light and dark")
		v.want("the colours", v.Eval("getComputedStyle(document.body).colorScheme"), want)
	}
	v.Click("Drift")
	v.See("How nodes differed")
	v.Miss("Runbooks")
}

func testMarkupStaysText(v visit) {
	const markup = `<img src=x onerror=alert(1)>"'&amp;#?%`
	defer v.forget(v.startAgent(markup))
	v.logIn("one")
	unmarked := func(texts ...string) {
		v.Helper()
		v.See(texts...)
		v.want("pictures in the page", v.Eval(`document.querySelectorAll("main img, dialog img").length`), "0")
	}
	v.Go("/keys")
	v.Click("Accept " + markup)
	unmarked("Accept " + markup + "?")
	v.Click("Accept")
	v.Go("/nodes?q=kernel:Linux")
	unmarked(markup + " up")
	v.Click(markup)
	unmarked(markup+" up", "id: "+markup)

	quoted, _ := json.Marshal(markup)
	v.must(v.Write("markup.conf", "old\n"))
	v.save("saved-state", "markup", client.SavedStateSpec{Content: fmt.Sprintf("%s:\n  file.managed:\n    - name: %s\n    - contents: %[1]s\n", quoted, v.Join("markup.conf"))})
	v.must(v.Write("dev/states/top.sls", "base: {'<img*': [markup]}"))
	v.run("<img*", "state.apply", "")
	v.Click("Dry run")
	unmarked("Results", markup, markup+" file.managed", "+"+markup)
	v.Go("/drift")
	unmarked(markup, "Drifted nodes", markup)
	v.Click("Enforce")
	v.Click("Start")
	unmarked("state.apply succeeded", "100%", markup+" succeeded")
	v.want("the file after the drift was enforced", v.read("markup.conf"), markup+"\n")
	v.Go("/audit")
	unmarked(markup)
	v.Go("/nodes/" + url.PathEscape("no"+markup))
	unmarked("Not found", "onerror")
}

func testWordsAndCells(v visit) {
	v.logIn("two")
	// What the console writes for a job's arguments, the masters read back as the same.
	for _, args := range []string{
		`["plain","two words","it's","a \"quote\"","back\\slash","$HOME","","é","a\nb"]`,
		`["80","1.5","true","No","None","~","[a]","{a: b}","a=b","a: b","#c","a #c","- a","|","'x'","0x1f"," a "]`,
		`[80,-1.5,true,null,[1,"2"],{"a":{"b":null}},12345678901234567891234]`,
		`["a",{"__kwarg__":true,"pillar":{"port":"80"},"test":true,"name":"1","empty":""}]`,
	} {
		job, err := v.api.SubmitJob(v.Context(), client.JobRequest{Selector: client.Selector{Target: "web1"}, Call: client.Call{Function: "test.arg", Args: []byte(args)}})
		v.must(err)
		var words []string
		v.must(json.Unmarshal([]byte(v.Eval(`(async () => {
			const [{get}, {split, lineOf}] = [await import("/console/lib/api.js"), await import("/console/lib/words.js")];
			return split(lineOf((await get("/jobs/`+job.JID+`")).args));
		})()`)), &words))
		call, err := v.api.ReadWords(v.Context(), client.WordsRequest{Function: "test.arg", Words: words})
		v.must(err)
		again, err := v.api.SubmitJob(v.Context(), client.JobRequest{Selector: client.Selector{Target: "web1"}, Call: call})
		v.must(err)
		job, _ = v.api.Job(v.Context(), job.JID)
		again, _ = v.api.Job(v.Context(), again.JID)
		v.want(fmt.Sprintf("the words %q", words), string(again.Args), string(job.Args))
	}
	v.want("CSV", v.Eval(`import("/console/lib/save.js").then(m => m.csv([["=1+1", " @a", 'a,"b"\n', null, 7]]))`),
		`"\"'=1+1\",\"' @a\",\"a,\"\"b\"\"\n\",\"\",\"7\"\r\n"`)
}

// testEveryPage follows every link, to one page of each sort.
func testEveryPage(v visit) {
	v.logIn("one")
	queue, seen := []string{"/"}, map[string]bool{"/": true}
	for ; len(queue) > 0; queue = queue[1:] {
		v.Go(queue[0])
		v.inspect(sortOf(queue[0]))
		var links []string
		v.must(json.Unmarshal([]byte(v.Eval(`[...document.querySelectorAll("a[href^='#/']")].map(a => a.hash.slice(1))`)), &links))
		for _, link := range links {
			if !seen[sortOf(link)] {
				seen[sortOf(link)], queue = true, append(queue, link)
			}
		}
	}
	if len(seen) < 40 {
		v.Errorf("only these pages have links to them: %v", seen)
	}
}

// sortOf gives a page's address without its query, and without the name of what it shows.
func sortOf(page string) string {
	page, _, _ = strings.Cut(page, "?")
	parts, kept := strings.Split(page, "/"), 2
	if parts[1] == "resources" || parts[1] == "new" {
		kept++
	}
	if len(parts) > kept {
		parts = append(parts[:kept], "one")
	}
	return strings.Join(parts, "/")
}

func (v visit) inspect(page string) {
	v.want(page+" fails", v.Eval(`/^(Something went wrong|Not found|Not allowed)$|\bundefined\b|\bNaN\b|\[object /m.test(document.body.innerText)`), "false")
	v.want(page+" has controls without a name", v.Eval(`[...document.querySelectorAll("a, button, input, select, textarea")]
		.filter(e => !e.ariaLabel && !e.labels?.length && !(e.matches("a, button") && e.textContent.trim())).map(e => e.outerHTML)`), "[]")
	v.Look(browser.Phone)
	v.want(page+" is wider than a phone", v.Eval("document.documentElement.scrollWidth > innerWidth"), "false")
	v.shoot("page" + strings.ReplaceAll(page, "/", "-"))
}

// shoot saves pictures of the page in the folder $BRINE_SCREENSHOTS, if that is set.
func (v visit) shoot(name string) {
	if folder := os.Getenv("BRINE_SCREENSHOTS"); folder != "" {
		for _, screen := range []browser.Screen{browser.Phone, browser.Night, browser.Desk} {
			v.Look(screen)
			v.Shoot(filepath.Join(folder, name+"."+screen.Name+".png"))
		}
	}
}
