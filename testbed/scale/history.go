//go:build linux

package main

import "context"

func measureHistory(ctx context.Context, s *settings, r *report) error { return nil }
