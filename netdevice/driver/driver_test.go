package driver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/brinemesh/brine/internal/value"
)

func TestParseTakesSaltsNamesAndAliases(t *testing.T) {
	got, err := Parse(value.MapOf("proxytype", "napalm", "os", "ios", "ip", "192.0.2.9", "host", "r1", "user", "ops", "pass", 1234,
		"timeout", 5, "always_alive", false, "optional_args", value.MapOf("port", "2222", "enable_password", "en", "ssh_strict", false,
			"jump_host", value.MapOf("host", "bastion", "user", "me"))))
	want := Options{
		Login: Login{Host: "r1", Port: 2222, Username: "ops", Password: "1234"}, Driver: "ios", Secret: "en",
		Jump: []Login{{Host: "bastion", Username: "me"}}, Timeout: 5 * time.Second, Keepalive: 30 * time.Second,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, %v", got, err)
	}
	if printed := fmt.Sprintf("%v %+v", got, got); strings.Contains(printed, "1234") {
		t.Errorf("printing the options shows the password: %s", printed)
	}
}

func TestParseRefusesByName(t *testing.T) {
	for want, extra := range map[string]*value.Map{
		"proxy:pasword is not a setting":        value.MapOf("pasword", "hunter2"),
		"proxy:passwd must be text":             value.MapOf("passwd", []string{"hunter2"}),
		"proxy:proxytype must be napalm":        value.MapOf("proxytype", "netmiko"),
		"proxy:host must be a bare name":        value.MapOf("host", "r1:22"),
		"proxy:host is not set":                 value.MapOf("host", nil),
		"proxy:driver is not set":               value.MapOf("driver", ""),
		"proxy:timeout must be a number":        value.MapOf("timeout", "nan"),
		"proxy:optional_args must be a map":     value.MapOf("optional_args", "hunter2"),
		"optional_args:port must be a number":   value.MapOf("optional_args", value.MapOf("port", 70000)),
		"optional_args:transport must be ssh":   value.MapOf("optional_args", value.MapOf("transport", "telnet")),
		"config_lock can only be false":         value.MapOf("optional_args", value.MapOf("config_lock", true)),
		"optional_args:jump_host:host is not s": value.MapOf("optional_args", value.MapOf("jump_host", value.MapOf("port", 22))),
	} {
		proxy := value.MapOf("driver", "ios", "host", "r1")
		proxy.Update(extra)
		if _, err := Parse(proxy); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

type factsOnly struct{ Session }

func (*factsOnly) Facts(context.Context) (Facts, error) { return Facts{}, nil }

func TestADriverDeclaresWhatItCanDo(t *testing.T) {
	d := Driver{Name: "toy", Type: (*factsOnly)(nil)}
	if _, err := As[FactsGetter](d, d.Type); err != nil {
		t.Error(err)
	}
	_, err := As[LLDPGetter](d, d.Type)
	if !errors.Is(err, errors.ErrUnsupported) || err.Error() != "the toy driver does not support lldp (it has facts)" {
		t.Errorf("got %v", err)
	}
}

func TestValueHasNAPALMsShapes(t *testing.T) {
	addrs := IPAddrs{}
	addrs.Add("lo", "ipv4", "192.0.2.1", 32)
	got := value.Repr(Value([]any{addrs, map[int][]Probe{10: nil, 9: {{"::1", 1}}}}))
	if want := "[{'lo': {'ipv4': {'192.0.2.1': {'prefix_length': 32}}}}, {9: [{'ip_address': '::1', 'rtt': 1.0}], 10: []}]"; got != want {
		t.Errorf("got %s", got)
	}
}
