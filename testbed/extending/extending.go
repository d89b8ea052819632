// Package extending holds the examples of docs/develop/extending.md. Its tests run
// each one, and check that the page shows the same code.
package extending
