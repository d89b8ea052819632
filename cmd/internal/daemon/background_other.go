//go:build !unix

package daemon

import (
	"context"
	"errors"
)

func inBackground() bool { return false }

func startInBackground(context.Context) error {
	return errors.New("--daemon is not supported on this system: run the master as a service")
}

func reportStart(err error) error { return err }
