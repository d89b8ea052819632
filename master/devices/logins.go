package devices

import (
	"context"
	"crypto/x509"
	"net/netip"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/codec"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/fleet"
)

// logins has a sealed sitewire.HostLogin for each host with no agent.
const logins consensus.Table[[]byte] = "devices.logins"

const (
	maxLogin        = 64 << 10 // bytes of a login's secrets and options
	maxLoginSeconds = 3600
)

func checkLogin(id string, l client.HostLogin) error {
	oddInName := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}
	_, notAddress := netip.ParseAddr(l.Host)
	switch {
	case l.Host == "" || len(l.Host) > maxWord || notAddress != nil && (l.Host[0] == '-' || strings.ContainsFunc(l.Host, oddInName)):
		return apierr.Invalid("%s: host %.80q is no name or address; give user and port on their own", id, l.Host)
	case l.User == "" || len(l.User) > maxWord || strings.ContainsFunc(l.User, unicode.IsControl):
		return apierr.Invalid("%s: user %.80q is no name", id, l.User)
	case l.Port < 0 || l.Port > 65535:
		return apierr.Invalid("%s: port must be from 1 to 65535", id)
	case l.Timeout < 0 || l.Timeout > maxLoginSeconds:
		return apierr.Invalid("%s: timeout must be from 1 to %d seconds", id, maxLoginSeconds)
	case l.Password == "" && l.PrivateKey == "":
		return apierr.Invalid("%s has neither a password nor a private key", id)
	case len(l.Password)+len(l.PrivateKey)+len(l.Passphrase)+len(l.Options) > maxLogin:
		return apierr.Invalid("%s: its secrets and options are over %d KiB", id, maxLogin>>10)
	}
	return nil
}

// newLogin seals a host's login. It gives nil if there is none, or if that is stored already.
func (s *Store) newLogin(spec client.DeviceRequest) ([]byte, error) {
	if spec.SSH == nil {
		return nil, nil
	}
	if err := checkLogin(spec.ID, *spec.SSH); err != nil {
		return nil, err
	}
	login, stored := sitewire.HostLogin(*spec.SSH), false
	s.Group.View(func(tx *consensus.Tx) {
		old, err := s.login(tx, spec.ID)
		stored = err == nil && old == login
	})
	plain, err := codec.Marshal(login)
	if stored || err != nil {
		return nil, err
	}
	return s.Sealer.Seal(purpose("login", spec.ID), plain), nil
}

// checkHost keeps a host from taking the id of another kind of node.
func checkHost(tx *consensus.Tx, e entry) error {
	switch r, known := rows.Get(tx, e.ID); {
	case e.Login == nil:
	case known && !r.Device.Host:
		return apierr.Invalid("%s is the id of a switch or router: give the host another", e.ID)
	case fleet.HostKeyIn(tx, e.ID) != "":
		return apierr.Invalid("%s is the id of a minion: reach it with `salt`, or give it another id in the roster", e.ID)
	}
	return nil
}

func (s *Store) login(tx *consensus.Tx, id string) (login sitewire.HostLogin, err error) {
	sealed, known := logins.Get(tx, id)
	if !known {
		return login, apierr.NotFound("%.80q has no login", id)
	}
	plain, err := s.Sealer.Unseal(purpose("login", id), sealed)
	if err == nil {
		err = codec.Unmarshal(plain, &login)
	}
	return login, err
}

func (s *Store) serveLogin(ctx context.Context, peer *x509.Certificate, query sitewire.DeviceQuery) (login sitewire.HostLogin, err error) {
	err = s.asHolder(ctx, peer, query.ID, func(tx *consensus.Tx) (err error) {
		login, err = s.login(tx, query.ID)
		return err
	})
	return login, err
}
