package keeper

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/brinemesh/brine/internal/endpoint"
	"github.com/brinemesh/brine/internal/value"
)

// maxFile is the size of the largest file that a device's functions read.
const maxFile = 16 << 20

// Masters is the way to the masters for functions that run on a device. It speaks for that device.
type Masters struct{}

func (d *device) pack(data any) (value.Packed, error) {
	packed, err := value.Pack(data)
	if err != nil {
		return nil, err
	}
	return d.now().secrets.Hide(packed)
}

// Event fires an event, with the data laid out as a minion's is.
func (Masters) Event(ctx context.Context, tag string, data any) error {
	d := deviceOf(ctx)
	if !endpoint.MayFire(d.id, tag) {
		return fmt.Errorf("a node may not fire the tag %.80q", tag)
	}
	packed, err := d.pack(value.MapOf("id", d.id, "tag", tag, "data", data, "pretag", nil, "cmd", "_minion_event"))
	if err != nil {
		return err
	}
	return d.Site.Event(ctx, d.id, tag, packed)
}

// Call makes one of Salt's other requests, such as _mine.
func (Masters) Call(ctx context.Context, command string, load *value.Map) (any, error) {
	d := deviceOf(ctx)
	packed, err := d.pack(load)
	if err == nil {
		packed, err = d.Site.Call(ctx, d.id, command, packed)
	}
	if err != nil {
		return nil, err
	}
	return packed.Unpack()
}

// Get implements funcs.Mine.
func (m Masters) Get(ctx context.Context, target any, targetType string, function any) (*value.Map, error) {
	reply, err := m.Call(ctx, "_mine_get", value.MapOf("tgt", target, "tgt_type", targetType, "fun", function))
	data, _ := reply.(*value.Map)
	return data.Clone(), err
}

// files is the state tree that a device is to read, as a funcs.ServedFiles.
type files struct{ *device }

func (f files) Envs(ctx context.Context) ([]string, error) {
	tree, err := f.Site.Files(ctx, f.id)
	if err != nil {
		return nil, err
	}
	return tree.Envs(), nil
}

func (f files) Options(ctx context.Context) (*value.Map, error) {
	tree, err := f.Site.Files(ctx, f.id)
	if err != nil {
		return nil, err
	}
	return tree.Options().Map()
}

func (f files) List(ctx context.Context, env string) ([]string, error) {
	tree, err := f.Site.Files(ctx, f.id)
	if err != nil {
		return nil, err
	}
	return tree.List(env, "").Files, nil
}

func (f files) Read(ctx context.Context, env, path string) ([]byte, error) {
	tree, err := f.Site.Files(ctx, f.id)
	if err != nil {
		return nil, err
	}
	info, ok := tree.Stat(env, path)
	if !ok {
		return nil, fmt.Errorf("salt://%s in environment '%s': %w", path, env, fs.ErrNotExist)
	}
	if info.Size > maxFile {
		return nil, fmt.Errorf("salt://%s is larger than %d MiB, the limit for a device", path, maxFile>>20)
	}
	data := make([]byte, 0, info.Size)
	for int64(len(data)) < info.Size {
		chunk, err := tree.Read(ctx, env, path, int64(len(data)), int(info.Size)-len(data))
		if err != nil {
			return nil, err
		}
		data = append(data, chunk...)
	}
	return data, nil
}
