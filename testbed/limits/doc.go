// Package limits tries the limits that the manual states, each at its value and
// beyond it, in a process of its own with a cap on memory and processor time.
// It has only tests. `go test` runs those that are quick, and `make limits` all.
package limits
