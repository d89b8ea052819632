package grains

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs/funcstest"
)

func fakeHost(files map[string]string) *host {
	return &host{root: funcstest.Folder(files), grains: value.MapOf("cpuarch", "aarch64")}
}

func shown(grains *value.Map, names string) string {
	var texts []string
	for name := range strings.FieldsSeq(names) {
		grain, _ := value.Traverse(grains, name, ":")
		texts = append(texts, value.Str(grain))
	}
	return strings.Join(texts, "|")
}

func TestDistributions(t *testing.T) {
	for release, want := range map[string]string{
		"NAME=\"Debian GNU/Linux\"\nID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm":                   "Debian|Debian|Debian-12|12|bookworm|arm64",
		"NAME=Ubuntu\nID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble":                 "Ubuntu|Debian|Ubuntu-24.04|24|noble|arm64",
		"NAME=\"Rocky Linux\"\nID=rocky\nID_LIKE=\"rhel fedora\"\nVERSION_ID=9.4\nVERSION=\"9.4 (Blue Onyx)\"": "Rocky|RedHat|Rocky Linux-9|9|Blue Onyx|None",
		"NAME=\"openSUSE Leap\"\nID=opensuse-leap\nID_LIKE=suse\nVERSION_ID=15.6\nPRETTY_NAME=Leap":            "SUSE|Suse|Leap-15|15|Leap|None",
		"NAME=\"Arch Linux\"\nID=arch\nPRETTY_NAME=\"Arch Linux\"":                                             "Arch|Arch|None|None|Arch Linux|None",
	} {
		h := fakeHost(map[string]string{"etc/os-release": release})
		h.distribution()
		if got := shown(h.grains, "os os_family osfinger osmajorrelease oscodename osarch"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestHardwareAndRoutes(t *testing.T) {
	h := fakeHost(map[string]string{
		"proc/cpuinfo":                   "processor : 0\nmodel name : Example\nflags : fpu hypervisor\nprocessor : 1\n",
		"proc/meminfo":                   "MemTotal: 2097152 kB\nSwapTotal: 0 kB\n",
		"sys/block/vda/queue/rotational": "0\n",
		"sys/bus/pci/devices/a/class":    "0x030000\n",
		"sys/bus/pci/devices/a/vendor":   "0x10de\n",
		"proc/net/route":                 "Iface Destination Gateway\neth0 00000000 010200C0 0003 0 0 0 00000000 0 0 0\n",
		"etc/resolv.conf":                "nameserver 192.0.2.53 ; near\nnameserver 2001:db8::53\nsearch example.com\n",
	})
	h.hardware(t.Context())
	h.gateways()
	h.resolver()
	got := shown(h.grains, "num_cpus cpu_model mem_total ssds virtual ip4_gw ip6_gw dns:ip4_nameservers dns:search num_gpus gpus:0:vendor")
	if want := "2|Example|2048|['vda']|kvm|192.0.2.1|False|['192.0.2.53']|['example.com']|1|nvidia"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestTheConfigWinsOverTheFileAndThatOverTheHost(t *testing.T) {
	dir := t.TempDir()
	opts := value.MapOf("id", "web1", "grains", value.MapOf("rack", "config"), "grains_blacklist", []string{"fqdn", "cpu_.+"})
	collect := func(text string) (*value.Map, error) {
		if err := os.WriteFile(filepath.Join(dir, "grains"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Collect(t.Context(), opts, dir)
	}
	grains, err := collect("\ufeffrack: file\r\nkernel: file\r\n")
	if got, want := shown(grains, "id rack kernel fqdn cpu_model"), "web1|config|file|None|None"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if _, err := collect("- a"); err == nil || !strings.Contains(err.Error(), dir) {
		t.Errorf("a list of grains gave %v", err)
	}
}
