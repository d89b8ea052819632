package docker

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/funcs"
)

// specLabel holds a digest of each field that a container was made with. Engines
// add to what they are asked for and respell it, so their own account cannot
// tell that an argument was dropped.
const specLabel = "brine.arguments"

const networksField = "NetworkSettings.Networks"

// spec is a container as it should be: the API's fields, by SECTION.FIELD.
type spec struct{ *value.Map }

func newSpec(args *value.Map, networks any) (spec, error) {
	fields, err := translate(args)
	if err != nil || networks == nil {
		return spec{fields}, err
	}
	endpoints, err := parseNetworks(networks)
	fields.Set(networksField, endpoints)
	return spec{fields}, err
}

// joined makes one dict of a list of dicts and bare names.
func joined(v any) *value.Map {
	all := &value.Map{}
	if _, isText := v.(string); isText {
		v = value.From(funcs.Words(v))
	}
	for _, item := range value.Listed(v) {
		if m, ok := item.(*value.Map); ok {
			all.Update(m)
		} else {
			all.Set(value.Str(item), nil)
		}
	}
	return all
}

func parseNetworks(networks any) (*value.Map, error) {
	endpoints := &value.Map{}
	for name, settings := range joined(networks).All() {
		endpoint := &value.Map{}
		for key, v := range joined(settings).All() {
			switch key {
			case "ipv4_address":
				merge(endpoint, "IPAMConfig", value.MapOf("IPv4Address", v))
			case "ipv6_address":
				merge(endpoint, "IPAMConfig", value.MapOf("IPv6Address", v))
			case "aliases":
				endpoint.Set("Aliases", value.From(funcs.Words(v)))
			case "links":
				endpoint.Set("Links", value.From(funcs.Words(v)))
			default:
				return nil, fmt.Errorf("the setting '%s' of the network %s is not supported", value.Str(key), value.Str(name))
			}
		}
		endpoints.Set(value.Str(name), endpoint)
	}
	return endpoints, nil
}

func (s spec) digests() *value.Map {
	digests := &value.Map{}
	for field, v := range s.All() {
		text, _ := pyjson.Dump(v, pyjson.Options{SortKeys: true}) // it holds only what JSON can
		sum := sha256.Sum256([]byte(text))
		digests.Set(field, fmt.Sprintf("%x", sum[:8]))
	}
	return digests
}

// request is the body that creates the container, in the first of its networks.
func (s spec) request(image string) *value.Map {
	sections := value.MapOf("Config", value.MapOf("Image", image), "HostConfig", &value.Map{}, "NetworkSettings", &value.Map{})
	for name, v := range s.All() {
		section, field, _ := strings.Cut(value.Str(name), ".")
		sections.Map(section).Set(field, value.Copy(v))
	}
	body, host := sections.Map("Config"), sections.Map("HostConfig")
	label, _ := pyjson.Dump(s.digests(), pyjson.Options{})
	merge(body, "Labels", value.MapOf(specLabel, label))
	body.Set("HostConfig", host)
	if networks := s.networks(); networks.Len() > 0 {
		first, endpoint := networks.At(0)
		host.Set("NetworkMode", first)
		body.Set("NetworkingConfig", value.MapOf("EndpointsConfig", value.MapOf(first, endpoint)))
	} else if networks != nil && !host.Has("NetworkMode") {
		host.Set("NetworkMode", "none")
	}
	return body
}

func (s spec) networks() *value.Map { return s.Map.Map(networksField) }

// differences tells, by section and field, in what a container is not as it should be.
func (s spec) differences(container *value.Map) *value.Map {
	made, want, changes := parseObject(container.Map("Config").Map("Labels").Text(specLabel)), s.digests(), &value.Map{}
	for _, name := range value.StrEach(append(s.Keys(), made.Keys()...)) {
		section, field, _ := strings.Cut(name, ".")
		old := container.Map(section).Get(field)
		differs := made.Get(name) != want.Get(name)
		switch {
		case name == networksField:
			differs = made != nil && differs || !s.attachedAsAsked(container.Map(section).Map(field))
		case made == nil:
			differs = !covers(old, s.Get(name))
		case field == "RestartPolicy": // which `docker update` can change
			differs = differs || !covers(old, s.Get(name))
		}
		if change := value.MapOf("old", old, "new", s.Get(name)); differs && name == networksField {
			changes.Set(field, change)
		} else if differs {
			merge(changes, section, value.MapOf(field, change))
		}
	}
	return changes
}

func (s spec) attachedAsAsked(attached *value.Map) bool {
	for name := range s.networks().All() {
		have, want := attached.Map(value.Str(name)), s.networks().Map(value.Str(name)).Map("IPAMConfig").Text("IPv4Address")
		address := cmp.Or(have.Map("IPAMConfig").Text("IPv4Address"), have.Text("IPAddress"), want)
		if have == nil || want != "" && address != want {
			return false
		}
	}
	return true
}

// covers reports whether what an engine tells of a field has all that was asked for.
func covers(have, want any) bool {
	switch want := want.(type) {
	case *value.Map:
		m, _ := have.(*value.Map)
		for key, item := range want.All() {
			if old, ok := m.Lookup(key); !ok && value.Truthy(item) || !covers(old, item) {
				return false
			}
		}
		return true
	case *value.List:
		return !slices.ContainsFunc(want.Items, func(item any) bool {
			return !slices.ContainsFunc(value.Listed(have), func(old any) bool { return covers(old, item) })
		})
	case string: // a bind gains options, and a capability or limit a prefix
		text := value.Text(have)
		return text == want || want == "" && text == "0.0.0.0" || text == "CAP_"+want || text == "RLIMIT_"+strings.ToUpper(want) ||
			strings.HasPrefix(want, "/") && (strings.HasPrefix(text, want+",") || strings.HasPrefix(text, want+":rw"))
	}
	return value.Equal(have, want) || !value.Truthy(have) && !value.Truthy(want)
}
