package conftree

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func parse(t interface{ Fatal(...any) }, text string) *Node {
	n, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

const running = `Building configuration...
!
ip route 10.0.0.0/8 blackhole
banner motd ^C
 no entry
!^C
interface eth0
 description uplink
 shutdown
exit
ip access-list standard A
 permit 10.0.0.1
 deny any
router bgp 1
 neighbor 10.0.0.2 remote-as 2
 address-family ipv4 unicast
  network 10.0.0.0/8
 exit-address-family
end`

func TestMerge(t *testing.T) {
	for change, want := range map[string]string{
		running: "",
		"\ufeffinterface  eth0\r\n\tshutdown\r\n":                     "",
		"  interface eth0\n    description b\n  hostname a":           " interface eth0\n+ description b\n+hostname a",
		"interface eth0\n no shutdown\n no ip address":                " interface eth0\n- shutdown",
		"interface eth0\nno shutdown":                                 "+no shutdown",
		"interface eth0\n no description other":                       " interface eth0\n+ no description other",
		"no ip route 11.0.0.0/8 blackhole":                            "",
		"no ip route 10.0.0.0 255.0.0.0 blackhole":                    "+no ip route 10.0.0.0 255.0.0.0 blackhole",
		"no ip route 10.0.0.0/8\nip route 10.0.0.0/8 blackhole":       "-ip route 10.0.0.0/8 blackhole\n+ip route 10.0.0.0/8 blackhole",
		"router bgp 1\n no neighbor 10.0.0.2\n no bgp default ipv4-u": " router bgp 1\n- neighbor 10.0.0.2 remote-as 2\n+ no bgp default ipv4-u",
		"banner login #\nhi\n#reload":                                 "+banner login ^\n+hi\n+^",
		"banner motd @\n no entry\n!@":                                "",
	} {
		if got := Format(Merge(parse(t, running), parse(t, change), nil)); got != want {
			t.Errorf("%q gives %q, want %q", change, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range [][3]string{
		{"  network 10.0.0.0/8", "  network 11.0.0.0/8", " router bgp 1\n  address-family ipv4 unicast\n-  network 10.0.0.0/8\n+  network 11.0.0.0/8"},
		{" description uplink\n shutdown", " shutdown\n description uplink", ""},
		{" deny any\n", "", " ip access-list standard A\n- deny any"},
		{" permit 10.0.0.1\n deny any", " deny any\n permit 10.0.0.1",
			"-ip access-list standard A\n- permit 10.0.0.1\n- deny any\n+ip access-list standard A\n+ deny any\n+ permit 10.0.0.1"},
	} {
		if got := Format(Compare(parse(t, running), parse(t, strings.Replace(running, c[0], c[1], 1)))); got != c[2] {
			t.Errorf("%q gives %q", c[1], got)
		}
	}
}

func TestABannerNeedsItsEnd(t *testing.T) {
	if _, err := Parse("hostname a\nbanner motd #\nhello"); err == nil || err.Error() != "the banner on line 2 has no end" {
		t.Errorf("got %v", err)
	}
}

func TestComparingBothWaysFindsTheSameLines(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.StringMatching(` {0,2}[abc]`)), func(lines []string) string { return strings.Join(lines, "\n") })
	rapid.Check(t, func(t *rapid.T) {
		a, b := parse(t, text.Draw(t, "a")), parse(t, text.Draw(t, "b"))
		there, back := Format(Compare(a, b)), Format(Compare(b, a))
		if strings.Contains(there, "+") != strings.Contains(back, "-") || (len(Merge(a, b, nil)) > 0) != strings.Contains(there, "+") {
			t.Fatalf("there:\n%s\nback:\n%s", there, back)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(running)
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := Parse(text); err == nil && !strings.Contains(text, "access-list") && len(Compare(n, n)) > 0 {
			t.Errorf("differs from itself: %s", Format(Compare(n, n)))
		}
	})
}
