package consensus

import (
	"context"
	"errors"
	"fmt"

	"github.com/brinemesh/brine/internal/codec"
)

// MaxCommand is the size of the largest input to a command, encoded. Larger data belongs in blobs.
const MaxCommand = 8 << 20

// The errors of Submit, beside those that a command returns itself and its context's.
var (
	// ErrNoLeader means that the command was not committed, and never will be.
	ErrNoLeader = errors.New("the cluster has no leader")
	// ErrNoSpace means the same, because a disk is full or refuses writes.
	ErrNoSpace = errors.New("no space left on a master's disk")
	// ErrUncertain means that the command may have been committed, or may yet be.
	ErrUncertain = errors.New("the cluster may or may not have recorded the request")
	// ErrRefused means that the leader will not do it, such as a change of members that would cost the quorum.
	ErrRefused = errors.New("refused by the leader")

	errStopped = errors.New("this master is stopping")
)

// Command is one kind of change to the state.
type Command[In, Out any] struct {
	group *Group
	name  string
}

// Define adds a command to the group. Call it before Run, on every master alike.
//
// apply runs on every master, and must depend on nothing but tx and in: choose times
// and random values before submitting. If it returns an error, its writes and its
// After functions are dropped, which is slow, so it should check before it writes.
func Define[In, Out any](g *Group, name string, apply func(tx *Tx, in In) (Out, error)) Command[In, Out] {
	if _, taken := g.commands[name]; taken || g.raft.Load() != nil {
		panic(fmt.Sprintf("consensus: command %q is defined twice, or after Run", name))
	}
	g.commands[name] = func(tx *Tx, data []byte) (any, error) {
		var in In
		if err := codec.Unmarshal(data, &in); err != nil {
			return nil, fmt.Errorf("decode the input of %s: %w", name, err)
		}
		return apply(tx, in)
	}
	return Command[In, Out]{group: g, name: name}
}

// Submit commits the command, through any master. It returns once this master has
// applied it, with the very values that apply returned here. If ctx ends after the
// command has left, the error wraps both ErrUncertain and the context's.
func (c Command[In, Out]) Submit(ctx context.Context, in In) (out Out, err error) {
	data, err := codec.Marshal(in)
	if err != nil {
		return out, fmt.Errorf("encode the input of %s: %w", c.name, err)
	}
	if len(data) > MaxCommand {
		return out, fmt.Errorf("%s is too large to record: %d bytes, and the limit is %d", c.name, len(data), MaxCommand)
	}
	if err := c.group.checkDisk(len(data)); err != nil {
		return out, err
	}
	result := c.group.submit(ctx, entry{Name: c.name, In: data})
	out, _ = result.out.(Out)
	return out, result.err
}

// Sync returns once this master has applied everything that was committed before the call.
func (g *Group) Sync(ctx context.Context) error {
	if g.IsLeader() && len(g.servers()) == 1 {
		return nil // nobody else can have acknowledged anything
	}
	return g.submit(ctx, entry{}).err
}
