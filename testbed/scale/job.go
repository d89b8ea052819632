//go:build linux

package main

import (
	"context"
	"crypto/sha3"
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"

	"github.com/brinemesh/brine/master/client"
)

// task is a job for all nodes, and the answer that each must give, as JSON.
type task struct {
	client.JobRequest
	answer func(id string) string
}

func taskOf(function, args string, answer func(id string) string) task {
	return task{client.JobRequest{Selector: client.Selector{Target: "*"}, Call: client.Call{Function: function, Args: []byte("[" + args + "]")}}, answer}
}

func ping() task { return taskOf("test.ping", "", func(string) string { return "true" }) }

func echo(word string) task {
	return taskOf("test.echo", strconv.Quote(word), func(string) string { return strconv.Quote(word) })
}

// noisy has each minion give an answer that has nothing in common with the others.
func noisy() task {
	return taskOf(noiseFunction, "", func(id string) string { return strconv.Quote(noiseOf(id)) })
}

const noiseFunction = "simulated.noise"

// noiseOf compresses to just over a page, which wastes more of the masters' disk than most sizes.
func noiseOf(id string) string { return hex.EncodeToString(sha3.SumSHAKE128([]byte(id), 4<<10)) }

// run submits a job and checks its answers.
func (c *cluster) run(ctx context.Context, t task) (jid string, err error) {
	job, err := c.api.SubmitJob(ctx, t.JobRequest)
	if err != nil {
		return "", err
	}
	return job.JID, c.collect(ctx, job.JID, t, func(int) {})
}

// collect follows a job to its end as salt does, and tells of each answer how many there have been.
func (c *cluster) collect(ctx context.Context, jid string, t task, heard func(answers int)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := checkAnswers(c.api.WatchJob(ctx, jid, 0), c.up, t.answer, heard); err != nil {
		return fmt.Errorf("job %s: %w", jid, err)
	}
	return nil
}

// checkAnswers fails unless each node that is up answers rightly and once, and no other does.
func checkAnswers(targets iter.Seq2[client.Target, error], up map[string]Node, answer func(id string) string, heard func(answers int)) error {
	answered := make(map[string]bool, len(up))
	for t, err := range targets {
		switch _, isUp := up[t.ID]; {
		case err != nil:
			return err
		case t.State.Open() || !isUp && t.State == client.Unreachable:
			continue
		case !isUp || answered[t.ID]:
			return fmt.Errorf("%s is away or has answered, and yet is %s", t.ID, t.State)
		case t.State != client.Succeeded || string(t.Return) != answer(t.ID):
			return fmt.Errorf("%s is %s, with the answer %.80q and the reason %q", t.ID, t.State, t.Return, t.Reason)
		}
		answered[t.ID] = true
		heard(len(answered))
	}
	if len(answered) < len(up) {
		return fmt.Errorf("%d of %d nodes answered", len(answered), len(up))
	}
	return nil
}
