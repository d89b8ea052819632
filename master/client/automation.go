package client

// ScheduleSpec is the spec of a schedule: something to run by the clock, once for each slot.
type ScheduleSpec struct {
	Function   string   `json:"function" required:"true" help:"What to run, such as state.apply."`
	Args       []string `json:"args,omitempty" help:"Its arguments, each as a word of salt's command line."`
	Client     string   `json:"client,omitempty" choices:"local,runner,wheel" help:"What the function is: one of the nodes (local, unless set), a runner or a wheel function."`
	Group      string   `json:"group,omitempty" ref:"group" help:"The group to run it on."`
	Target     string   `json:"target,omitempty" help:"The nodes to run it on, in place of a group."`
	TargetType string   `json:"target_type,omitempty" help:"How the target is read; glob unless set."`
	Queue      Duration `json:"queue,omitempty" help:"How long each run waits for nodes that are away, such as 2h."`

	Every Duration `json:"every,omitempty" help:"Run at this interval, such as 30m."`
	Cron  string   `json:"cron,omitempty" help:"Run by these five fields of cron, in place of an interval."`
	Zone  string   `json:"zone,omitempty" help:"The time zone of cron, such as Europe/Berlin; UTC unless set."`
	Splay Duration `json:"splay,omitempty" help:"Delay each run by up to this long, such as 5m."`

	Site string `json:"site,omitempty" help:"Run at this site's relays, on its nodes only, also while it is cut off."`
}

// EventRuleSpec is the spec of an event-rule: something to run once for each event that matches.
type EventRuleSpec struct {
	Tag   string            `json:"tag" required:"true" help:"The events to react to, as a glob such as salt/minion/*/start."`
	Where map[string]string `json:"where,omitempty" help:"Globs that the event's data must match, by paths such as data:level."`

	Function   string   `json:"function" required:"true" help:"What to run, such as state.apply."`
	Args       []string `json:"args,omitempty" help:"Its arguments, each as a word of salt's command line. Jinja in them sees tag and data."`
	Client     string   `json:"client,omitempty" choices:"local,runner,wheel" help:"What the function is: one of the nodes (local, unless set), a runner or a wheel function."`
	Group      string   `json:"group,omitempty" ref:"group" help:"The group that the rule is for; every node unless this or a target is set."`
	Target     string   `json:"target,omitempty" help:"The nodes that the rule is for, in place of a group."`
	TargetType string   `json:"target_type,omitempty" help:"How the target is read; glob unless set."`
	RunOn      string   `json:"run_on,omitempty" choices:"sender,all" help:"Run on the event's sender if the rule is for it (sender, unless set), or on all that the rule is for."`
	Queue      Duration `json:"queue,omitempty" help:"How long each run waits for nodes that are away, such as 2h."`

	Once  bool `json:"once,omitempty" help:"React only to the first such event of each node, until its key is deleted."`
	Limit int  `json:"limit,omitempty" help:"The most reactions to one node's events in a minute; brine_reactor_limit unless set."`

	Site string `json:"site,omitempty" help:"Run at this site's relays, on its nodes only, also while it is cut off."`
}

// ReturnerSpec is the spec of a returner: a place outside the cluster that is given events or jobs.
type ReturnerSpec struct {
	Type    string   `json:"type" required:"true" choices:"webhook,pgjsonb,postgres,syslog" help:"What it is. pgjsonb and postgres write Salt's tables, with JSON as jsonb or as text."`
	Address string   `json:"address,omitempty" help:"A URL, such as https://..., postgres://salt@db/salt or udp://logs:514. Without one, syslog is the leader's own."`
	Secret  string   `json:"secret,omitempty" secret:"address" help:"The key that signs a webhook's requests, or the database's password."`
	Events  []string `json:"events,omitempty" help:"Globs of the tags that it is given."`
	Except  []string `json:"except,omitempty" help:"Globs of tags among those that it is not given."`
	Jobs    bool     `json:"jobs,omitempty" help:"Give it every job and result."`
}
