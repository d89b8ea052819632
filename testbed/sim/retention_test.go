package sim_test

import (
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/testbed/sim"
)

func configure(w *sim.World, key string, v any) {
	m, roots := w.Masters[0], value.MapOf("base", []string{w.TempDir()})
	var err error
	m.Salt, err = saltconf.ReadMaster("", saltconf.Setting{Key: key, Value: v}, saltconf.Setting{Key: "file_roots", Value: roots}, saltconf.Setting{Key: "pillar_roots", Value: roots})
	w.Must(errors.Join(err, m.Kill(), m.Start()))
	w.AwaitPresence("web1", true)
}

func kept(w *sim.World, jid string) bool {
	_, err := w.Leader().Client.Job(w.Context(), jid)
	return !client.HasCode(err, client.CodeNotFound)
}

func TestOldJobsGoAndOpenOnesStay(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		configure(w, "keep_jobs_seconds", 100)
		open, ended := w.Submit("web1", "test.sleep", int64(1000)), w.Submit("web1", "test.ping")
		if time.Sleep(95 * time.Second); !kept(w, ended) {
			w.Fatal("a job went early")
		}
		w.Eventually("the job has gone", func() bool { return !kept(w, ended) })
		w.Await(open, "web1", client.Running)
	})
}

func TestHistoryStaysUnderItsLimitAndFreesItsBlobs(t *testing.T) {
	lab(t, 1, func(w *sim.World, _ *sim.Relay, _ *sim.Node) {
		configure(w, "brine_job_bytes", "1MiB")
		var jids []string
		for range 10 {
			noise := make([]byte, 100<<10)
			rand.Read(noise)
			jids = append(jids, w.Submit("web1", "test.echo", noise))
			w.Await(jids[len(jids)-1], "web1", client.Succeeded)
		}
		time.Sleep(5 * time.Second)
		status, err := w.Leader().Client.Status(w.Context())
		if err != nil || status.JobBytes > 1<<20 || status.JobBytes < 800<<10 || len(status.Warnings) == 0 {
			w.Errorf("the status is %+v, %v", status, err)
		}
		if kept(w, jids[4]) || !kept(w, jids[5]) {
			w.Error("not just the five oldest jobs went")
		}
		large := 0
		for _, hash := range w.Leader().Parts.Cluster.Blobs.Kept() {
			if data, _ := w.Leader().Parts.Cluster.Blobs.Get(w.Context(), hash); len(data) > 100<<10 {
				large++
			}
		}
		if large != 10 {
			w.Errorf("%d blobs are kept for the arguments and results of five jobs", large)
		}
	})
}
