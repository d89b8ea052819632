// Package confmask hides the secrets in a network device's configuration. [Mask] knows them
// by the words before them, and [Secrets] by their values in its pillar.
package confmask

import (
	"regexp"
	"sync"
)

// Hidden stands in for a secret.
const Hidden = "<hidden>"

// secretPatterns match a secret in a configuration. Group 1 is what leads up to it, and any group 2 what follows.
var secretPatterns = sync.OnceValue(func() []*regexp.Regexp {
	const (
		scheme = `(?:(?:\d|sha512|sha256|sha|md5|encrypted|clear|level \d+|ascii-text|hexadecimal|ascii|hex) +)*`
		word   = `(?:"[^"\n]*"|[^\s;` + "`" + `]+)`
	)
	return []*regexp.Regexp{
		regexp.MustCompile(`(?m)((?:^|[\s+` + "`" + `-])(?:password|passwd|secret|key-string|authentication-key|pre-shared-key|wpa-psk|md5) +` + scheme + `)` + word),
		regexp.MustCompile(`((?:snmp-server|snmp) community +)` + word),
		regexp.MustCompile(`(?m)(^[+!-]? +community +)` + word + `( \{|;)`), // Junos
		regexp.MustCompile(`(snmp-server host \S+ (?:(?:vrf \S+|traps|informs|version \S+|auth|noauth|priv) +)*)` + word),
		regexp.MustCompile(`(snmp-server user .*? auth +\S+ +)` + word),
		regexp.MustCompile(`(snmp-server user .*? priv +(?:(?:3?des|aes\S*|128|192|256) +)*)` + word),
		regexp.MustCompile(`((?:(?:tacacs|radius)-server|server-private|isakmp|standby|vrrp)\b.*? (?:key|text) +` + scheme + `)` + word),
		regexp.MustCompile(`(?m)(^[+-]? +key +(?:[0567] +))` + word),
		regexp.MustCompile(`()"\$[1-9]\$[^"\n]*"`),
		regexp.MustCompile(`(<(?:[\w.-]+:)?(?:[\w-]*(?:password|secret)|authentication-key|pre-shared-key|key-string)(?: [^<>]*)?>)[^<\n]+`),
	}
})

// Mask hides the passwords, keys and communities in configuration text
// or a diff. It knows them by the words before them.
func Mask(text string) string {
	for _, pattern := range secretPatterns() {
		text = pattern.ReplaceAllString(text, "${1}"+Hidden+"${2}")
	}
	return text
}
