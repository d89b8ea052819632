package driver

import (
	"errors"
	"fmt"
	"strings"

	"github.com/brinemesh/brine/internal/confmask"
)

// ErrLogin marks credentials that a device refused. Trying them again soon may lock the account.
var ErrLogin = errors.New("login refused")

// ErrNotUndone marks a failed change that may have left part of itself on the
// device, as when the session broke halfway. Restore a snapshot through a new session.
var ErrNotUndone = errors.New("part of the change may still be on the device")

// UnsupportedError reports something that a driver or its device cannot do. Nothing was changed.
type UnsupportedError struct{ Driver, What string }

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("the %s driver does not support %s", e.Driver, e.What)
}

// Is makes the error match [errors.ErrUnsupported].
func (e *UnsupportedError) Is(target error) bool { return target == errors.ErrUnsupported }

// RefusedError reports a command that the device answered with an error. The session is still good.
type RefusedError struct{ Command, Answer string }

func (e *RefusedError) Error() string {
	return confmask.Mask(fmt.Sprintf("the device refused `%s`: %s", e.Command, strings.TrimSpace(e.Answer)))
}
