// Package migration tests the way from Salt to Brine and back, as docs/migrate.md
// describes it, with real Salt in a sandbox. Only systemd is a stand-in.
package migration
