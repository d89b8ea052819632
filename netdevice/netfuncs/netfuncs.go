// Package netfuncs is Salt's NAPALM modules for a device that a relay serves: the
// functions net.*, bgp.*, route.* and textfsm.* ([All]), and the states netconfig.*
// ([States]). They find their device in the context that [With] makes.
package netfuncs

import (
	"context"
	"errors"
	"slices"

	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/netdevice/change"
	"github.com/brinemesh/brine/policy/funcs"
)

// Device is a job's way to its device.
type Device struct {
	By change.Author
	// Use runs do while nothing else talks to the device.
	Use func(ctx context.Context, do func(*change.Manager) error) error
}

type deviceKey struct{}

// With gives the functions that run under a context their device.
func With(ctx context.Context, d Device) context.Context {
	return context.WithValue(ctx, deviceKey{}, d)
}

// All returns every function of this package.
func All() []*funcs.Func {
	return slices.Concat(getterFuncs(), cliFuncs(), textfsmFuncs(), loadFuncs(), commitFuncs())
}

// visit is one function's turn with the device.
type visit struct {
	*change.Manager
	ctx context.Context
	by  change.Author
}

func use[Out any](c *funcs.Call, do func(visit) (Out, error)) (out Out, err error) {
	d, ok := c.Ctx.Value(deviceKey{}).(Device)
	if !ok {
		return out, errors.New("this node is no network device")
	}
	err = d.Use(c.Ctx, func(m *change.Manager) (err error) {
		out, err = do(visit{m, c.Ctx, d.By})
		return err
	})
	return out, err
}

// reply is the shape in which Salt's NAPALM functions answer, and fail.
func reply(out any, comment string, err error) *value.Map {
	if err != nil {
		return value.MapOf("out", &value.Map{}, "result", false, "comment", err.Error())
	}
	return value.MapOf("out", out, "result", true, "comment", comment)
}
