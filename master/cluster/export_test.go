package cluster

import "github.com/brinemesh/brine/internal/identity"

// AuthorityOf gives the CA that a master holds.
func AuthorityOf(master *identity.Identity) (*identity.CA, error) {
	k, err := loadKeys(master)
	if err != nil {
		return nil, err
	}
	return k.ca, nil
}
