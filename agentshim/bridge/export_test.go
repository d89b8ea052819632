package bridge

import "github.com/brinemesh/brine/internal/endpoint"

// Sweep has a minion sweep its copies now.
func Sweep(n endpoint.Node) { n.(*node).sweep() }
