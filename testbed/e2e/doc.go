// Package e2e tests the built programs with minions, real and simulated, each
// test in a network of its own. It has no code but its tests.
package e2e
