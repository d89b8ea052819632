//go:build !linux

package idle

func releaseProgram() {}
