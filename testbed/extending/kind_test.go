package extending

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/cluster/clustertest"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/policy/access"
)

// ContactSpec is the spec of a contact: whom to call about some nodes.
type ContactSpec struct {
	Address string `json:"address" required:"true" help:"An e-mail address."`
	Group   string `json:"group,omitempty" ref:"group" help:"The nodes that it is for; all unless set."`
}

func defineContacts(store *resource.Store) resource.Kind[ContactSpec] {
	return resource.Define(store, resource.Def[ContactSpec]{
		Name: "contact", About: "Whom to call about some nodes.",
		Check: func(_ context.Context, _ string, spec ContactSpec) error {
			if !strings.Contains(spec.Address, "@") {
				return fmt.Errorf("%q is no e-mail address: write it as ops@example.com", spec.Address)
			}
			return nil
		},
	})
}

func TestKind(t *testing.T) {
	var store *resource.Store
	var contacts resource.Kind[ContactSpec]
	clustertest.One(t, func(c *cluster.Cluster) {
		store = resource.Open(resource.Config{Group: c.Group, Sealer: c, Audit: audit.Open(c.Group, slog.Default()), Events: events.Open(c.Group)})
		contacts = defineContacts(store)
	})
	ctx := caller.With(t.Context(), caller.Caller{User: "ops", Rights: access.Rights{Held: []access.Right{access.Admin}}})
	apply := func(spec string) error {
		_, err := store.Apply(ctx, client.ApplyRequest{Resources: []client.Resource{{Kind: "contact", Name: "ops", Spec: []byte(spec)}}})
		return err
	}
	if err := apply(`{"address": "ops"}`); !client.HasCode(err, client.CodeInvalid) {
		t.Errorf("a bad address gave %v", err)
	}
	err := apply(`{"address": "ops@example.com"}`)
	if saved, _ := contacts.Find("ops"); saved.Spec.Address != "ops@example.com" || err != nil {
		t.Errorf("got %+v, %v", saved, err)
	}
}
