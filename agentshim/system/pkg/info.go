package pkg

import (
	"cmp"
	"errors"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/value"
)

// infoInstalled asks the package database for some fields of each package.
func infoInstalled(h host, a packagesArgs) (any, error) {
	const between, after = "\x1f", "\x1e"
	names, err := checked(a.Names)
	var command, keys []string
	switch h.manager.(type) {
	case apt:
		keys = strings.Fields("name version architecture packager group url source description")
		command = []string{"dpkg-query", "-W", "-f", "${" + strings.ReplaceAll("Package Version Architecture Maintainer Section Homepage source:Package Description", " ", "}"+between+"${") + "}" + after}
	case dnf:
		keys = strings.Fields("name version release arch vendor group url license summary description")
		command = []string{"rpm", "-q", "--queryformat", "%{" + strings.Join(keys, "}"+between+"%{") + "}" + after}
	}
	if err != nil || len(names) == 0 || command == nil {
		return nil, cmp.Or(err, errors.New("name the packages to describe; this needs dpkg or rpm"))
	}
	out, err := hostcmd.Run(h.c, append(command, names...)...)
	all := &value.Map{}
	for record := range strings.SplitSeq(out, after) {
		if fields := strings.Split(record, between); len(fields) == len(keys) {
			info := &value.Map{}
			for i, key := range keys {
				info.Set(key, fields[i])
			}
			all.Set(fields[0], info)
		}
	}
	return all, err
}
