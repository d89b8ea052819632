package sim_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/endpoint"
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

func TestLikeResultsShareTheirRoomAndReadBackWhole(t *testing.T) {
	lab(t, 3, func(w *sim.World, relay *sim.Relay, web1 *sim.Node) {
		var shared []string
		for range 1000 {
			shared = append(shared, rand.Text()+" is in the correct state")
		}
		resultOf := func(id string) value.Packed {
			packed, _ := value.Pack(value.MapOf("node", id, "text", shared))
			return packed
		}
		nodes := []*sim.Node{web1, w.AddNode("web2", relay), w.AddNode("web3", relay)}
		for i, n := range nodes {
			n.Work = func(job endpoint.Job) (time.Duration, endpoint.Result) {
				return time.Duration(i+1) * time.Second, endpoint.Result{JID: job.JID, Success: true, Return: resultOf(n.ID)}
			}
		}
		jid := w.Submit("web*", "test.ping")
		w.Await(jid, "web3", client.Succeeded)
		if status, err := w.Leader().Client.Status(w.Context()); err != nil || status.JobBytes < 16<<10 || status.JobBytes > 32<<10 {
			w.Errorf("three results that share 16 KiB of noise take %d bytes: %v", status.JobBytes, err)
		}
		w.Must(w.Leader().Kill())
		for _, n := range nodes {
			if got := w.Await(jid, n.ID, client.Succeeded).PackedReturn; !bytes.Equal(got, resultOf(n.ID)) {
				w.Errorf("%s returned %.100q", n.ID, got)
			}
		}
	})
}
