package pillar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

// decrypt applies decrypt_pillar, which lists keys, each alone or with a renderer.
func (r *run) decrypt(data *value.Map) {
	option := r.Opts.Get("decrypt_pillar")
	items, isList := value.Items(option)
	if !isList && value.Truthy(option) {
		items = []any{option}
	}
	for _, item := range items {
		keys, ok := item.(*value.Map)
		if !ok {
			keys = value.MapOf(item, nil)
		}
		for key, renderer := range keys.All() {
			if !value.Truthy(renderer) {
				renderer = r.option("decrypt_pillar_default", "gpg")
			}
			if err := r.decryptKey(data, value.Str(key), value.Str(renderer)); err != nil {
				r.failf("Failed to decrypt pillar key '%s': %w", value.Str(key), err)
			}
		}
	}
}

func (r *run) decryptKey(data *value.Map, key, renderer string) error {
	steps := strings.Split(key, r.option("decrypt_pillar_delimiter", ":"))
	last := steps[len(steps)-1]
	for _, step := range steps[:len(steps)-1] {
		data = data.Map(step)
	}
	allowed := value.Strings(r.Opts.Get("decrypt_pillar_renderers"))
	switch {
	case data.Get(last) == nil:
		return nil
	case allowed != nil && !slices.Contains(allowed, renderer):
		return fmt.Errorf("'%s' is not a valid decryption renderer. Valid choices are: %s", renderer, strings.Join(allowed, ", "))
	case renderer != "gpg":
		return fmt.Errorf("the decryption renderer '%s' is not available; use gpg", renderer)
	}
	plain, err := r.gpg(data.Get(last))
	if err == nil {
		data.Set(last, plain)
	}
	return err
}

func (r *run) gpg(data any) (any, error) {
	if r.Decrypt == nil {
		return nil, errors.New("no GPG keys are available here")
	}
	return r.Decrypt(data)
}
