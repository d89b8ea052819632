package releases

import (
	"fmt"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/brinemesh/brine/master/client"
)

// older is false if either version is unknown, or that of a build which is no release.
func older(a, b string) bool {
	return semver.IsValid(a) && semver.IsValid(b) && semver.Compare(a, b) < 0
}

// behind finds one of some that is older than a version.
func behind(some []client.Installation, version string) (found client.Installation, is bool) {
	i := slices.IndexFunc(some, func(in client.Installation) bool { return older(in.Version, version) })
	if i < 0 {
		return found, false
	}
	return some[i], true
}

// above gives, for each site, the masters and relays that go before its agents.
func above(r client.Releases) func(site string) []client.Installation {
	bySite := map[string][]client.Installation{}
	for _, relay := range r.Relays {
		bySite[relay.Site] = append(bySite[relay.Site], relay)
	}
	return func(site string) []client.Installation { return slices.Concat(r.Masters, bySite[site]) }
}

// Warnings says where the order is broken, with one line for a site's agents.
func Warnings(r client.Releases) (warnings []string) {
	for _, m := range r.Masters {
		if old, is := behind(r.Masters, m.Version); is {
			warnings = append(warnings, fmt.Sprintf("%s runs %s and %s runs %s: upgrade the other masters, one at a time, and use nothing new until then",
				m.Name, m.Version, old.Name, old.Version))
			break
		}
	}
	for _, relay := range r.Relays {
		if old, is := behind(r.Masters, relay.Version); is {
			warnings = append(warnings, fmt.Sprintf("%s runs %s, ahead of %s with %s: masters go before relays", relay.Name, relay.Version, old.Name, old.Version))
		}
	}
	servers, told := above(r), map[string]bool{}
	for _, node := range r.Nodes {
		if old, is := behind(servers(node.Site), node.Version); is && !told[node.Site] {
			told[node.Site] = true
			warnings = append(warnings, fmt.Sprintf("%s runs %s, ahead of %s with %s: masters and relays go before agents", node.Name, node.Version, old.Name, old.Version))
		}
	}
	return warnings
}

// Obstacle says why it is too early to give some agents a version, or returns nil.
func Obstacle(r client.Releases, agents []client.Installation, version string) error {
	servers := above(r)
	for _, agent := range agents {
		if older(version, agent.Version) {
			continue // on the way back, agents go first
		}
		for _, m := range r.Masters {
			if !m.Up {
				return fmt.Errorf("%s is down, so its version is not known: masters go before agents", m.Name)
			}
		}
		if old, is := behind(servers(agent.Site), version); is {
			return fmt.Errorf("%s still runs %s: masters and relays go to %s before agents", old.Name, old.Version, version)
		}
	}
	return nil
}
