package wake_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/internal/wake"
)

func TestUntilSeesEveryChangeAndItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var signal wake.Signal
		var n atomic.Int32
		go func() {
			for range 3 {
				time.Sleep(time.Second)
				n.Add(1)
				signal.Fire()
			}
		}()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := signal.Until(ctx, func() bool { return n.Load() == 3 }); err != nil {
			t.Fatal(err)
		}
		if signal.Until(ctx, func() bool { return n.Load() == 4 }) == nil {
			t.Fatal("waiting for what never happens succeeded")
		}
	})
}

func TestTopicsMergeRepeatsAndStop(t *testing.T) {
	var topics wake.Topics
	changes, stop := topics.Subscribe("lab")
	topics.Publish("lab", "web2", "web1")
	topics.Publish("lab", "web2")
	topics.Publish("other", "db1")
	<-changes.C
	if got := changes.Take(); !slices.Equal(got, []string{"web1", "web2"}) {
		t.Fatalf("took %v", got)
	}
	stop()
	topics.Publish("lab", "web3")
	if got := changes.Take(); len(got) > 0 {
		t.Fatalf("took %v after stop", got)
	}
}
