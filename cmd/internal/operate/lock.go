package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/brinemesh/brine/cmd/internal/optparse"
	"github.com/brinemesh/brine/cmd/internal/remote"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
)

// A new lock is looked at this often, for this long, until its sites have confirmed it.
const (
	confirmEvery = 100 * time.Millisecond
	confirmFor   = 3 * time.Second
)

type lockOptions struct {
	spec    client.LockSpec
	name    string
	seconds float64
}

// Lock makes `brine lock`.
func Lock() *cobra.Command {
	var o lockOptions
	c := onMaster(&cobra.Command{
		Use:     "lock [TARGET]",
		Short:   "Keep all changes off some nodes, or list the locks",
		Example: "  brine lock 'db*' --reason 'restoring a backup' --ttl 2h\n  brine lock --group web --reason 'sale weekend'\n  brine lock",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		if len(args) == 0 && o == (lockOptions{}) {
			locks, err := s.master.Locks(ctx)
			if err != nil {
				return err
			}
			return s.show(locks, func(p *page) { listLocks(p, locks...) })
		}
		if err := o.complete(args); err != nil {
			return err
		}
		return s.lock(ctx, o)
	})
	c.Flags().StringVar(&o.spec.Group, "group", "", "Lock the group of this `NAME`, in place of a target.")
	targetTypeFlag(c, &o.spec.TargetType)
	c.Flags().StringVar(&o.spec.Reason, "reason", "", "The `TEXT` that those who are refused are told. Required.")
	secondsFlag(c, &o.seconds, "ttl", "End the lock after this `DURATION` (default: never).")
	c.Flags().StringVar(&o.name, "name", "", "Call the lock `NAME`, and replace any of that name.")
	return c
}

func (o *lockOptions) complete(args []string) error {
	if o.spec.Target = strings.Join(args, ""); (o.spec.Target == "") == (o.spec.Group == "") {
		return optparse.Usagef("give either a target or --group")
	}
	if strings.TrimSpace(o.spec.Reason) == "" {
		return optparse.Usagef("a lock needs a --reason")
	}
	if o.seconds > 0 {
		length := time.Duration(math.Ceil(o.seconds)) * time.Second // the end is kept in whole seconds
		o.spec.Expires = time.Now().Add(length).UTC().Format(time.RFC3339)
	}
	return nil
}

// freeName makes a lock's name from its target, such that it replaces none which is in force.
func freeName(target string, locks []client.Lock) string {
	words := strings.FieldsFunc(target, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	stem := cmp.Or(fmt.Sprintf("%.30s", strings.Join(words, "-")), "all")
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprint(stem, "-", n) {
		if !slices.ContainsFunc(locks, func(l client.Lock) bool { return l.Name == name && l.State != client.LockExpired }) {
			return name
		}
	}
}

func (s *session) lock(ctx context.Context, o lockOptions) error {
	if _, err := remote.Match(ctx, s.master.Client, o.spec.Selector()); err != nil {
		return err
	}
	locks, err := s.master.Locks(ctx)
	if err != nil {
		return err
	}
	name := cmp.Or(o.name, freeName(o.spec.Selector().Target, locks))
	if _, err := s.master.Save(ctx, client.Ref{Kind: client.KindLock, Name: name}, o.spec); err != nil {
		return err
	}
	lock, err := s.confirmed(ctx, name)
	if err != nil {
		return fmt.Errorf("the lock '%s' was made, but cannot be read: %w", name, err)
	}
	return s.show(lock, func(p *page) {
		listLocks(p, lock)
		if lock.State == client.LockPending {
			p.row("No new change is taken. Jobs that are queued at those sites may run until they confirm.")
		}
		p.row("To lift it: brine unlock " + name)
	})
}

// confirmed gives a lock once no site is pending, or as it is after a short wait.
func (s *session) confirmed(ctx context.Context, name string) (client.Lock, error) {
	for until := time.Now().Add(confirmFor); ; {
		locks, err := s.master.Locks(ctx)
		i := slices.IndexFunc(locks, func(l client.Lock) bool { return l.Name == name })
		if i < 0 {
			return client.Lock{}, cmp.Or(err, errors.New("it has been lifted"))
		}
		if locks[i].State != client.LockPending || time.Now().After(until) || !wake.Sleep(ctx, confirmEvery) {
			return locks[i], nil
		}
	}
}

func listLocks(p *page, locks ...client.Lock) {
	p.row("LOCK", "TARGET", "NODES", "OWNER", "EXPIRES", "STATE", "REASON")
	for _, l := range locks {
		state, target := l.State, l.Target
		if len(l.Pending) > 0 {
			state += " at " + strings.Join(l.Pending, ", ")
		}
		if l.Group != "" {
			target = "group " + l.Group
		}
		p.row(l.Name, clip(target, 30), l.Size, l.Owner, cmp.Or(l.Expires, "never"), state, l.Reason)
	}
}

// Unlock makes `brine unlock`.
func Unlock() *cobra.Command {
	return onMaster(&cobra.Command{
		Use:     "unlock NAME",
		Short:   "Lift a lock: your own or, as an admin, any",
		Example: "  brine unlock db",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, s *session, args []string) error {
		changes, err := s.master.Delete(ctx, client.Ref{Kind: client.KindLock, Name: args[0]})
		if client.HasCode(err, client.CodeNotFound) {
			return fmt.Errorf("there is no lock '%s': `brine lock` lists them by name", args[0])
		} else if err != nil {
			return err
		}
		return s.show(changes, func(p *page) { p.row(fmt.Sprintf("The lock '%s' is lifted.", args[0])) })
	})
}
