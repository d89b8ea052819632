// Package ietf is the driver named netconf, for any device with standard NETCONF.
// Changes are XML and need a candidate configuration. Getters read the IETF's models.
// Start at [Driver].
package ietf

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/brinemesh/brine/internal/confmask"
	"github.com/brinemesh/brine/internal/udiff"
	"github.com/brinemesh/brine/netdevice/driver"
	"github.com/brinemesh/brine/netdevice/netconf"
)

// Driver is the netconf driver.
var Driver = driver.Driver{Name: name, Type: (*session)(nil), Open: open}

const name = "netconf"

type session struct{ *netconf.Client }

func open(ctx context.Context, o driver.Options) (driver.Session, error) {
	c, err := netconf.Open(ctx, o, 830)
	if err != nil {
		return nil, err
	}
	return &session{c}, nil
}

func (s *session) data(ctx context.Context, operation string) (*netconf.Node, error) {
	reply, err := s.Call(ctx, operation, 0)
	if err == nil && reply.Find("data") == nil {
		err = fmt.Errorf("the answer to %s has no data", netconf.OperationName(operation))
	}
	return reply.Find("data"), err
}

func (s *session) read(ctx context.Context, store string) (string, error) {
	if store != "running" && !s.Has(store+":1.0") {
		return "", nil
	}
	data, err := s.data(ctx, "<get-config><source><"+store+"/></source></get-config>")
	if err != nil {
		return "", err
	}
	return data.Inner(), nil
}

func (s *session) Config(ctx context.Context, source string) (driver.Config, error) {
	readers := map[string]func() (string, error){}
	for _, store := range []string{"running", "startup", "candidate"} {
		readers[store] = func() (string, error) { return s.read(ctx, store) }
	}
	return driver.ReadConfig(source, readers)
}

func (s *session) Snapshot(ctx context.Context) (string, error) { return s.read(ctx, "running") }

func (s *session) Save(ctx context.Context) (string, error) {
	if !s.Has("startup:1.0") {
		return "The device has no separate startup configuration.", nil
	}
	_, err := s.Call(ctx, "<copy-config><target><startup/></target><source><running/></source></copy-config>", 0)
	return "", err
}

// loading writes the operation that loads a change. The text is parsed and
// written again, so that nothing in it can end the operation.
func loading(c driver.Change) (string, error) {
	config, err := netconf.ParseXML(c.Text)
	if err != nil {
		return "", fmt.Errorf("nothing was sent: a NETCONF device is configured in XML: %w", err)
	}
	if wrapper := config.Find("config"); wrapper != nil && len(config.Children) == 1 {
		config = wrapper
	}
	if c.Replace {
		return "<copy-config><target><candidate/></target><source><config>" + config.Inner() + "</config></source></copy-config>", nil
	}
	return "<edit-config><target><candidate/></target><config>" + config.Inner() + "</config></edit-config>", nil
}

// change loads a change into the candidate, and if that alters it, calls commit unless it is "".
func (s *session) change(ctx context.Context, c driver.Change, commit string) (diff string, err error) {
	if !s.Has("candidate:1.0") {
		return "", &driver.UnsupportedError{Driver: name, What: "changes to a device without a candidate configuration; enable that on the device"}
	}
	load, err := loading(c)
	if err != nil {
		return "", err
	}
	err = netconf.WithCandidate(ctx, s, func() error {
		running, err := s.read(ctx, "running")
		if err != nil {
			return err
		}
		if _, err := s.Call(ctx, load, 0); err != nil {
			return err
		}
		candidate, err := s.read(ctx, "candidate")
		if err != nil {
			return err
		}
		if diff = confmask.Mask(udiff.Text(running, candidate)); diff == "" || commit == "" {
			return nil
		}
		return netconf.Commit(ctx, s, commit)
	})
	if err != nil {
		return "", err
	}
	return diff, nil
}

func (s *session) Diff(ctx context.Context, c driver.Change) (string, error) {
	return s.change(ctx, c, "")
}

func (s *session) Apply(ctx context.Context, c driver.Change) (string, error) {
	return s.change(ctx, c, "<commit/>")
}

func (s *session) Restore(ctx context.Context, snapshot string) error {
	_, err := s.Apply(ctx, driver.Change{Text: snapshot, Replace: true})
	return err
}

func (s *session) ApplyConfirmed(ctx context.Context, c driver.Change, id string, within time.Duration) (string, error) {
	if !s.Has("confirmed-commit:1.1") { // 1.0 has one too, but it ends with the session
		return "", &driver.UnsupportedError{Driver: name, What: "a timer on a device without confirmed-commit 1.1"}
	}
	return s.change(ctx, c, fmt.Sprintf("<commit><confirmed/><confirm-timeout>%.0f</confirm-timeout>%s</commit>",
		max(1, math.Ceil(within.Seconds())), netconf.Element("persist", id)))
}

func (s *session) Confirm(ctx context.Context, id string) error {
	_, err := s.Call(ctx, "<commit>"+netconf.Element("persist-id", id)+"</commit>", 0)
	return err
}

func (s *session) Cancel(ctx context.Context, id string) error {
	return netconf.Commit(ctx, s, "<cancel-commit>"+netconf.Element("persist-id", id)+"</cancel-commit>")
}
