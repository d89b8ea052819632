// Package chaos runs a cluster under a steady load and a seeded schedule of
// faults, and writes down a history for package history to judge.
//
// [Simulate] runs real masters and relays in simulated time, with simulated
// nodes. [Deploy] runs real processes and stock minions in network namespaces.
// Either way each master and relay has a real filesystem of its own, so both
// need Linux and root. docs/reference/promises.md says how to run them.
package chaos
