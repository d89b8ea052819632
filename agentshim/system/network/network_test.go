package network

import (
	"net"
	"testing"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

func TestConnect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	got, err := connect((&funcs.Node{}).NewCall(t.Context()), connectArgs{"127.0.0.1", listener.Addr().(*net.TCPAddr).Port, 60})
	if err != nil || got.(*value.Map).Get("result") != true {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}

func TestRoutes(t *testing.T) {
	got := value.Repr(row{Dst: "192.0.2.0/24", Dev: "wan"}.route("inet"))
	want := "{'addr_family': 'inet', 'destination': '192.0.2.0', 'gateway': '0.0.0.0', 'netmask': '255.255.255.0', 'flags': 'U', 'interface': 'wan'}"
	if got != want {
		t.Errorf("got %s", got)
	}
}
