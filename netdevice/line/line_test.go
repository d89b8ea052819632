package line

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinemesh/brine/netdevice/driver"
)

// session finds out that it has been dropped only when it is asked something.
type session struct{ dropped, dead bool }

func (s *session) Alive() bool  { return !s.dead }
func (s *session) Close() error { return nil }

func (s *session) Facts(context.Context) (driver.Facts, error) {
	if s.dead = s.dropped; s.dead {
		return driver.Facts{}, errors.New("EOF")
	}
	return driver.Facts{Hostname: "r1"}, nil
}

func newLine(open func() (driver.Session, error)) *Line {
	l := &Line{Guard: func(context.Context, *driver.Options) {}, Changed: func(error) {}}
	l.Configure(driver.Driver{Name: "d", Type: (*session)(nil), Open: func(context.Context, driver.Options) (driver.Session, error) { return open() }},
		driver.Options{Timeout: time.Minute}, nil)
	return l
}

func TestAReadIsRepeatedOnceThroughANewSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sessions []*session
		l := newLine(func() (driver.Session, error) {
			sessions = append(sessions, &session{dropped: len(sessions) > 1})
			return sessions[len(sessions)-1], nil
		})
		if _, err := As[driver.Pinger](t.Context(), l); !errors.Is(err, errors.ErrUnsupported) || len(sessions) > 0 {
			t.Fatalf("what the driver lacks gave %v, after %d sessions", err, len(sessions))
		}
		for i, fails := range []bool{false, false, true} {
			_, err := Read(t.Context(), l, func(g driver.FactsGetter) (driver.Facts, error) { return g.Facts(t.Context()) })
			if (err != nil) != fails || len(sessions) != i+1 {
				t.Fatalf("read %d gave %v, after %d sessions", i, err, len(sessions))
			}
			sessions[i].dropped = true
		}
	})
}

func TestOnlyAQuickFailureIsRepeatedForAJob(t *testing.T) {
	for takes, want := range map[time.Duration]int{0: 2, time.Minute: 1} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			l := newLine(func() (driver.Session, error) {
				attempts++
				time.Sleep(takes)
				return nil, errors.New("down")
			})
			for _, before := range []func(){func() {}, func() {}, l.Urge} {
				before()
				if _, err := l.Session(t.Context()); err == nil {
					t.Fatal("there is a session")
				}
			}
			if attempts != want {
				t.Errorf("%d attempts that take %v, want %d", attempts, takes, want)
			}
		})
	}
}
