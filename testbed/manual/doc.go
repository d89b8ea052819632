// Package manual keeps README.md and docs/ true. Its tests check that every link
// leads somewhere.
package manual
