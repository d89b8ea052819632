package devices

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/internal/suggest"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
)

// maxKeyText bounds a host key, in bytes.
const maxKeyText = 4096

type addition struct {
	Devices []entry       `cbor:"1,keyasint"`
	User    string        `cbor:"2,keyasint"`
	Time    sitewire.Time `cbor:"3,keyasint"`
}

type entry struct {
	ID      string `cbor:"1,keyasint"`
	Site    string `cbor:"2,keyasint"`
	Holder  string `cbor:"3,keyasint,omitempty"` // for a device that is new to the site
	HostKey string `cbor:"4,keyasint,omitempty"`
	Forget  bool   `cbor:"5,keyasint,omitempty"`
	Login   []byte `cbor:"6,keyasint,omitempty"` // sealed; only for a host whose login is new
}

type removal struct {
	IDs  []string      `cbor:"1,keyasint"`
	User string        `cbor:"2,keyasint"`
	Time sitewire.Time `cbor:"3,keyasint"`
}

func checkCount(n int) error {
	if n == 0 || n > client.MaxDevicesAtOnce {
		return apierr.Invalid("%d ids are given: give from 1 to %d at a time", n, client.MaxDevicesAtOnce)
	}
	return nil
}

// Add adds devices, or moves or rekeys known ones. After an error it has changed nothing.
func (s *Store) Add(ctx context.Context, user string, specs []client.DeviceRequest) ([]client.DeviceChange, error) {
	if err := checkCount(len(specs)); err != nil {
		return nil, err
	}
	sites := slices.Sorted(maps.Keys(s.Fleet.Sites()))
	if len(sites) == 0 && s.Home != "" {
		sites = []string{s.Home}
	}
	places, named := s.Fleet.Devices(), map[string]bool{}
	in, relays := addition{User: user, Time: sitewire.At(time.Now())}, s.loads(places)
	for _, spec := range specs {
		if err := endpoint.CheckID(spec.ID); err != nil {
			return nil, apierr.Invalid("%v", err)
		}
		if named[spec.ID] {
			return nil, apierr.Invalid("%s is named twice", spec.ID)
		}
		named[spec.ID] = true
		e := entry{ID: spec.ID, Forget: spec.ForgetKeys}
		var err error
		if e.Site, err = chooseSite(spec.ID, cmp.Or(spec.Site, places[spec.ID].Site), sites); err != nil {
			return nil, err
		}
		if e.HostKey, err = readHostKey(spec.ID, spec.HostKey); err != nil {
			return nil, err
		}
		if e.Login, err = s.newLogin(spec); err != nil {
			return nil, err
		}
		if e.Site != places[spec.ID].Site {
			e.Holder = relays.take(e.Site)
		}
		in.Devices = append(in.Devices, e)
	}
	return s.add.Submit(ctx, in)
}

func chooseSite(id, site string, sites []string) (string, error) {
	switch {
	case len(sites) == 0:
		return "", apierr.Invalid("no relay has joined yet, and one must log in to %s: see `brine relay --help`", id)
	case site == "" && len(sites) == 1:
		return sites[0], nil
	case site == "":
		return "", apierr.Invalid("say which site %s is in: one of %.300s", id, strings.Join(sites, ", "))
	case !slices.Contains(sites, site):
		return "", apierr.Invalid("no relay has joined a site %.80q, which %s is to be in%s", site, id, suggest.Or(site, sites, "`brine site list` shows them"))
	}
	return site, nil
}

// readHostKey takes a fingerprint, or a key as a .pub file or ssh-keyscan has it.
func readHostKey(id, text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return "", nil
	}
	if sum, ok := strings.CutPrefix(strings.TrimRight(text, "="), "SHA256:"); ok {
		if raw, err := base64.RawStdEncoding.Strict().DecodeString(sum); err == nil && len(raw) == 32 && len(sum) == 43 {
			return "SHA256:" + sum, nil
		}
	} else if key, _, _, rest, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil && len(rest) == 0 && len(text) <= maxKeyText {
		return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
	}
	return "", apierr.Invalid("the host key of %s cannot be read: give one public key, as in `ssh-ed25519 AAAA…`, or its fingerprint, as in `SHA256:…`", id)
}

func (s *Store) applyAddition(tx *consensus.Tx, in addition) ([]client.DeviceChange, error) {
	for _, e := range in.Devices {
		if err := checkHost(tx, e); err != nil {
			return nil, err
		}
		if state := fleet.HostKeyIn(tx, e.ID); state != "" {
			return nil, apierr.Invalid("%s is the id of a minion whose key is %s: if that is its salt-proxy, stop it and run `salt-key -d %[1]s`", e.ID, state)
		}
	}
	var changes []client.DeviceChange
	var news []events.Event
	for _, e := range in.Devices {
		action := s.put(tx, e)
		changes = append(changes, client.DeviceChange{ID: e.ID, Site: e.Site, Action: action})
		if action != "unchanged" {
			audit.Append(tx, audit.Actor{Time: in.Time, User: in.User}.Did("device.save", e.ID, "site", e.Site, "host_key", e.HostKey))
			news = append(news, events.New(tag(e.ID, action), in.Time, "id", e.ID, "site", e.Site, "user", in.User,
				"host_key", e.HostKey, "forget_keys", e.Forget))
		}
	}
	s.Events.Append(tx, news...)
	return changes, nil
}

func tag(id, what string) string { return "brine/device/" + id + "/" + what }

// put stores one entry, and says what that came to.
func (s *Store) put(tx *consensus.Tx, e entry) (action string) {
	r, known := rows.Get(tx, e.ID)
	pins := &r.Device.Pins
	moved := fleet.SiteIn(tx, e.ID) != e.Site
	rekeyed := e.Forget || e.HostKey != "" && e.HostKey != pins.Keys[""]
	if !moved && !rekeyed && e.Login == nil {
		return "unchanged"
	}
	if rekeyed {
		if pins.Round++; e.Forget || pins.Keys == nil {
			pins.Keys = map[string]string{}
		}
		if e.HostKey != "" {
			pins.Keys[""] = e.HostKey
		}
	}
	if e.Login != nil {
		r.Device.Host = true
		logins.Put(tx, e.ID, e.Login)
	}
	if moved {
		r.beginTerm(tx)
	} else {
		e.Holder = fleet.HolderIn(tx, e.ID)
	}
	r.Format = rowFormat
	rows.Put(tx, e.ID, r)
	s.Fleet.PutDevice(tx, e.ID, e.Site, e.Holder)
	if known {
		return "changed"
	}
	return "added"
}

func (r *row) beginTerm(tx *consensus.Tx) { r.Device.Term, r.Saved = tx.Index(), 0 }

// Remove forgets devices and all that is kept of them. After an error it has changed nothing.
func (s *Store) Remove(ctx context.Context, user string, ids []string) ([]client.DeviceChange, error) {
	if err := checkCount(len(ids)); err != nil {
		return nil, err
	}
	places := s.Fleet.Devices()
	for _, id := range ids {
		if _, ok := places[id]; !ok {
			return nil, s.known(id)
		}
	}
	return s.remove.Submit(ctx, removal{ids, user, sitewire.At(time.Now())})
}

func (s *Store) applyRemoval(tx *consensus.Tx, in removal) (changes []client.DeviceChange, _ error) {
	var news []events.Event
	for _, id := range in.IDs {
		if _, known := rows.Get(tx, id); !known {
			continue
		}
		site := fleet.SiteIn(tx, id)
		rows.Delete(tx, id)
		memories.Delete(tx, id)
		logins.Delete(tx, id)
		for key := range versions.Scan(tx, id+"/", "") {
			dropVersion(tx, key)
		}
		s.Fleet.DropDevice(tx, id)
		changes = append(changes, client.DeviceChange{ID: id, Site: site, Action: "removed"})
		audit.Append(tx, audit.Actor{Time: in.Time, User: in.User}.Did("device.remove", id, "site", site))
		news = append(news, events.New(tag(id, "removed"), in.Time, "id", id, "site", site, "user", in.User))
	}
	s.Events.Append(tx, news...)
	return changes, nil
}
