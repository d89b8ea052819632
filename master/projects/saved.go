package projects

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/brinemesh/brine/consensus"
	"github.com/brinemesh/brine/internal/saltconf"
	"github.com/brinemesh/brine/internal/tree"
	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/master/resource"
	"github.com/brinemesh/brine/master/review"
	"github.com/brinemesh/brine/master/revision"
	"github.com/brinemesh/brine/policy/access"
	"github.com/brinemesh/brine/policy/funcs"
)

// savedSource names the saved states in a revision.
const savedSource = "the saved states"

func (s *Service) defineSavedStates() {
	s.saved = resource.Define(s.config.Resources, resource.Def[client.SavedStateSpec]{
		Name: client.KindSavedState, About: "An SLS that lives in Brine, and is served as soon as it is saved.",
		Check: s.checkSaved, After: s.Catch, Foreign: s.statesFromGit,
		Saved: func(tx *consensus.Tx, _ resource.Change[client.SavedStateSpec]) error {
			tx.After(s.noteChange)
			return nil
		},
	})
}

func pathOf(name string) string { return strings.ReplaceAll(name, ".", "/") + ".sls" }

func (s *Service) checkSaved(ctx context.Context, name string, spec client.SavedStateSpec) error {
	env, path := envOf(spec.Env), pathOf(name)
	if err := revision.CheckEnv(env); err != nil {
		return err
	}
	if !tree.ValidPath(path) || strings.HasSuffix(name, ".") || strings.HasSuffix(name, ".init") || strings.HasSuffix(name, ".sls") {
		return errors.New("name it as state.apply would, such as web or web.nginx")
	}
	settings, err := s.config.Revisions.Settings(ctx, s.config.Revisions.Current())
	if err != nil {
		return err
	}
	if path == strings.TrimPrefix(settings.StateTop, "salt://") {
		if err := caller.Of(ctx).Need(access.Admin, "save the top file, which says what every node runs"); err != nil {
			return err
		}
	}
	old, exists := s.saved.Find(name)
	if option := unattendedOption(settings); option != "" && (!exists || old.Spec != spec) {
		what := "save a state while Salt's config has a " + option + ", which could run it and cannot be turned off as rules and schedules are"
		if err := caller.Of(ctx).Need(access.Admin, what); err != nil {
			return err
		}
	}
	if other, err := s.config.Reviewer.Provider(ctx, env, path); err != nil {
		return err
	} else if other != "" && other != savedSource && (!exists || envOf(old.Spec.Env) != env) {
		return apierr.Conflict("its name clashes with a state of %s: choose another, or change it there", review.Describe(other))
	}
	return s.config.Reviewer.CheckSyntax(ctx, path, spec.Content)
}

// unattendedOption names an option of Salt's config that runs things with nobody asking, or is "".
func unattendedOption(settings *saltconf.Master) string {
	switch {
	case len(settings.Reactions) > 0:
		return "reactor"
	case settings.Schedule.Len() > 0:
		return "schedule"
	}
	return ""
}

// savedTree gives the hash of the saved states' tree, or "" if there are none.
func (s *Service) savedTree(ctx context.Context) (string, error) {
	files := map[string]map[string]string{}
	for _, item := range s.saved.List() {
		env := envOf(item.Spec.Env)
		if files[env] == nil {
			files[env] = map[string]string{}
		}
		files[env][pathOf(item.Name)] = item.Spec.Content
	}
	if len(files) == 0 {
		return "", nil
	}
	var earlier []*tree.Tree
	if t, err := s.config.Revisions.Tree(ctx, s.config.Revisions.Current().Source(savedSource).States); err == nil {
		earlier = append(earlier, t)
	}
	t, err := s.config.Revisions.NewBuilder(earlier...).FinishTexts(ctx, files)
	if err != nil {
		return "", err
	}
	return t.Hash(), nil
}

// foreignStates is the answer of [Service.statesFromGit] for one revision.
type foreignStates struct {
	revision string
	list     []client.Resource
}

// maxShown bounds the contents in that list, in bytes.
const maxShown = 4 << 20

// statesFromGit lists the states that projects serve in base, and those that git-projects serve elsewhere.
func (s *Service) statesFromGit(ctx context.Context) ([]client.Resource, error) {
	current := s.config.Revisions.Current()
	s.mu.Lock()
	known := s.foreign
	s.mu.Unlock()
	if known.revision == current.ID {
		return known.list, nil
	}
	byName, room := map[string]client.Resource{}, int64(maxShown)
	for _, source := range current.Supplied() {
		if source.Name == savedSource || source.States == "" {
			continue
		}
		t, err := s.config.Revisions.Tree(ctx, source.States)
		if err != nil {
			return nil, err
		}
		env := "base"
		if !isRemote(source.Name) {
			env = t.Envs()[0]
		}
		for _, path := range t.List(env, "").Files {
			names := funcs.StateNames([]string{path})
			if len(names) == 0 || byName[names[0]].Name != "" || resource.CheckName(names[0]) != nil {
				continue
			}
			content := []byte("# This state is too large to show here.\n")
			if info, _ := t.Stat(env, path); info.Size <= room {
				if content, err = t.ReadFile(ctx, env, path); err != nil {
					return nil, err
				}
				room -= info.Size
			}
			spec, _ := json.Marshal(client.SavedStateSpec{Content: string(content), Env: env}) // texts always encode
			byName[names[0]] = client.Resource{Kind: client.KindSavedState, Name: names[0], Spec: spec, ManagedBy: source.Name}
		}
	}
	for _, item := range s.saved.List() {
		delete(byName, item.Name)
	}
	known = foreignStates{current.ID, slices.Collect(maps.Values(byName))}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.foreign = known
	return known.list, nil
}
