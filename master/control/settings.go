package control

import (
	"context"
	"fmt"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/wake"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

const (
	defaultApprovalExpiry = 24 * time.Hour
	maxApprovalExpiry     = 30 * 24 * time.Hour
)

// NoSecondPerson is the notice for a cluster in which red jobs run at once.
const NoSecondPerson = "no second person is required for red jobs; to require one, " +
	"`brine apply` {kind: settings, name: cluster, spec: {second_person: true}}"

// beganFromSalt has one row, which the first leader writes. Each master must give the same default.
const beganFromSalt consensus.Table[bool] = "control.began"

// Settings are the cluster's, with their defaults.
type Settings struct {
	SecondPerson   bool
	ApprovalExpiry time.Duration
}

func (s *Store) defineSettings() {
	s.settings = resource.Define(s.config.Resources, resource.Def[client.SettingsSpec]{
		Name: client.KindSettings, About: "The cluster's rules for jobs. There is one, named cluster.", Write: access.Admin,
		Check: checkSettings, Saved: announce[client.SettingsSpec](s),
	})
	s.begin = consensus.Define(s.config.Group, "control.begin", func(tx *consensus.Tx, fromSalt bool) (struct{}, error) {
		if _, known := beganFromSalt.Get(tx, ""); !known {
			beganFromSalt.Put(tx, "", fromSalt)
		}
		return struct{}{}, nil
	})
	s.config.Group.WhileLeader(s.fixDefault)
}

func checkSettings(_ context.Context, name string, spec client.SettingsSpec) error {
	if name != client.SettingsName {
		return fmt.Errorf("the settings must be named '%s'", client.SettingsName)
	}
	if wait := resource.Length(spec.ApprovalExpiry); spec.ApprovalExpiry != "" && (wait < time.Second || wait > maxApprovalExpiry) {
		return fmt.Errorf("approval_expiry %s is not between a second and 30 days", spec.ApprovalExpiry)
	}
	return nil
}

func (s *Store) fixDefault(ctx context.Context) {
	known := false
	for s.config.Group.View(func(tx *consensus.Tx) { _, known = beganFromSalt.Get(tx, "") }); !known; {
		_, err := s.begin.Submit(ctx, s.config.FromSalt())
		if known = err == nil; !known && !wake.Sleep(ctx, time.Second) {
			return
		}
	}
	if !s.Settings().SecondPerson {
		s.config.Log.Warn(NoSecondPerson)
	}
}

// Settings gives the cluster's settings.
func (s *Store) Settings() (settings Settings) {
	s.config.Group.View(func(tx *consensus.Tx) { settings = s.settingsIn(tx) })
	return settings
}

func (s *Store) settingsIn(tx *consensus.Tx) Settings {
	fromSalt, known := beganFromSalt.Get(tx, "")
	if !known {
		fromSalt = s.config.FromSalt()
	}
	settings := Settings{SecondPerson: !fromSalt, ApprovalExpiry: defaultApprovalExpiry}
	given, _ := s.settings.Get(tx, client.SettingsName)
	if given.Spec.SecondPerson != nil {
		settings.SecondPerson = *given.Spec.SecondPerson
	}
	if given.Spec.ApprovalExpiry != "" {
		settings.ApprovalExpiry = resource.Length(given.Spec.ApprovalExpiry)
	}
	return settings
}
