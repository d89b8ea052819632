package fleet

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"fmt"
	"net/netip"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/sitewire"
)

const addresses consensus.Table[string] = "sites.addresses" // by site and relay: where it gossips

type relayAddress struct {
	Key     string `cbor:"1,keyasint"`
	Address string `cbor:"2,keyasint"`
}

func applyAddress(tx *consensus.Tx, in relayAddress) (struct{}, error) {
	addresses.Put(tx, in.Key, in.Address)
	return struct{}{}, nil
}

// ForgetAddress drops a relay from those that its siblings are told of.
func ForgetAddress(tx *consensus.Tx, site, relay string) { addresses.Delete(tx, site+"/"+relay) }

// Siblings notes where a relay gossips, and tells it of the others in its site.
func (f *Fleet) Siblings(ctx context.Context, site, relay, address string) (found sitewire.Siblings, _ error) {
	if _, err := netip.ParseAddrPort(address); err != nil {
		return found, fmt.Errorf("%.80q is no address to gossip at", address)
	}
	own, known := relayAddress{site + "/" + relay, address}, false
	f.group.View(func(tx *consensus.Tx) {
		for key, address := range addresses.Scan(tx, site+"/", "") {
			if key != own.Key {
				found.Addresses = append(found.Addresses, address)
			} else {
				known = address == own.Address
			}
		}
	})
	secrets, err := f.Secrets(ctx, site)
	if err == nil && !known {
		_, err = f.putAddress.Submit(ctx, own)
	}
	if err == nil {
		found.Key, err = hkdf.Key(sha256.New, secrets.Seed, nil, "gossip", 32)
	}
	return found, err
}
