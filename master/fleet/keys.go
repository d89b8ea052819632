package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/saltcrypt"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/events"
)

const (
	nodes    consensus.Table[node] = "nodes"
	pending  consensus.Table[int]  = "nodes.pending"  // how many keys wait, by site
	rejected consensus.Table[int]  = "nodes.rejected" // likewise

	// keysAtOnce bounds one raft entry.
	keysAtOnce = 2000
)

// node is all that is known under one id.
type node struct {
	Key    key               `cbor:"1,keyasint,omitzero"`
	State  endpoint.KeyState `cbor:"2,keyasint,omitempty"` // empty if there is only a denied key
	Denied key               `cbor:"3,keyasint,omitzero"`
	Grains digest            `cbor:"4,keyasint,omitzero"`
	Holder string            `cbor:"5,keyasint,omitempty"` // the relay that holds a device
}

// key is a public key, in the text that its node showed, and where it was shown.
type key struct {
	PEM  string `cbor:"1,keyasint"`
	Site string `cbor:"2,keyasint"`
}

func (n node) accepted() key {
	if n.State == endpoint.Accepted {
		return n.Key
	}
	return key{}
}

// SiteIn is [Fleet.SiteOf] for a command.
func SiteIn(tx *consensus.Tx, id string) string {
	n, _ := nodes.Get(tx, id)
	return n.accepted().Site
}

// put replaces a row, and does all that follows from the change.
func (f *Fleet) put(tx *consensus.Tx, id string, old, next node) {
	was, is := old.accepted(), next.accepted()
	if was.PEM != "" && was.PEM != is.PEM {
		next.Grains = digest{}
		grains.Delete(tx, id)
		welcomed.Delete(tx, id)
		for _, fn := range f.onRemove {
			fn(tx, id)
		}
	}
	countKey(tx, old, -1)
	countKey(tx, next, +1)
	if next == (node{}) {
		nodes.Delete(tx, id)
	} else {
		nodes.Put(tx, id, next)
	}
	tx.After(func() {
		if f.remember(id, next); old.Grains == next.Grains || was != is {
			f.KeysChanged.Fire()
		}
		if was != is {
			f.Rekeyed.Publish(was.Site, id)
			f.Rekeyed.Publish(is.Site, id)
			f.Presence.Changed.Fire()
		}
	})
}

func countKey(tx *consensus.Tx, n node, step int) {
	counts := pending
	if n.State == endpoint.Rejected {
		counts = rejected
	} else if n.State != endpoint.Pending {
		return
	}
	count, _ := counts.Get(tx, n.Key.Site)
	counts.Put(tx, n.Key.Site, max(count+step, 0))
}

// PendingKeys counts the keys that wait for a decision.
func (f *Fleet) PendingKeys() (total int) {
	f.group.View(func(tx *consensus.Tx) {
		for _, count := range pending.Scan(tx, "", "") {
			total += count
		}
	})
	return total
}

// Keys lists every key. Devices have none.
func (f *Fleet) Keys(context.Context) (client.Keys, error) {
	all := client.Keys{Nodes: []client.Key{}, Sites: map[string]string{}}
	f.group.View(func(tx *consensus.Tx) {
		for id, n := range nodes.Scan(tx, "", "") {
			if n.State != "" && !n.isDevice() {
				all.Nodes = append(all.Nodes, client.Key{ID: id, State: client.KeyState(n.State), Site: n.Key.Site, PEM: n.Key.PEM})
			}
			if n.Denied.PEM != "" {
				all.Nodes = append(all.Nodes, client.Key{ID: id, State: client.KeyDenied, Site: n.Denied.Site, PEM: n.Denied.PEM})
			}
		}
		for name, s := range sites.Scan(tx, "", "") {
			all.Sites[name] = s.PublicKey
		}
	})
	return all, nil
}

// KeyState says where the key of an id stands, and gives "" if it has none.
func (f *Fleet) KeyState(id string) (state endpoint.KeyState) {
	f.group.View(func(tx *consensus.Tx) {
		n, _ := nodes.Get(tx, id)
		state = n.State
	})
	return state
}

// SiteKeys gives the keys of ids that are accepted in a site, and "" for those
// that are not. With no ids it gives all of the site's.
func (f *Fleet) SiteKeys(site string, ids ...string) map[string]string {
	if len(ids) == 0 {
		ids = f.SiteIDs(site)
	}
	keys := make(map[string]string, len(ids))
	f.group.View(func(tx *consensus.Tx) {
		for _, id := range ids {
			keys[id] = ""
			if n, _ := nodes.Get(tx, id); n.accepted().Site == site {
				keys[id] = n.Key.PEM
			}
		}
	})
	return keys
}

type keyChange struct {
	Action string        `cbor:"1,keyasint,omitempty"`
	Keys   []listedKey   `cbor:"2,keyasint"`
	User   string        `cbor:"3,keyasint,omitempty"`
	Time   sitewire.Time `cbor:"4,keyasint"`
}

type listedKey struct {
	ID    string            `cbor:"1,keyasint"`
	State endpoint.KeyState `cbor:"2,keyasint"`
	Key   key               `cbor:"3,keyasint"`
}

func listed(keys []client.Key) []listedKey {
	list := make([]listedKey, len(keys))
	for i, k := range keys {
		list[i] = listedKey{k.ID, endpoint.KeyState(k.State), key{k.PEM, k.Site}}
	}
	return list
}

// ChangeKeys accepts, rejects or deletes keys, and gives those that it changed.
func (f *Fleet) ChangeKeys(ctx context.Context, user string, change client.KeysRequest) ([]client.Key, error) {
	if !slices.Contains([]string{"accept", "reject", "delete"}, change.Action) {
		return nil, apierr.Invalid("%.40q is not an action on keys: use accept, reject or delete", change.Action)
	}
	changed := []client.Key{}
	for keys := range slices.Chunk(listed(change.Keys), keysAtOnce) {
		done, err := f.changeKeys.Submit(ctx, keyChange{change.Action, keys, user, sitewire.At(time.Now())})
		if err != nil {
			return nil, err
		}
		changed = append(changed, done...)
	}
	return changed, nil
}

func (f *Fleet) applyKeyChange(tx *consensus.Tx, in keyChange) (changed []client.Key, _ error) {
	var news []events.Event
	for _, k := range in.Keys {
		old, _ := nodes.Get(tx, k.ID)
		if next := old.after(in.Action, k); next != old {
			f.put(tx, k.ID, old, next)
			changed = append(changed, client.Key{ID: k.ID, State: client.KeyState(k.State), Site: k.Key.Site, PEM: k.Key.PEM})
			audit.Append(tx, audit.Actor{Time: in.Time, User: in.User}.Did("key."+in.Action, k.ID, "site", k.Key.Site))
			news = append(news, events.New("salt/key", in.Time, "result", true, "act", in.Action, "id", k.ID, "pub", k.Key.PEM, "site", k.Key.Site, "user", in.User))
		}
	}
	f.events.Append(tx, news...)
	return changed, nil
}

// after is the row once an action has been taken on k, if k is still as listed.
func (n node) after(action string, k listedKey) node {
	switch {
	case n.isDevice() && (k.State != endpoint.Denied || action == "accept"):
		return n // only `brine device remove` frees a device's id
	case k.State == endpoint.Denied && n.Denied == k.Key && k.Key.PEM != "":
		n.Denied = key{}
		if action == "accept" || action == "reject" && n.State == "" {
			n.Key = k.Key
		} else {
			return n // rejecting it must not shut out the key that holds the id
		}
	case k.State != n.State || k.Key != n.Key || n.State == "":
		return n
	}
	switch action {
	case "accept":
		n.State = endpoint.Accepted
	case "reject":
		n.State = endpoint.Rejected
	default:
		n.Key, n.State = key{}, ""
	}
	return n
}

// Import adds the keys whose ids are not known yet, as a salt-master left them.
func (f *Fleet) Import(ctx context.Context, keys []client.Key) (added int, err error) {
	for chunk := range slices.Chunk(listed(keys), keysAtOnce) {
		n, err := f.importKeys.Submit(ctx, keyChange{Keys: chunk})
		if added += n; err != nil {
			return added, err
		}
	}
	return added, nil
}

func (f *Fleet) applyImport(tx *consensus.Tx, in keyChange) (added int, _ error) {
	for _, k := range in.Keys {
		old, _ := nodes.Get(tx, k.ID)
		next := old
		switch {
		case k.State == endpoint.Denied && old.Denied.PEM == "":
			next.Denied = k.Key
		case k.State != endpoint.Denied && old.State == "":
			next.Key, next.State = k.Key, k.State
		default:
			continue
		}
		f.put(tx, k.ID, old, next)
		added++
	}
	return added, nil
}

type move struct {
	ID   string        `cbor:"1,keyasint"`
	Site string        `cbor:"2,keyasint"`
	User string        `cbor:"3,keyasint"`
	Time sitewire.Time `cbor:"4,keyasint"`
}

// Move binds an accepted node to another site.
func (f *Fleet) Move(ctx context.Context, user, id, site string) error {
	_, err := f.move.Submit(ctx, move{id, site, user, sitewire.At(time.Now())})
	return err
}

func (f *Fleet) applyMove(tx *consensus.Tx, in move) (none struct{}, _ error) {
	old, _ := nodes.Get(tx, in.ID)
	if old.isDevice() {
		return none, apierr.Invalid("%s is a device: move it with `brine device add %[1]s --site SITE`", in.ID)
	}
	if old.State != endpoint.Accepted {
		return none, apierr.NotFound("%.80q is not an accepted node: `brine node list` shows them", in.ID)
	}
	if _, known := sites.Get(tx, in.Site); !known {
		return none, apierr.NotFound("no relay has joined a site %.80q: `brine status` lists the sites", in.Site)
	}
	next := old
	if next.Key.Site = in.Site; next.Denied.Site == in.Site && saltcrypt.Same(next.Denied.PEM, next.Key.PEM) {
		next.Denied = key{}
	}
	f.put(tx, in.ID, old, next)
	audit.Append(tx, audit.Actor{Time: in.Time, User: in.User}.Did("node.move", in.ID, "site", in.Site, "from", old.Key.Site))
	f.events.Append(tx, events.New("salt/key", in.Time, "result", true, "act", "move", "id", in.ID, "site", in.Site, "from", old.Key.Site, "user", in.User))
	return none, nil
}
