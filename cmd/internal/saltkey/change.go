package saltkey

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/brinemesh/brine/master/client"
)

func (c *command) alreadyDone(state client.KeyState) bool {
	return c.action == actAccept && state == client.KeyAccepted || c.action == actReject && state == client.KeyRejected
}

// takes reports whether the action applies to keys in a state.
func (c *command) takes(state client.KeyState) bool {
	switch {
	case c.action == actDelete || state == client.KeyPending:
		return true
	case c.alreadyDone(state):
		return false
	case state == client.KeyAccepted:
		return c.includeAccepted || c.includeAll
	case state == client.KeyRejected:
		return c.includeRejected || c.includeAll
	}
	return c.includeDenied
}

// change shows the keys that the action would change, asks, and changes exactly those.
func (c *command) change(ctx context.Context, keys []client.Key) error {
	chosen := slices.DeleteFunc(c.matching(keys), func(key client.Key) bool { return !c.takes(key.State) })
	if len(chosen) == 0 {
		c.out.Linef("The key glob '%s' does not match any %s keys.", c.operand, c.statesTaken())
		return c.noMatch(keys)
	}
	done := strings.TrimSuffix(c.action, "e") + "ed"
	c.out.Linef("The following keys are going to be %s:", done)
	if err := c.out.Print(idsBySection(chosen, sections, false), "key", 0); err != nil {
		return err
	}
	if agreed, err := c.confirm(); !agreed {
		return err
	}
	changed, err := c.master.ChangeKeys(ctx, client.KeysRequest{Action: c.action, Keys: chosen})
	if err != nil {
		return err
	}
	for _, key := range changed {
		c.out.Linef("Key for minion %s %s.", key.ID, done)
	}
	if left := len(chosen) - len(changed); left > 0 {
		return fmt.Errorf("%d of the keys changed after they were listed and were left alone; check `salt-key -L` and try again", left)
	}
	return nil
}

func (c *command) statesTaken() string {
	names := []string{"unaccepted"}
	for _, state := range []client.KeyState{client.KeyAccepted, client.KeyRejected, client.KeyDenied} {
		if c.action != actDelete && c.takes(state) {
			names = append(names, string(state))
		}
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return names[0]
}

// confirm asks whether to go on. An empty answer agrees to anything but deleting.
func (c *command) confirm() (bool, error) {
	if c.yes {
		return true, nil
	}
	if err := c.out.Flush(); err != nil {
		return false, err
	}
	choices := "n/Y"
	if c.action == actDelete {
		choices = "N/y"
	}
	fmt.Fprintf(c.stdout, "Proceed? [%s] ", choices)
	answer, _ := bufio.NewReader(io.LimitReader(c.stdin, 1024)).ReadString('\n')
	if answer == "" {
		return false, errors.New("there was no answer, so nothing was changed; add -y to go on without asking")
	}
	if answer = strings.TrimRight(answer, "\r\n"); answer == "" {
		return c.action != actDelete, nil
	}
	return answer[0] == 'y' || answer[0] == 'Y', nil
}
