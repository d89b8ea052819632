package archive

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/internal/proc"
)

// readOptions honours itself the options that it knows. Any other takes the real tool.
func (j *job) readOptions() error {
	j.take.NoModes = j.archive.Format == "zip" && !j.ExtractPerms
	words, err := proc.Split(j.Options)
	if j.archive.Format == "zip" {
		if j.UseUnzip || len(words) > 0 {
			j.tool = slices.Concat([]string{"unzip"}, hostcmd.Option("-P", j.Password), words)
		}
		return err
	}
	strip := regexp.MustCompile(`--strip(?:-components)?[ =](\d{1,4})\b`)
	line := strings.Join(words, " ")
	if match := strip.FindStringSubmatch(line); match != nil {
		j.archive.Strip, _ = strconv.Atoi(match[1])
	}
	needless := regexp.MustCompile(`^(-?[xvfzjJap]+|--(verbose|extract|gzip|gunzip|bzip2|xz|zstd|auto-compress|no-same-owner))$`)
	j.take.NoOwners = slices.Contains(words, "--no-same-owner")
	if slices.ContainsFunc(strings.Fields(strip.ReplaceAllString(line, "")), func(word string) bool { return !needless.MatchString(word) }) {
		letters := ""
		if !strings.HasPrefix(words[0], "-") {
			letters, words = strings.NewReplacer("x", "", "v", "", "f", "").Replace(words[0]), words[1:]
		}
		j.tool = append([]string{"tar", "xv" + letters}, words...)
	}
	return err
}

// unpack extracts, and gives the names as Salt reports them.
func (j *job) unpack() ([]string, error) {
	if j.tool == nil {
		names, err := j.archive.Extract(j.c.Ctx, j.dir, j.take)
		if j.archive.Format == "tar" && j.Options == "" {
			for i, name := range names {
				names[i] = strings.TrimRight(name, "/")
			}
		}
		return names, err
	}
	if err := j.listing.Confine(j.dir); err != nil {
		return nil, err
	}
	command := proc.Command{Argv: slices.Concat(j.tool, []string{"-f", j.archive.Path}), Dir: j.dir}
	if j.archive.Format == "zip" {
		command.Argv = slices.Concat(j.tool, []string{j.archive.Path, "-d", j.dir})
	}
	output, err := hostcmd.RunWith(j.c.Call, command)
	if output == "" {
		return nil, err
	}
	return strings.Split(output, "\n"), err
}
