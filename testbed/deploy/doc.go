// Package deploy tests the ways to install Brine, as docs/install.md describes
// them, and the example of instances in a cloud. Its tests take minutes and large
// downloads, so they run only by `make packages` and `make cloud`.
package deploy
