package confmask

import (
	"strings"
	"testing"
)

func TestMask(t *testing.T) {
	for _, line := range []string{
		"+ neighbor 192.0.2.1 password @", "+password @", "enable secret 9 @", "username a privilege 15 secret sha512 @",
		"+   community @ {", "    community @;",
		"snmp-server community @ RO", "snmp-server host 192.0.2.1 version 2c @", "snmp-server user u g v3 auth sha @ priv aes 128 @",
		"tacacs-server host 192.0.2.1 key 7 @", " key 7 @", " ip ospf message-digest-key 1 md5 @", "  key-string @",
		"encrypted-password @; ## SECRET-DATA", `<password xmlns="x">@</password>`, "refused `password @`: no",
	} {
		if got := Mask(strings.ReplaceAll(line, "@", "hunter2")); got != strings.ReplaceAll(line, "@", Hidden) {
			t.Errorf("got %q", got)
		}
	}
	for _, line := range []string{"service password-encryption", " set community 65000:1", "  community A members 1:1;", "key chain a\n key 1\n", "no password\nhostname a"} {
		if got := Mask(line); got != line {
			t.Errorf("got %q", got)
		}
	}
}
