package keylock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneHolderPerKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks Set
		unlock, _ := locks.Lock(t.Context(), "a")
		if _, err := locks.Lock(t.Context(), "b"); err != nil {
			t.Fatal(err)
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := locks.Lock(impatient, "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("locking a held key gave %v", err)
		}
		time.AfterFunc(time.Minute, unlock)
		if _, err := locks.Lock(t.Context(), "a"); err != nil {
			t.Fatal(err)
		}
	})
}
