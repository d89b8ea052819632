package driver

import (
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
)

// Hidden stands in for a secret.
const Hidden = confmask.Hidden

// MaskSecrets hides the passwords, keys and communities in configuration text or a diff.
func MaskSecrets(text string) string { return confmask.Mask(text) }

// Redact hides the options' own secrets wherever text has them.
func (o Options) Redact(text string) string {
	secrets := []string{o.Password, o.Passphrase, o.Secret, o.SNMP.Community, o.SNMP.PrivPassword}
	for _, hop := range o.Jump {
		secrets = append(secrets, hop.Password, hop.Passphrase)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, Hidden)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
