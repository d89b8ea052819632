//go:build !windows

package service

// serviceManager is Windows's own, and nil elsewhere.
func serviceManager() initSystem { return nil }
