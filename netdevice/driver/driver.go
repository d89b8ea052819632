// Package driver is the contract between Brine and the code that talks to one
// kind of switch or router.
//
// A caller reads [Options] from pillar with [Parse], sets their CheckKey, finds
// the [Driver] in package drivers and opens a [Session]. What a session can do
// beyond closing is in optional interfaces, such as [FactsGetter] and
// [Configurer]; [As] gives one, or an error that names what the driver lacks.
//
// A session serves one call at a time, and keeping it so is the caller's job.
// Every exchange with the device ends with its context or after
// Options.Timeout. One that is cut short ends the session, since a late answer
// would be taken for the next one: open another.
package driver

import (
	"context"
	"fmt"
	"reflect"
	"strings"
)

// Driver is one kind of device.
type Driver struct {
	// Name is what pillar calls it, and the device's os grain.
	Name string
	// Type is a nil session, whose methods declare what the driver can do.
	Type Session
	// Open connects and logs in. ctx bounds only that, and not the session.
	Open func(ctx context.Context, o Options) (Session, error)
}

// Session is an open connection to a device.
type Session interface {
	// Alive says, without waiting, whether the session is still usable as far as is known.
	Alive() bool
	// Close ends the session at once. It may be called twice, and during a call.
	Close() error
}

// capabilities names the optional interfaces.
var capabilities = []struct {
	name string
	kind reflect.Type
}{
	{"facts", reflect.TypeFor[FactsGetter]()},
	{"interfaces", reflect.TypeFor[InterfacesGetter]()},
	{"ipaddrs", reflect.TypeFor[IPAddrsGetter]()},
	{"arp", reflect.TypeFor[ARPGetter]()},
	{"mac", reflect.TypeFor[MACGetter]()},
	{"lldp", reflect.TypeFor[LLDPGetter]()},
	{"bgp", reflect.TypeFor[BGPGetter]()},
	{"route", reflect.TypeFor[RouteGetter]()},
	{"ping", reflect.TypeFor[Pinger]()},
	{"cli", reflect.TypeFor[Commander]()},
	{"config", reflect.TypeFor[ConfigGetter]()},
	{"save", reflect.TypeFor[Saver]()},
	{"change", reflect.TypeFor[Configurer]()},
	{"timer", reflect.TypeFor[Confirmer]()},
}

// Capabilities names what the driver can do.
func (d Driver) Capabilities() []string {
	var names []string
	for _, c := range capabilities {
		if reflect.TypeOf(d.Type).Implements(c.kind) {
			names = append(names, c.name)
		}
	}
	return names
}

// As returns a session of driver d as the optional interface T, or an
// [*UnsupportedError]. Given d.Type, it answers without a connection.
func As[T any](d Driver, s Session) (T, error) {
	t, ok := s.(T)
	if ok {
		return t, nil
	}
	what := reflect.TypeFor[T]().Name()
	for _, c := range capabilities {
		if c.kind == reflect.TypeFor[T]() {
			what = c.name
		}
	}
	return t, &UnsupportedError{Driver: d.Name, What: fmt.Sprintf("%s (it has %s)", what, strings.Join(d.Capabilities(), ", "))}
}

// Staler is a session that can find that a new one might do what it could not.
type Staler interface{ Stale() bool }
