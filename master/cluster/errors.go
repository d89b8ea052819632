package cluster

import (
	"errors"
	"fmt"
)

// The kinds of error, for errors.Is.
var (
	// ErrInvalid means that a request can never succeed as it stands.
	ErrInvalid = errors.New("invalid request")
	// ErrUnknown means that no member has the name given.
	ErrUnknown = errors.New("no such member")
	// ErrRemoved is why Run ends when the cluster has gone on without this master.
	ErrRemoved = errors.New("this master no longer belongs to its cluster")
)

// refusal is an error of a kind whose words it does not repeat.
type refusal struct{ kind, error error }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

func (r refusal) Error() string   { return r.error.Error() }
func (r refusal) Unwrap() []error { return []error{r.kind, r.error} }
