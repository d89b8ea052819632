package docker

import (
	"archive/tar"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brinemesh/brine/agentshim/hostcmd"
	"github.com/brinemesh/brine/agentshim/hostfs"
	"github.com/brinemesh/brine/internal/pyjson"
	"github.com/brinemesh/brine/internal/value"
	"github.com/brinemesh/brine/policy/state"
)

// splitTag gives an image's repository, and its tag or digest.
func splitTag(image string) (repository, tag string) {
	if repository, digest, ok := strings.Cut(image, "@"); ok {
		return repository, digest
	}
	if repository, tag = cutLast(image); repository == "" || strings.Contains(tag, "/") {
		return image, "latest"
	}
	return repository, tag
}

// registryOf gives the host in the name of an image, or in the address of a registry.
func registryOf(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "https://"), "http://")
	host, _, _ := strings.Cut(name, "/")
	if host == "hub" || host == "index.docker.io" || !strings.ContainsAny(host, ".:") && host != "localhost" {
		return "docker.io"
	}
	return host
}

// credentials finds those for a repository's registry: in the pillar, or else where `docker login` left them.
func (e engine) credentials(repository string) http.Header {
	config, _ := hostfs.Read(hostfs.Expand(e.c.Ctx, "~/.docker/config.json")) // most hosts have none
	known := parseObject(config).Map("auths").Clone()
	for key := range e.c.Pillar.All() {
		if name := value.Str(key); name == "docker-registries" || strings.HasSuffix(name, "-docker-registries") {
			known.Update(e.c.Pillar.Map(name))
		}
	}
	wanted, header := "docker.io", http.Header{}
	if strings.Contains(repository, "/") {
		wanted = registryOf(repository)
	}
	for address := range known.All() {
		entry := known.Map(value.Str(address))
		pair, _ := base64.StdEncoding.DecodeString(entry.Text("auth"))
		user, password, _ := strings.Cut(string(pair), ":")
		if user = cmp.Or(value.Text(entry.Get("username")), user); user != "" && registryOf(value.Str(address)) == wanted {
			text, _ := pyjson.Dump(value.MapOf("username", user, "password", cmp.Or(value.Text(entry.Get("password")), password), "serveraddress", wanted), pyjson.Options{})
			header.Set("X-Registry-Auth", base64.URLEncoding.EncodeToString([]byte(text)))
		}
	}
	return header
}

func (e engine) pull(image string) (*value.Map, error) {
	repository, tag := splitTag(image)
	layers, outcome := &value.Map{}, value.MapOf("retcode", 0)
	err := e.follow("/images/create"+query("fromImage", repository, "tag", tag), e.credentials(repository), nil, func(event *value.Map) {
		status := event.Text("status")
		if kind, ok := map[string]string{"Pull complete": "Pulled", "Already exists": "Already_Pulled"}[status]; ok {
			layers.Set(kind, value.NewList(append(value.Listed(layers.Get(kind)), event.Get("id"))...))
			outcome.Set("Layers", layers)
		} else if text, ok := strings.CutPrefix(status, "Status: "); ok {
			outcome.Set("Status", text)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", image, err)
	}
	return outcome, nil
}

type imageArgs struct {
	Name       string `arg:"name,required" help:"The image, with its registry."`
	Tag        string `arg:"tag" help:"Its tag, unless name has one."`
	Build      string `arg:"build" help:"A folder of this host to build it from."`
	Dockerfile string `arg:"dockerfile" help:"The recipe in that folder, if it is not Dockerfile."`
	Load       string `arg:"load" help:"An archive to load it from: a path, or a salt:// or web address."`
	Force      bool   `arg:"force" help:"Get it although there is one."`
	patienceArgs
}

// Check implements [state.Checker].
func (a imageArgs) Check() error {
	if a.Build != "" && a.Load != "" {
		return errors.New("only one of build and load is permitted")
	}
	return nil
}

func planImage(c *state.Call, a imageArgs) (state.Plan, error) {
	e, image := a.engine(c.Call), strings.TrimSuffix(a.Name+":"+a.Tag, ":")
	old, err := e.find("images", image)
	if err != nil || old != nil && !a.Force {
		return state.Settled("Image %s already present", image), err
	}
	verb, get := "pulled", func() (*value.Map, error) { return e.pull(image) }
	if a.Build != "" {
		verb, get = "built", func() (*value.Map, error) { return &value.Map{}, e.build(a.Build, a.Dockerfile, image) }
	} else if a.Load != "" {
		verb, get = "loaded", func() (*value.Map, error) { return value.MapOf("Path", a.Load), e.load(a.Load, c.Env, image) }
	}
	return state.Plan{Report: state.Report{Comment: "Image " + image + " will be " + verb}, Apply: func() (state.Report, error) {
		changes, err := get()
		if err != nil {
			return state.Report{}, err
		}
		now, err := e.inspect("images", image)
		if err != nil || now.Get("Id") == old.Get("Id") {
			return state.Report{Comment: "Image '" + image + "' was " + verb + ", but there were no changes"}, err
		}
		changes.Update(value.MapOf("Id", now.Get("Id"), "Image", image))
		return state.Report{Comment: "Image '" + image + "' was " + verb, Changes: changes}, nil
	}}, nil
}

func archiveHeader() http.Header { return http.Header{"Content-Type": {"application/x-tar"}} }

func (e engine) load(source, env, image string) error {
	path, err := hostcmd.Fetch(e.c, source, env)
	if err != nil {
		return err
	}
	archive, err := hostfs.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	var loaded []string
	err = e.follow("/images/load", archiveHeader(), archive, func(event *value.Map) {
		if rest, ok := strings.CutPrefix(event.Text("stream"), "Loaded image"); ok {
			_, names, _ := strings.Cut(rest, ": ")
			loaded = append(loaded, strings.Split(strings.TrimSpace(names), ",")...)
		}
	})
	if err != nil || len(loaded) != 1 { // of several, one must have the name already
		return err
	}
	repository, tag := splitTag(image)
	_, err = e.post(pathOf("images", loaded[0])+"/tag"+query("repo", repository, "tag", tag), nil)
	return err
}

func (e engine) build(folder, dockerfile, image string) error {
	if !hostfs.IsDir(folder) {
		return fmt.Errorf("%s is no folder of this host", folder)
	}
	if hostfs.Exists(filepath.Join(folder, ".dockerignore")) {
		return errors.New("a .dockerignore is not supported; build from a folder that holds only what the image needs, or with cmd.run")
	}
	context, packed := io.Pipe()
	defer context.Close()
	go func() {
		archive := tar.NewWriter(packed)
		packed.CloseWithError(errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close()))
	}()
	return e.follow("/build"+query("t", image, "dockerfile", cmp.Or(dockerfile, "Dockerfile"), "rm", true), archiveHeader(), context, func(*value.Map) {})
}

// removeImages reports the tags that went, even beside an error.
func (e engine) removeImages(names []string, force bool) (*value.Map, error) {
	before, err := e.tags()
	for _, name := range names {
		err = errors.Join(err, e.remove("images", name, force))
	}
	after, unlisted := e.tags()
	gone := slices.DeleteFunc(before, func(tag string) bool { return slices.Contains(after, tag) })
	if err = errors.Join(err, unlisted); err != nil && len(gone) == 0 {
		return nil, err
	}
	return value.MapOf("Tags", gone, "retcode", 0), err
}

type noImagesArgs struct {
	removeArgs
	Images any `arg:"images" help:"Several images, in place of name."`
}

func planNoImages(c *state.Call, a noImagesArgs) (state.Plan, error) {
	e := engineOf(c.Call)
	var due []string
	for _, name := range namesOf(a.Images, a.Name) {
		if found, err := e.find("images", name); err != nil {
			return state.Plan{}, err
		} else if found != nil {
			due = append(due, name)
		}
	}
	if due == nil {
		return state.Settled("Image %s is not present", strings.Join(namesOf(a.Images, a.Name), ", ")), nil
	}
	return state.Plan{Report: state.Report{Comment: "Image " + strings.Join(due, ", ") + " will be removed"}, Apply: func() (state.Report, error) {
		changes, err := e.removeImages(due, a.Force)
		return state.Report{Comment: "Image " + strings.Join(due, ", ") + " was removed", Changes: changes}, err
	}}, nil
}
