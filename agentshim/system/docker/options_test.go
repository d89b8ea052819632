package docker

import (
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
)

func TestArgumentsBecomeFieldsOrAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`publish: ["[::1]:80-81:90-91/udp"]`:      `'91/udp': [{'HostIp': '::1', 'HostPort': '81'}]}, 'Config.ExposedPorts': {'90/udp': {}, '91/udp': {}}`,
		`publish: [80]`:                           `{'80/tcp': [{'HostIp': '', 'HostPort': ''}]}`,
		`publish: ["80-82:90"]`:                   "differ in length",
		`publish: ["host:80:90"]`:                 "no IP address",
		`expose: 70000`:                           "neither a port nor a range",
		`env: [B=x=y, A: 1]`:                      `['A=1', 'B=x=y']`,
		`memory: 1.5g`:                            "1610612736",
		`memory: lots`:                            "no size",
		`restart: no`:                             `{'Name': 'no', 'MaximumRetryCount': 0}`,
		`ulimits: ["nofile=5:6", core=-1]`:        `'Soft': 5, 'Hard': 6}, {'Name': 'core', 'Soft': -1, 'Hard': -1}`,
		`devices: /dev/a`:                         `'PathInContainer': '/dev/a', 'CgroupPermissions': 'rwm'`,
		`binds: {/a: {bind: /b, ro: true}}`:       `['/a:/b:ro']`,
		`{log_driver: local, log_opt: [mode: x]}`: `{'Type': 'local', 'Config': {'mode': 'x'}}`,
		`healthcheck: [test: "true", often: 1]`:   "'often' is not supported",
	} {
		args, _ := yaml.Load(text)
		fields, err := translate(args.(*value.Map))
		got := value.Repr(fields.Clone())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzOptions(f *testing.F) {
	for _, seed := range []string{"", ":", "a=b,c", "1-2:3-4/udp", "'", "kk", "a:b:c:d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range options() {
			name := strings.Fields(o.names)[0]
			if s, err := newSpec(value.MapOf(name, text), text); err == nil && s.differences(value.MapOf("Config", s.request("box"))).Has("Config") {
				t.Errorf("a container with %s %q differs from itself", name, text)
			}
		}
	})
}
