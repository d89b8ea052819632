package inventory

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinemesh/brine/internal/plain"
	"github.com/brinemesh/brine/master/client"
)

// WriteCSV writes a row for each node, with a column for each named grain, in
// that order. Without names, or with *, there is one for each grain that any node has.
func WriteCSV(w io.Writer, nodes []client.InventoryNode, grains []string) error {
	if len(grains) == 0 || slices.Contains(grains, "*") {
		seen := map[string]json.RawMessage{}
		for _, n := range nodes {
			maps.Copy(seen, n.Grains)
		}
		grains = slices.Sorted(maps.Keys(seen))
	}
	rows := [][]string{append([]string{"id", "site", "up", "last_seen", "address", "groups"}, grains...)}
	for _, n := range nodes {
		row := []string{n.ID, n.Site, strconv.FormatBool(n.Up), "", n.Address, strings.Join(n.Groups, " ")}
		if !n.LastSeen.IsZero() {
			row[3] = n.LastSeen.UTC().Format(time.RFC3339)
		}
		for _, key := range grains {
			row = append(row, plain.Text(n.Grains[key]))
		}
		rows = append(rows, row)
	}
	for _, row := range rows {
		for i, cell := range row {
			if strings.IndexAny(strings.TrimLeft(cell, " \t\r\n"), "=+-@") == 0 {
				row[i] = "'" + cell // or a spreadsheet would run it
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// Ansible gives nodes as an inventory script answers --list: a group for each of
// Brine's groups and sites, and each host's variables.
func Ansible(nodes []client.InventoryNode) map[string]any {
	hosts, groups := map[string]any{}, map[string][]string{"all": {}}
	for _, n := range nodes {
		hosts[n.ID] = AnsibleVariables(n)
		for _, name := range append([]string{"all", "site_" + n.Site}, n.Groups...) {
			if name = plain.Identifier(name); name != "_meta" && !slices.Contains(groups[name][max(len(groups[name])-1, 0):], n.ID) {
				groups[name] = append(groups[name], n.ID)
			}
		}
	}
	list := map[string]any{"_meta": map[string]any{"hostvars": hosts}}
	for name, members := range groups {
		list[name] = map[string]any{"hosts": members}
	}
	return list
}

// AnsibleVariables gives one host's variables.
func AnsibleVariables(n client.InventoryNode) map[string]any {
	grains := map[string]any{}
	for key, raw := range n.Grains {
		decoder := json.NewDecoder(strings.NewReader(string(raw)))
		decoder.UseNumber()
		var v any
		if decoder.Decode(&v) == nil {
			grains[key] = v
		}
	}
	variables := map[string]any{"brine_site": n.Site, "brine_up": n.Up, "brine_grains": untemplated(grains)}
	if n.Address != "" {
		variables["ansible_host"] = n.Address
	}
	return variables
}

// untemplated keeps Ansible from running what a node has put in its grains, as Jinja or as one of its own markers.
func untemplated(v any) any {
	switch v := v.(type) {
	case string:
		if strings.Contains(v, "{") || strings.HasPrefix(v, "#jinja2") {
			return map[string]any{"__ansible_unsafe": v}
		}
	case []any:
		for i, item := range v {
			v[i] = untemplated(item)
		}
	case map[string]any:
		for key, item := range v {
			if v[key] = untemplated(item); strings.HasPrefix(key, "__ansible") || strings.Contains(key, "{") {
				delete(v, key)
			}
		}
	}
	return v
}
