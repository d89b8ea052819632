// Package must shortens the steps of a test that are not what it is about.
package must

import (
	"errors"
	"testing"
)

// Get gives v, and panics if err is not nil.
func Get[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Do ends the test if any of errs is not nil.
func Do(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
