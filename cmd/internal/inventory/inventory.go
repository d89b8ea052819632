// Package inventory reads lists of devices from CSV, YAML and NetBox, and writes
// lists of nodes for other tools. Start at [Read].
package inventory

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/textfile"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/internal/yaml"
	"github.com/brinemesh/brine/master/client"
)

const maxBytes = 16 << 20

// Read reads a file, whose name tells its format. site is that of the devices for which it names none.
func Read(name, site string) ([]client.DeviceRequest, error) {
	parse := map[string]func(string) ([]client.DeviceRequest, error){
		".csv": fromCSV, ".tsv": fromCSV, ".yaml": fromYAML, ".yml": fromYAML, ".sls": fromYAML, ".json": fromYAML,
	}[strings.ToLower(filepath.Ext(name))]
	if parse == nil {
		return nil, fmt.Errorf("the format of %s is not known: its name must end in .csv or .yaml", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB: split it", name, maxBytes>>20)
	}
	specs, err := parse(textfile.Clean(data))
	if err == nil && len(specs) == 0 {
		err = errors.New("it lists no devices")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i := range specs {
		specs[i].Site = cmp.Or(specs[i].Site, site)
	}
	return specs, nil
}

// field finds the place in spec for a column or a key.
func field(spec *client.DeviceRequest, name string) (*string, error) {
	switch name {
	case "id":
		return &spec.ID, nil
	case "site":
		return &spec.Site, nil
	case "host_key":
		return &spec.HostKey, nil
	}
	return nil, fmt.Errorf("%.40q is none of id, site and host_key; a device's address and login belong in its pillar, under proxy", name)
}

func fromCSV(text string) (specs []client.DeviceRequest, err error) {
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	r := csv.NewReader(strings.NewReader(text))
	if i := strings.IndexAny(text, ",;\t"); i >= 0 {
		r.Comma = rune(text[i]) // no column's name holds one
	}
	r.TrimLeadingSpace = r.Comma != '\t'
	columns, err := readColumns(r)
	for err == nil {
		var cells []string
		if cells, err = r.Read(); strings.TrimSpace(strings.Join(cells, "")) == "" && errors.Is(err, csv.ErrFieldCount) {
			err = nil
		}
		if err != nil || strings.TrimSpace(strings.Join(cells, "")) == "" {
			continue
		}
		var spec client.DeviceRequest
		for i, name := range columns {
			if to, err := field(&spec, name); err == nil {
				*to = strings.TrimSpace(cells[i])
			} else if strings.TrimSpace(cells[i]) != "" {
				line, _ := r.FieldPos(i)
				return nil, fmt.Errorf("line %d: column %d has a value and no name", line, i+1)
			}
		}
		if err := endpoint.CheckID(spec.ID); err != nil {
			line, _ := r.FieldPos(0)
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		specs = append(specs, spec)
	}
	if errors.Is(err, io.EOF) {
		return specs, nil
	}
	return nil, err
}

func readColumns(r *csv.Reader) ([]string, error) {
	columns, err := r.Read()
	if err != nil {
		return nil, err
	}
	for i, name := range columns {
		columns[i] = strings.ToLower(strings.Join(strings.Fields(name), "_"))
	}
	if !slices.Contains(columns, "id") {
		return nil, errors.New("its first line must name the columns, and one of them id; remove any title above them")
	}
	for i, name := range columns {
		if name == "" {
			continue // spreadsheets save columns that were once used
		}
		if _, err := field(new(client.DeviceRequest), name); err != nil {
			return nil, fmt.Errorf("the column %w", err)
		}
		if slices.Index(columns, name) < i {
			return nil, fmt.Errorf("there are two columns named %s", name)
		}
	}
	return columns, nil
}

func fromYAML(text string) (specs []client.DeviceRequest, err error) {
	data, err := yaml.Load(text)
	if err != nil {
		return nil, err
	}
	if m, _ := data.(*value.Map); m.Map("proxy").Has("ids") { // the pillar of a deltaproxy
		data = m.Map("proxy").Get("ids")
	} else if m.Len() == 1 && m.Has("devices") {
		data = m.Get("devices")
	}
	items, isList := value.Items(data)
	byID, isMap := data.(*value.Map)
	if !isList && !isMap && data != nil {
		return nil, errors.New("it must be a list of devices, or a map from their ids")
	}
	for id, rest := range byID.All() {
		m, ok := rest.(*value.Map)
		if !ok && rest != nil || m.Has("id") {
			return nil, fmt.Errorf("%.80q may hold only a map with site and host_key", value.Str(id))
		}
		m = m.Clone()
		m.Set("id", id)
		items = append(items, m)
	}
	for i, item := range items {
		spec, err := specOf(item)
		if err != nil {
			return nil, fmt.Errorf("device %d: %w", i+1, err)
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func specOf(item any) (spec client.DeviceRequest, err error) {
	m, ok := item.(*value.Map)
	if !ok {
		m = value.MapOf("id", item)
	}
	for key, v := range m.All() {
		to, err := field(&spec, value.Str(key))
		if err != nil {
			return spec, err
		}
		if *to, ok = v.(string); !ok && v != nil {
			return spec, fmt.Errorf("its %v is read as the %s %.40s; put it in quotes", key, value.TypeName(v), value.Str(v))
		}
	}
	return spec, endpoint.CheckID(spec.ID)
}
