package gate

import (
	"context"

	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
)

// Grant takes a request through the gate in advance, for a relay that will start
// its jobs unattended, and that applies locks and windows when it does. The caller
// adds what the work is called, what starts it, and when the grant expires.
func (g *Gate) Grant(ctx context.Context, request client.JobRequest) (sitewire.Grant, error) {
	if len(request.PackedArgs) > sitewire.MaxWorkArgs {
		return sitewire.Grant{}, apierr.Invalid("a site runs arguments of up to %d bytes, not %d: put large data in a file under salt://", sitewire.MaxWorkArgs, len(request.PackedArgs))
	}
	r := &review{Gate: g, who: caller.Of(ctx), request: request}
	r.who.Unattended = true
	if err := r.take(ctx, r.read, r.pick, r.meetBlacklist, r.authorise, r.rate, r.weigh); err != nil {
		return sitewire.Grant{}, g.audited(ctx, "job.grant", request, err)
	}
	return sitewire.Grant{
		Work: sitewire.Work{Fun: r.job.Fun, Args: r.job.Args, Revision: r.job.Revision}, Nodes: r.picked.Matched, Terms: r.job.Terms, Queue: r.job.Queue,
	}, nil
}
