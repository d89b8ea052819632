package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/brinemesh/brine/testbed/need"
	"github.com/brinemesh/brine/testbed/transcript"
)

// The marks that a transcript may carry.
const (
	markFleet  = "@fleet"  // the cases share one master and its minions, and run in order
	markStock  = "@stock"  // only for stock minions
	markNative = "@native" // the test runs the file again with brine-agent
	markConda  = "@conda"  // the cases call condaTools
)

const newestSalt = "3008"

// minions has the release of Salt that each stock minion runs.
var minions = map[string]string{"web1": newestSalt, "web2": "3007", "db1": "3006"}

var saltTools = []string{"salt", "salt-key", "salt-run", "salt-call", "salt-cp", "salt-master", "salt-api"}

var condaTools = []string{"tofu", "terraform"}

// subject is what the transcripts run against.
type subject struct {
	brine  string // the folder of Brine's programs, or "" for Salt
	salt   string // Salt's release
	native bool   // brine-agent is salt-call and every minion
}

// groups returns the chosen cases, in lists that each share a sandbox.
func (s subject) groups(suite *transcript.Suite, only *regexp.Regexp) [][]*transcript.Case {
	var groups [][]*transcript.Case
	for _, c := range suite.Cases {
		switch {
		case !only.MatchString(c.Name):
		case s.native && (c.Marked(markStock) || suite.Common.Marked(markStock)):
		case suite.Common.Marked(markFleet) && len(groups) > 0:
			groups[0] = append(groups[0], c)
		default:
			groups = append(groups, []*transcript.Case{c})
		}
	}
	return groups
}

// programs returns the file behind each command that a case may call, and the
// folders that hold them.
func (s subject) programs() (files map[string]string, folders []string, err error) {
	files = map[string]string{}
	for id, release := range minions {
		env, err := need.SaltEnv(release)
		if err != nil {
			return nil, nil, err
		}
		folders = append(folders, env)
		files["minion-"+id] = filepath.Join(env, "bin", "salt-minion")
		if release == newestSalt {
			files["pepper"] = filepath.Join(env, "bin", "pepper")
			files["stock-salt-call"] = filepath.Join(env, "bin", "salt-call")
		}
	}
	if conda := need.CondaEnv(); conda != "" {
		folders = append(folders, conda)
		for _, name := range condaTools {
			files[name] = filepath.Join(conda, "bin", name)
		}
	}
	add := s.addSalt
	if s.brine != "" {
		add = s.addBrine
	}
	folder, err := add(files)
	return files, append(folders, folder), err
}

func (s subject) addSalt(files map[string]string) (folder string, err error) {
	folder, err = need.SaltEnv(s.salt)
	for _, tool := range saltTools {
		files[tool] = filepath.Join(folder, "bin", tool)
	}
	return folder, err
}

func (s subject) addBrine(files map[string]string) (folder string, err error) {
	if folder, err = filepath.Abs(s.brine); err != nil {
		return "", err
	}
	for _, name := range []string{"brine", "brine-agent", "terraform-provider-brine"} {
		files[name] = filepath.Join(folder, name)
	}
	for _, tool := range saltTools {
		files[tool] = files["brine"]
	}
	if s.native {
		files["salt-call"] = files["brine-agent"]
		for id := range minions {
			files["minion-"+id] = files["brine-agent"]
		}
	}
	if _, err := os.Stat(files["salt-call"]); err != nil {
		return "", fmt.Errorf("%w; run `make build`", err)
	}
	return folder, nil
}
