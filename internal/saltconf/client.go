package saltconf

import (
	"time"

	"github.com/brinemesh/brine/internal/value"
)

// Client is what a command needs of the master's config.
type Client struct {
	Config
	RootDir string `opt:"root_dir" default:"/"`
	PKIDir  string `opt:"pki_dir" default:"/etc/salt/pki/master" rooted:"true"`
	SockDir string `opt:"sock_dir" default:"/var/run/salt/master" rooted:"true"`
	Jobs
	Display
}

// Jobs are the options by which jobs are aimed and waited for.
type Jobs struct {
	Timeout          time.Duration `opt:"timeout" default:"5" help:"Seconds that commands wait for a minion."`
	GatherJobTimeout time.Duration `opt:"gather_job_timeout" default:"10" help:"Seconds that a minion has to say that it is still running a job."`
	Nodegroups       *value.Map    `opt:"nodegroups" default:"{}" help:"Named targets, for '-N' and 'N@'."`
}

// ReadClient reads the master's config in dir for a command. It passes over what
// is missing or unreadable, and checks only the options that it returns.
func ReadClient(dir string, settings ...Setting) (*Client, error) {
	r := reader{lenient: true}
	config, err := r.read(dir, "master", settings)
	if err != nil {
		return nil, err
	}
	c := &Client{Config: config}
	if err := c.bind(c, "master"); err != nil {
		return nil, err
	}
	return c, nil
}
