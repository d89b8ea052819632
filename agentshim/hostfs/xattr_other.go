//go:build !linux

package hostfs

import "os"

func copyAttributes(*os.Root, string, *os.File) {}
