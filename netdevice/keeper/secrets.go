package keeper

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/driver"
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

// secrets are those that a device's pillars have held, oldest first.
type secrets []string

// with adds the secrets in some settings, be these valid or not.
func (s secrets) with(settings any) secrets {
	items, _ := value.Items(settings)
	for _, item := range items {
		s = s.with(item)
	}
	m, _ := settings.(*value.Map)
	for key, v := range m.All() {
		if !slices.Contains(secretKeys, value.Str(key)) {
			s = s.with(v)
		} else if text := value.Str(v); value.Truthy(v) && !slices.Contains(s, text) {
			s = append(slices.Clip(s[max(0, len(s)+1-maxSecrets):]), text)
		}
	}
	return s
}

func (s secrets) hideIn(text string) string {
	if slices.Contains(s, text) {
		return driver.Hidden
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
		parts[i] = s.hideIn(part)
	}
	return strings.Join(parts, driver.Hidden)
}

// hide returns packed data without the secrets.
func (s secrets) hide(packed value.Packed) (value.Packed, error) {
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

func (s secrets) hideInData(data any) any {
	switch v := data.(type) {
	case string:
		return s.hideIn(v)
	case []byte:
		return []byte(s.hideIn(string(v)))
	case int64:
		if text := value.Str(v); len(text) >= minNumber && slices.Contains(s, text) {
			return driver.Hidden
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = s.hideInData(item)
		}
	case *value.Map:
		clean := value.NewMap(v.Len())
		for key, item := range v.All() {
			if name, ok := key.(string); ok && !slices.Contains(s, name) { // the key "password" is none
				key = s.hideIn(name)
			}
			clean.Set(key, s.hideInData(item))
		}
		return clean
	}
	return data
}

// withoutSecrets copies settings, and leaves out those that hold a secret.
func withoutSecrets(settings any) any {
	if items, ok := value.Items(settings); ok {
		list := &value.List{}
		for _, item := range items {
			list.Items = append(list.Items, withoutSecrets(item))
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
			clean.Set(key, withoutSecrets(v))
		}
	}
	return clean
}
