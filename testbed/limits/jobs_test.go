//go:build linux

package limits

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

// job tries a ping of web1 that edit has changed.
func job(edit func(r *client.JobRequest, n int)) func(*lab, int) error {
	return func(l *lab, n int) error {
		request := sim.Request(0, "web1", "test.ping")
		edit(&request, n)
		return errOf(l.api.SubmitJob(l.Context(), request))
	}
}

func compound(expression func(n int) string) func(*lab, int) error {
	return job(func(r *client.JobRequest, n int) { r.Target, r.TargetType = expression(n), "compound" })
}

// outcome waits for a job on web1, and gives the reason or the result of one that does not succeed.
func (l *lab) outcome(jid string) error {
	var last client.Target
	for target, err := range l.api.WatchJob(l.Context(), jid, time.Minute) {
		l.Must(err)
		last = target
	}
	if result, _ := value.Packed(last.PackedReturn).Unpack(); last.State != client.Succeeded {
		return fmt.Errorf("%s: %s%v", last.State, last.Reason, result)
	}
	return nil
}

// noise does not shrink when it is compressed.
func noise(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}

var ofJobs = []limit[*lab]{
	{name: "arguments", at: 16 * miB, want: "the limit is 16777216", slow: true, try: func(l *lab, n int) error {
		l.web1.Work = func(endpoint.Job) (time.Duration, endpoint.Result) { return 0, endpoint.Result{Success: true} }
		started, err := l.api.SubmitJob(l.Context(), sim.Request(0, "web1", "test.echo", noise(n-6)))
		if err != nil {
			return err
		}
		return l.outcome(started.JID)
	}},
	{name: "result", at: 16 * miB, want: "the limit is 16777216", slow: true, try: func(l *lab, n int) error {
		packed, err := value.Pack(noise(n - 5))
		l.Must(err)
		l.web1.Work = func(endpoint.Job) (time.Duration, endpoint.Result) {
			return 0, endpoint.Result{Success: true, Return: packed}
		}
		return l.outcome(l.Submit("web1", "test.ping"))
	}},
	{name: "values of arguments in JSON", at: 4_000_000, over: 11_000_000, want: "4194304", slow: true, try: job(func(r *client.JobRequest, n int) {
		r.PackedArgs, r.Args = nil, []byte("[["+strings.Repeat("{},", n)+"1]]")
	})},
	{name: "function", at: kiB, want: "1024 bytes", try: job(func(r *client.JobRequest, n int) { r.Function = "a." + text(n-2) })},
	{name: "options", at: 64 * kiB, want: "65536", try: job(func(r *client.JobRequest, n int) { r.Options = fmt.Appendf(nil, `{"ret":%q}`, text(n-10)) })},
	{name: "queue", at: 90 * day, want: "90 days", try: job(func(r *client.JobRequest, n int) { r.QueueSeconds = float64(n) })},
	{name: "reason", at: 512, want: "512 bytes", try: job(func(r *client.JobRequest, n int) { r.Override = text(n) })},
	{name: "target", at: 2 * miB, want: "the limit is 2097152", try: compound(func(n int) string { return "web1" + strings.Repeat(" ", n-4) })},
	{name: "words of a target", at: 49_999, want: "100000", try: compound(func(n int) string { return strings.Repeat("w* or ", n) + "web1" })},
	{name: "nesting of a target", at: 99, over: 101, want: "100", try: compound(func(n int) string { return nested("( ", "w*", " )", n) })},
	{name: "waiting for approval", at: 1000, want: "1000 jobs await approval", slow: true, try: upTo(func(l *lab, _ int) error {
		return errOf(l.api.SubmitJob(l.Context(), sim.Request(0, "web1", "disk.wipe", "/dev/sdb")))
	})},
	{name: "open targets", at: 100, want: "1000000 targets", slow: true, try: upTo(func(l *lab, i int) error {
		if i == 0 {
			keys := make([]client.Key, 10_000)
			for i := range keys {
				keys[i] = client.Key{ID: fmt.Sprint("n", i), State: client.KeyAccepted, Site: "far", PEM: "key"}
			}
			l.Must(errOf(l.Leader().Parts.Fleet.Import(l.Context(), keys)))
		}
		return errOf(l.api.SubmitJob(l.Context(), sim.Request(time.Second, "n*", "test.ping")))
	})},
	{name: "open arguments at a relay", at: 16, want: "256 MiB", slow: true, try: upTo(func(l *lab, _ int) error {
		l.web1.Work = func(endpoint.Job) (time.Duration, endpoint.Result) { return time.Hour, endpoint.Result{} }
		l.web1.Disconnect()
		jid := l.Queue(time.Hour, "web1", "test.echo", noise(16*miB-kiB))
		time.Sleep(2 * time.Second)
		if target := l.Job(jid).Targets["web1"]; target.State != client.Queued {
			return errors.New(target.Reason)
		}
		return nil
	})},
}

func (l *lab) rollout(request client.JobRequest) error {
	return errOf(l.api.StartRollout(l.Context(), client.RolloutRequest{JobRequest: request}))
}

// run calls a runner, and gives the result of one that fails as the error.
func (l *lab) run(fun string, args ...any) error {
	result, err := l.api.CallRunner(l.Context(), client.RunnerRequest{Call: sim.Request(0, "", fun, args...).Call})
	if returned, _ := value.Packed(result.PackedReturn).Unpack(); err == nil && result.Retcode != 0 {
		return fmt.Errorf("%.4000s", value.Repr(returned))
	}
	return err
}

func seconds(n int) client.Duration { return client.Duration(fmt.Sprint(n, "s")) }

var ofAutomation = []limit[*lab]{
	{name: "open rollouts", at: 256, want: "256 rollouts", slow: true, try: upTo(func(l *lab, _ int) error { return l.rollout(sim.Request(0, "web1", "test.sleep", 600)) })},
	{name: "arguments of a rollout", at: miB, want: "1 MiB", try: func(l *lab, n int) error {
		request := sim.Request(0, "web1", "test.echo")
		request.PackedArgs = sized(n, asArgs)
		return l.rollout(request)
	}},
	{name: "orchestrations at once", at: 128, want: "128 orchestrations", slow: true, try: func(l *lab, n int) error {
		l.Publish(map[string]string{"states/long.sls": "a: {salt.wait_for_event: [id_list: [a], timeout: 600]}", "states/short.sls": "a: test.nop"})
		for ; l.made < n-1; l.made++ {
			l.Must(errOf(l.api.CallRunner(l.Context(), client.RunnerRequest{Call: sim.Request(0, "", "state.orchestrate", "long").Call, Async: true})))
		}
		time.Sleep(time.Second)
		return l.run("state.orchestrate", "short")
	}},
	{name: "orchestrations in each other", at: 8, want: "8 deep", slow: true, try: func(l *lab, n int) error {
		files := map[string]string{fmt.Sprintf("states/n%d.sls", n): "a: test.nop"}
		for i := 1; i < n; i++ {
			files[fmt.Sprintf("states/n%d.sls", i)] = fmt.Sprintf("a: {salt.runner: [name: state.orchestrate, mods: n%d]}", i+1)
		}
		l.Publish(files)
		return l.run("state.orchestrate", "n1")
	}},
	{name: "window", at: 366 * day, want: "year", try: func(l *lab, n int) error {
		l.Must(l.apply(0, 1, 0))
		return l.save("window", "w", client.WindowSpec{Group: "g0", Cron: "0 0 1 1 *", Duration: seconds(n)})
	}},
	{name: "approval expiry", at: 30 * day, want: "30", try: func(l *lab, n int) error {
		return l.save("settings", client.SettingsName, client.SettingsSpec{ApprovalExpiry: seconds(n)})
	}},
	{name: "arguments of a site's schedule", at: 16*kiB - 4, want: "16384", try: func(l *lab, n int) error {
		return l.save("schedule", "s", client.ScheduleSpec{Function: "test.echo", Args: []string{text(n)}, Target: "*", Every: "1h", Site: "lab"})
	}},
	{name: "value of a runbook", at: 4 * kiB, want: "4096", try: func(l *lab, n int) error {
		l.Save("runbook", "r", client.RunbookSpec{Function: "test.echo", Target: "*", Args: []string{"text=$(a)"}, Fields: []client.RunbookField{{Name: "a"}}})
		return errOf(l.api.RunRunbook(l.Context(), "r", client.RunbookRequest{Values: map[string]any{"a": text(n)}}))
	}},
}
