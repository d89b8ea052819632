package master

import (
	"context"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/identity"
	"github.com/brinemesh/brine/internal/sitewire"
	"github.com/brinemesh/brine/master/api"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/autosign"
	"github.com/brinemesh/brine/master/cluster"
	"github.com/brinemesh/brine/master/devices"
	"github.com/brinemesh/brine/master/doctor"
	"github.com/brinemesh/brine/master/events"
	"github.com/brinemesh/brine/master/fleet"
	"github.com/brinemesh/brine/master/jobs"
	"github.com/brinemesh/brine/master/leader"
	"github.com/brinemesh/brine/master/releases"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/master/sites"
	"github.com/brinemesh/brine/master/status"
	"github.com/brinemesh/brine/master/tokens"
)

// wire gives the cluster every feature.
func (m *Master) wire(config Config) (err error) {
	c, log := m.Cluster, config.Log
	m.Log, m.Events = log, events.Open(c.Group)
	m.Audit = audit.Open(c.Group, log)
	m.Resources = resource.Open(resource.Config{Group: c.Group, Sealer: c, Audit: m.Audit, Events: m.Events})
	m.Fleet = fleet.Open(c.Group, c, m.Events)
	m.Office = leader.New(c.Group, m.Fleet.Presence.Reset, m.Fleet.Presence.Lapse)
	m.Devices = devices.Open(devices.Config{Group: c.Group, Sealer: c, Fleet: m.Fleet, Events: m.Events, Home: config.home(), Log: log})
	m.Tokens = tokens.Open(c.Group, m.Events)
	pillarSources, gpgKeys, err := config.pillarPlaces()
	if err != nil {
		return err
	}
	m.Revisions, err = revision.New(revision.Config{Group: c.Group, Blobs: c.Blobs, Sealer: c, Conf: config.Salt, PillarFolders: pillarSources, Log: log})
	if err != nil {
		return err
	}
	services := m.wirePillar(config, gpgKeys)
	if err := m.wireGit(); err != nil {
		return err
	}
	m.Jobs = jobs.Open(jobs.Config{
		Group: c.Group, Blobs: c.Blobs, Fleet: m.Fleet, Events: m.Events, Revisions: m.Revisions, Retention: m.retention, Wall: config.Wall, Log: log,
		Generation: c.Generation(),
	})
	m.wireGate(config)
	m.wireCalls()
	m.Status = &status.Reporter{Cluster: c, Fleet: m.Fleet, Jobs: m.Jobs, Revisions: m.Revisions, Retention: m.retention}
	m.Releases = releases.Census{Own: config.Release, Cluster: c, Fleet: m.Fleet}
	m.wireAutomation(services)
	m.wireRollouts(config)
	judge := &autosign.Judge{Group: c.Group, Revisions: m.Revisions, Conf: config.Salt, Log: log}
	relays := &sites.Server{
		Office: m.Office, Fleet: m.Fleet, Jobs: m.Jobs, Revisions: m.Revisions, Groups: m.Groups, Control: m.Control, Autosign: judge.Decide,
		Pillar: m.Pillars.Answer, Devices: m.Devices.Held, Grants: m.wireGrants().For, Services: services, Log: log,
	}
	m.wireAccess(config)
	m.API = api.New(m.Config)

	c.HandleAll(identity.RoleRelay, relays.RelayStreams())
	c.HandleAll(identity.RoleRelay, m.Devices.RelayStreams())
	c.HandleAll(identity.RoleMaster, relays.MasterStreams())
	c.HandleAll(identity.RoleMaster, m.API.MasterStreams())
	c.HandleAll(identity.RoleMaster, judge.Streams())
	c.HandleAll(identity.RoleMaster, m.Revisions.Streams())
	c.HandleAll(identity.RoleMaster, doctor.Doctor{Reporter: m.Status}.MasterStreams())
	c.HandleAll(identity.RoleMaster, m.Releases.MasterStreams())
	c.OnRemove(func(tx *consensus.Tx, member cluster.Member) {
		m.Events.Append(tx, events.New("brine/"+member.Role+"/remove", sitewire.At(member.Removed), "name", member.Name, "user", member.RemovedBy))
		audit.Append(tx, audit.Actor{Time: sitewire.At(member.Removed), User: member.RemovedBy}.Did(member.Role+".remove", member.Name))
		fleet.ForgetAddress(tx, member.Site, member.Name)
		m.Jobs.Retire(tx, member.Name, member.Removed)
		tx.After(func() { m.Fleet.Presence.Forget(member.Name) })
	})
	return nil
}

// home is the site that the master's Salt config gives its own relay, or "".
func (c Config) home() string {
	if c.Salt == nil {
		return ""
	}
	return c.Salt.BrineSite
}

func (m *Master) retention(ctx context.Context) (jobs.Retention, error) {
	settings, err := m.Revisions.Settings(ctx, m.Revisions.Current())
	if err != nil {
		return jobs.Retention{}, err
	}
	keep := jobs.Retention{Age: settings.KeepJobs, Bytes: settings.BrineJobBytes}
	if keep.Age > 0 {
		keep.Age += m.Returners.Waiting()
	}
	return keep, nil
}
