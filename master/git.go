package master

import (
	"github.com/brinemesh/brine/master/projects"
	"github.com/brinemesh/brine/master/review"
)

// wireGit adds Git projects, saved states, and the runners that fetch Salt's remotes.
func (m *Master) wireGit() (err error) {
	m.Projects, err = projects.Open(projects.Config{
		Group: m.Cluster.Group, Resources: m.Resources, Revisions: m.Revisions, Audit: m.Audit, Events: m.Events,
		Reviewer: &review.Reviewer{Revisions: m.Revisions, Pillars: m.Pillars, Fleet: m.Fleet},
		Scratch:  m.Cluster.Dir.Join("fetching"), Log: m.Log,
	})
	m.Runners = append(m.Runners, m.Projects.Runners()...)
	return err
}
