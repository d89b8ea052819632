package resource

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/brinemesh/brine/master/client"
)

func purpose(r ref, field string) string { return field + " of " + r.String() }

// seal moves a spec's secrets out of it. One that is as it was keeps its sealed form, and so the resource its hash.
func (s *Store) seal(r ref, spec object, fields []client.Field, old row) (map[string][]byte, error) {
	var before object
	_ = json.Unmarshal(old.Spec, &before) // a new resource has none
	secrets := map[string][]byte{}
	for _, f := range fields {
		given, kept := spec.text(f.Name), old.Secrets[f.Name]
		switch {
		case f.Secret == "" || given == "":
			continue
		case given != client.HiddenSecret:
			if was, err := s.config.Sealer.Unseal(purpose(r, f.Name), kept); err != nil || !bytes.Equal(was, []byte(given)) {
				kept = s.config.Sealer.Seal(purpose(r, f.Name), []byte(given))
			}
		case kept == nil:
			return nil, fmt.Errorf("spec.%s is %s, but there is none to keep: give the secret itself", f.Name, client.HiddenSecret)
		case spec.text(f.Secret) != before.text(f.Secret):
			return nil, fmt.Errorf("spec.%s has changed, so spec.%s must be given again", f.Secret, f.Name)
		}
		secrets[f.Name] = kept
		spec.setText(f.Name, client.HiddenSecret)
	}
	return secrets, nil
}

// unseal gives a row's spec with its secrets.
func (s *Store) unseal(r row) ([]byte, error) {
	if len(r.Secrets) == 0 {
		return r.Spec, nil
	}
	spec := decode[object](r.Spec)
	for name, sealed := range r.Secrets {
		secret, err := s.config.Sealer.Unseal(purpose(r.ref, name), sealed)
		if err != nil {
			return nil, err
		}
		spec.setText(name, string(secret))
	}
	return spec.json(), nil
}
