//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/brinemesh/brine/master"
	"github.com/brinemesh/brine/master/client"
)

const (
	// roomPerResult makes a cap that a ping's results fit under, with little to spare.
	roomPerResult = 200
	// What counts as quick.
	quickRead    = 100 * time.Millisecond
	quickRestart = 10 * time.Second
	quickCopy    = time.Minute
	reads        = 11
)

// history is a cluster and the pings that it holds, oldest first.
type history struct {
	*cluster
	jids []string
}

// measureHistory fills the masters with results, times what depends on their number, and then overfills them.
func measureHistory(ctx context.Context, s *settings, r *report) error {
	jobs, limit := max(2, s.results/s.perRelay), int64(max(s.results*roomPerResult, 4<<20))
	r.heading("%d stored results: %d jobs on %d minions", jobs*s.perRelay, jobs, s.perRelay)
	return withCluster(ctx, s, []any{"auto_accept", true, "brine_job_bytes", limit}, func(c *cluster) error {
		h := &history{cluster: c}
		if _, err := c.grow(ctx, layout{relays: 1, each: s.perRelay, kind: Minion}); err != nil {
			return err
		}
		empty := h.disk()
		laggard := c.masters[1]
		laggard.kill()
		if err := h.fill(ctx, r, jobs); err != nil {
			return err
		}
		return errors.Join(h.timeReads(ctx, r), h.timeCopies(ctx, r, laggard), h.timeRestart(ctx, r), h.overfill(ctx, r, empty, limit))
	})
}

func (h *history) fill(ctx context.Context, r *report, jobs int) error {
	before := h.disk()
	took, err := timed(func() error {
		return h.seed(ctx, func(m *master.Master) (err error) { h.jids, err = seedPings(ctx, m, jobs); return err })
	})
	if err != nil {
		return err
	}
	status, err := h.api.Status(ctx)
	results := int64(jobs * len(h.up))
	r.note("Storing them, past the relay", "%v", short(took))
	r.note("A result and its event on disk", "%d bytes; it counts as %d", (h.disk()-before)/results, status.JobBytes/results)
	return err
}

func (h *history) timeReads(ctx context.Context, r *report) error {
	var node string
	for node = range h.up {
		break
	}
	for _, read := range []struct {
		what string
		do   func() error
	}{
		{"Listing the newest jobs", func() error { return h.list(ctx, client.JobQuery{}, min(50, len(h.jids))) }},
		{"Listing the oldest job", func() error { return h.list(ctx, client.JobQuery{Before: h.jids[1]}, 1) }},
		{"Searching all jobs in vain", func() error { return h.list(ctx, client.JobQuery{State: client.Failed}, 0) }},
		{"Looking up the oldest job, with its results", func() error { return h.lookUp(ctx, h.jids[0]) }},
		{"Looking up a node's jobs", func() error {
			page, err := h.api.NodeHistory(ctx, node, "")
			return expect(err, len(page.Jobs), min(50, len(h.jids)), "jobs of "+node)
		}},
	} {
		times := make([]time.Duration, reads)
		for i := range times {
			var err error
			if times[i], err = timed(read.do); err != nil {
				return fmt.Errorf("%s: %w", read.what, err)
			}
		}
		r.within(quickRead, read.what, median(times))
	}
	return nil
}

func (h *history) list(ctx context.Context, query client.JobQuery, want int) error {
	jobs, err := h.api.Jobs(ctx, query)
	return expect(err, len(jobs), want, "jobs")
}

func (h *history) lookUp(ctx context.Context, jid string) error {
	job, err := h.api.Job(ctx, jid)
	right := 0
	for id := range h.up {
		if string(job.Targets[id].Return) == ping().answer(id) {
			right++
		}
	}
	return expect(err, right, len(h.up), "right answers to job "+jid)
}

func expect(err error, got, want int, what string) error {
	if err == nil && got != want {
		return fmt.Errorf("there are %d %s, and not %d", got, what, want)
	}
	return err
}

// timeCopies times a master that has missed every result until it has them, and a backup.
func (h *history) timeCopies(ctx context.Context, r *report, laggard *server) error {
	ahead, err := h.running()[0].metrics(ctx)
	if err != nil {
		return err
	}
	took, err := timed(func() error {
		if err := laggard.start(); err != nil {
			return err
		}
		return retry(ctx, func() error {
			const applied = "brine_raft_applied_index"
			now, err := laggard.metrics(ctx)
			return expect(err, int(min(now[applied], ahead[applied])), int(ahead[applied]), "entries applied")
		})
	})
	if err != nil {
		return err
	}
	source := "the log"
	if strings.Contains(laggard.log(), "caught up from a snapshot") {
		source = "a snapshot"
	}
	r.within(quickCopy, "A master catching up from "+source, took)
	if took, err = timed(func() error { return h.backUp(ctx) }); err == nil {
		r.within(quickCopy, "A backup", took)
	}
	return err
}

func (h *history) backUp(ctx context.Context) error {
	archive, err := h.api.Backup(ctx)
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = io.Copy(io.Discard, archive)
	return err
}

// timeRestart kills all masters, and times them until they show the newest job again.
func (h *history) timeRestart(ctx context.Context, r *report) error {
	for _, m := range h.masters {
		m.kill()
	}
	took, err := timed(func() (err error) {
		for _, m := range h.masters {
			if err := m.start(); err != nil {
				return err
			}
		}
		return retry(ctx, func() error { return h.lookUp(ctx, h.jids[len(h.jids)-1]) })
	})
	if err != nil {
		return err
	}
	r.within(quickRestart, "Restarting all masters after kill -9", took)
	r.note("A master's memory then", "%s", size(h.masters.memory()/masterCount))
	return h.awaitWhole(ctx)
}

// overfill stores large results until they have pushed out every ping, and judges the disk that it took.
func (h *history) overfill(ctx context.Context, r *report, empty, limit int64) error {
	var peak int64
	for {
		if _, err := h.run(ctx, noisy()); err != nil {
			return err
		}
		peak = max(peak, h.disk()-empty)
		if _, err := h.api.JobResults(ctx, h.jids[len(h.jids)-1], ""); client.HasCode(err, client.CodeNotFound) {
			break
		} else if err != nil {
			return err
		}
	}
	allowed := limit + limit/8 // the events have an eighth besides
	r.judge(peak <= allowed, "Disk, once large results have replaced them", "%s; at most %s", size(peak), size(allowed))
	r.note("Raft's log, besides", "%s", size(h.largest(isLog)))
	return nil
}

func isLog(name string) bool { return name == "log.db" }

// disk is the most that any master takes, apart from raft's log.
func (h *history) disk() int64 { return h.largest(func(name string) bool { return !isLog(name) }) }

// largest gives the most that the chosen files of any master take on disk.
func (h *history) largest(chosen func(name string) bool) (most int64) {
	for _, m := range h.masters {
		var total int64
		_ = filepath.WalkDir(m.dir, func(path string, _ fs.DirEntry, _ error) error { // files come and go meanwhile
			if stat := new(syscall.Stat_t); chosen(filepath.Base(path)) && syscall.Lstat(path, stat) == nil {
				total += stat.Blocks * 512
			}
			return nil
		})
		most = max(most, total)
	}
	return most
}
