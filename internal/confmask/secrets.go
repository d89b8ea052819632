package confmask

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
)

const (
	// A secret shorter than this is hidden only where it stands alone. To hide
	// "admin" inside "administratively down" would give it away.
	minEmbedded = 8
	// minNumber is that length for a secret that is a number.
	minNumber  = 4
	maxSecrets = 32
)

// secretKeys are the settings under proxy that hold a secret.
var secretKeys = []string{"passwd", "password", "pass", "secret", "enable_password", "private_key", "passphrase", "community", "priv_password"}

// Secrets are those that a device's pillars have held, oldest first.
type Secrets []string

// With adds the secrets in some settings, be these valid or not.
func (s Secrets) With(settings any) Secrets {
	items, _ := value.Items(settings)
	for _, item := range items {
		s = s.With(item)
	}
	m, _ := settings.(*value.Map)
	for key, v := range m.All() {
		if !slices.Contains(secretKeys, value.Str(key)) {
			s = s.With(v)
		} else if text := value.Str(v); value.Truthy(v) && !slices.Contains(s, text) {
			s = append(slices.Clip(s[max(0, len(s)+1-maxSecrets):]), text)
		}
	}
	return s
}

// HideIn returns text without the secrets.
func (s Secrets) HideIn(text string) string {
	if slices.Contains(s, text) {
		return Hidden
	}
	longest := ""
	for _, secret := range s {
		if len(secret) >= minEmbedded && len(secret) > len(longest) && strings.Contains(text, secret) {
			longest = secret
		}
	}
	if longest == "" {
		return text
	}
	parts := strings.Split(text, longest)
	for i, part := range parts {
		parts[i] = s.HideIn(part)
	}
	return strings.Join(parts, Hidden)
}

// Hide returns packed data without the secrets.
func (s Secrets) Hide(packed value.Packed) (value.Packed, error) {
	if !slices.ContainsFunc(s, func(secret string) bool {
		return strings.Trim(secret, "0123456789") == "" || strings.Contains(string(packed), secret)
	}) {
		return packed, nil
	}
	data, err := packed.Unpack()
	if err != nil {
		return nil, err
	}
	return value.Pack(s.hideInData(data))
}

func (s Secrets) hideInData(data any) any {
	switch v := data.(type) {
	case string:
		return s.HideIn(v)
	case []byte:
		return []byte(s.HideIn(string(v)))
	case int64:
		if text := value.Str(v); len(text) >= minNumber && slices.Contains(s, text) {
			return Hidden
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = s.hideInData(item)
		}
	case *value.Map:
		clean := value.NewMap(v.Len())
		for key, item := range v.All() {
			if name, ok := key.(string); ok && !slices.Contains(s, name) { // the key "password" is none
				key = s.HideIn(name)
			}
			clean.Set(key, s.hideInData(item))
		}
		return clean
	}
	return data
}

// WithoutSecrets copies settings, and leaves out those that hold a secret.
func WithoutSecrets(settings any) any {
	if items, ok := value.Items(settings); ok {
		list := &value.List{}
		for _, item := range items {
			list.Items = append(list.Items, WithoutSecrets(item))
		}
		return list
	}
	m, ok := settings.(*value.Map)
	if !ok {
		return settings
	}
	clean := &value.Map{}
	for key, v := range m.All() {
		if !slices.Contains(secretKeys, value.Str(key)) {
			clean.Set(key, WithoutSecrets(v))
		}
	}
	return clean
}
