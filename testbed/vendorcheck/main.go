// Vendorcheck runs the vendor drivers' getters on recorded output, and compares
// their results with the expected ones. Its argument is a folder laid out as
// NAPALM's test data: DRIVER/GETTER/CASE, with a file for each command and
// expected_result.json, in which "..." stands for any value.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/drivers/eos"
	"github.com/brinemesh/brine/netdevice/drivers/ios"
	"github.com/brinemesh/brine/netdevice/drivers/junos"
	"github.com/brinemesh/brine/netdevice/drivers/nxos"
)

func main() {
	if len(os.Args) != 2 || os.Args[1] == "" {
		fmt.Fprintln(os.Stderr, "usage: make vendor-check DATA=DIR")
		os.Exit(2)
	}
	if err := check(os.Stdout, os.Args[1]); err != nil {
		if !errors.Is(err, errFailed) {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
}

var errFailed = errors.New("some cases failed")

func check(out io.Writer, root string) error {
	cases, err := fs.Glob(os.DirFS(root), "*/*/*/expected_result.json")
	if err != nil || len(cases) == 0 {
		return fmt.Errorf("%s has no DRIVER/GETTER/CASE/expected_result.json", root)
	}
	failed := 0
	for _, file := range cases {
		name := filepath.Dir(file)
		note, err := checkCase(root, name)
		if err != nil {
			failed++
			fmt.Fprintf(out, "FAIL %s: %v\n", name, err)
		} else if note != "" {
			fmt.Fprintf(out, "note %s: %s\n", name, note)
		}
	}
	if fmt.Fprintf(out, "%d passed, %d failed\n", len(cases)-failed, failed); failed > 0 {
		return errFailed
	}
	return nil
}

func replay(name string, r recording) (driver.Session, error) {
	switch name {
	case "ios":
		return ios.On(r), nil
	case "nxos_ssh":
		return nxos.On(r), nil
	case "eos":
		return eos.On(r), nil
	case "junos":
		return junos.On(r), nil
	}
	return nil, fmt.Errorf("there is no driver %s that takes recordings", name)
}

// get calls a getter by NAPALM's name. Each driver that takes recordings has them all.
func get(ctx context.Context, s driver.Session, getter string) (any, error) {
	switch getter {
	case "facts":
		return s.(driver.FactsGetter).Facts(ctx)
	case "interfaces":
		return s.(driver.InterfacesGetter).Interfaces(ctx)
	case "interfaces_ip":
		return s.(driver.IPAddrsGetter).IPAddrs(ctx)
	case "arp_table":
		return s.(driver.ARPGetter).ARP(ctx, "")
	case "mac_address_table":
		return s.(driver.MACGetter).MACs(ctx)
	case "lldp_neighbors_detail":
		return s.(driver.LLDPGetter).LLDP(ctx)
	case "bgp_neighbors_detail":
		return s.(driver.BGPGetter).BGPNeighbors(ctx, "")
	case "route_to":
		return s.(driver.RouteGetter).Routes(ctx, "198.51.100.0/24", "")
	}
	return nil, fmt.Errorf("there is no getter %s", getter)
}

func checkCase(root, name string) (note string, err error) {
	parts, r := strings.Split(name, "/"), recording{dir: filepath.Join(root, name), notes: map[string]bool{}}
	text, err := os.ReadFile(filepath.Join(r.dir, "expected_result.json"))
	if err != nil {
		return "", err
	}
	var want any
	if err := json.Unmarshal(text, &want); err != nil {
		return "", fmt.Errorf("expected_result.json: %w", err)
	}
	s, err := replay(parts[0], r)
	if err != nil {
		return "", err
	}
	got, err := get(context.Background(), s, parts[1])
	if err != nil {
		return "", err
	}
	if facts, ok := want.(map[string]any); ok && parts[0] == "junos" && parts[1] == "facts" {
		if absent := r.absentFacts(); absent != nil {
			r.notes["the recording does not hold "+strings.Join(absent, ", ")+", which are not compared"] = true
			for _, key := range absent {
				facts[key] = anything
			}
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(r.notes)), "; "), compare("result", driver.Value(got), want)
}

const anything = "..."

// compare returns the first difference between a result and decoded JSON.
func compare(path string, got, want any) error {
	if want == anything {
		return nil
	}
	switch got := got.(type) {
	case *value.Map:
		if want, ok := want.(map[string]any); ok {
			return compareMaps(path, got, want)
		}
	case *value.List:
		items, _ := value.Items(got)
		if want, ok := want.([]any); ok {
			return compareLists(path, items, want)
		}
	case int64:
		if want == float64(got) {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	return fmt.Errorf("%s is %.200s, want %.200s", path, value.Repr(got), fmt.Sprintf("%#v", want))
}

func compareLists(path string, got, want []any) error {
	for i := range min(len(got), len(want)) {
		if err := compare(fmt.Sprintf("%s[%d]", path, i), got[i], want[i]); err != nil {
			return err
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s has %d items, want %d", path, len(got), len(want))
	}
	return nil
}

func compareMaps(path string, got *value.Map, want map[string]any) error {
	left := maps.Clone(want)
	for key, item := range got.All() {
		name := value.Str(key)
		if _, ok := left[name]; !ok {
			return fmt.Errorf("%s has %q, which is not expected", path, name)
		}
		if err := compare(path+"."+name, item, left[name]); err != nil {
			return err
		}
		delete(left, name)
	}
	if len(left) > 0 {
		return fmt.Errorf("%s lacks %q", path, slices.Sorted(maps.Keys(left)))
	}
	return nil
}
