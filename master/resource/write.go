package resource

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/brinemesh/brine/master/apierr"
	"github.com/brinemesh/brine/master/audit"
	"github.com/brinemesh/brine/master/caller"
	"github.com/brinemesh/brine/master/client"
	"github.com/brinemesh/brine/policy/access"
)

// The actions of a [client.ResourceChange].
const (
	created   = "created"
	changed   = "changed"
	unchanged = "unchanged"
	deleted   = "deleted"
	enabled   = "enabled"
	disabled  = "disabled"
)

// Apply creates or replaces resources: all of them, or none.
func (s *Store) Apply(ctx context.Context, request client.ApplyRequest) ([]client.ResourceChange, error) {
	names := make([]client.Ref, len(request.Resources))
	for i, r := range request.Resources {
		names[i] = client.Ref{Kind: r.Kind, Name: r.Name}
	}
	return s.change(ctx, "apply", names, request.DryRun, func(i int, k *kind, old row) (row, error) {
		wanted := request.Resources[i]
		if request.Create && old.Hash != "" {
			return old, apierr.Conflict("it exists already: choose another name, or change that one (in Terraform, import it)")
		}
		if err := stillAt(old, wanted.Hash); err != nil {
			return old, err
		}
		next, err := s.prepare(ctx, k, wanted, old)
		if err != nil {
			return old, err
		}
		return k.switched(caller.Of(ctx), old, next, wanted.Enabled)
	})
}

// Delete removes resources: all of them, or none.
func (s *Store) Delete(ctx context.Context, names ...client.Ref) ([]client.ResourceChange, error) {
	return s.change(ctx, "delete", names, false, func(_ int, k *kind, old row) (row, error) { return row{}, k.exists(old) })
}

// Switch turns a resource on or off.
func (s *Store) Switch(ctx context.Context, name client.Ref, request client.SwitchRequest) ([]client.ResourceChange, error) {
	return s.change(ctx, "switch", []client.Ref{name}, false, func(_ int, k *kind, old row) (row, error) {
		if err := k.exists(old); err != nil {
			return old, err
		}
		if err := stillAt(old, request.Hash); err != nil {
			return old, err
		}
		// Apply lets anybody repeat that a resource is on, so that what `brine get` prints can be applied.
		if err := caller.Of(ctx).Need(access.Admin, "turn it on"); err != nil && request.Enabled {
			return old, err
		}
		return k.switched(caller.Of(ctx), old, old, &request.Enabled)
	})
}

func (k *kind) exists(r row) error {
	if r.Hash == "" {
		return apierr.NotFound("there is none of that name: list them with `brine get %s`", k.Name)
	}
	return nil
}

func stillAt(r row, hash string) error {
	if hash != "" && hash != r.Hash {
		return apierr.Conflict("it has changed since it was read: read it again, or leave out the hash")
	}
	return nil
}

// change has edit give the next row of each resource, and commits them together.
func (s *Store) change(ctx context.Context, verb string, names []client.Ref, dryRun bool, edit func(i int, k *kind, old row) (row, error)) ([]client.ResourceChange, error) {
	if len(names) == 0 || len(names) > MaxAtOnce {
		return nil, apierr.Invalid("a request takes 1 to %d resources, not %d", MaxAtOnce, len(names))
	}
	s.writing.Lock()
	b, err := s.draft(ctx, verb, names, edit)
	var changes []client.ResourceChange
	if err == nil {
		b.DryRun = dryRun
		changes, err = s.commit.Submit(ctx, b)
	}
	s.writing.Unlock()
	if errors.Is(err, errDryRun) {
		return changes, nil
	}
	if err != nil {
		return nil, err
	}
	return changes, s.follow(ctx, changes)
}

func (s *Store) draft(ctx context.Context, verb string, names []client.Ref, edit func(int, *kind, row) (row, error)) (batch, error) {
	b, size := batch{By: audit.By(ctx)}, 0
	for i, name := range names {
		k, err := s.kind(name.Kind)
		if err != nil {
			return b, err
		}
		if slices.Contains(names[:i], name) {
			return b, apierr.Invalid("%s is given twice: keep one", name)
		}
		old, next := s.row(ref(name)), row{}
		if err = k.writable(ctx, name.Name, old); err == nil {
			next, err = edit(i, k, old)
		}
		if err = about(name, err); client.HasCode(err, client.CodeForbidden) {
			return b, s.config.Audit.Refuse(ctx, err, k.Name+"."+verb, name.Name)
		} else if err != nil {
			return b, err
		}
		if size += next.size(); size > MaxBytesAtOnce {
			return b, apierr.Invalid("the resources have more than %d MiB: apply them in parts", MaxBytesAtOnce>>20)
		}
		b.Steps = append(b.Steps, step{Ref: ref(name), Seen: old.Hash, Next: next})
	}
	if caller.Of(ctx).Rights.Has(access.Admin) {
		return b, nil
	}
	return b, s.turnOffUsers(ctx, &b)
}

// about names the resource in an error. One without a code is the fault of the spec.
func about(name client.Ref, err error) error {
	if err == nil {
		return nil
	}
	refusal := apierr.Invalid("%s '%.200s': %v", name.Kind, name.Name, err)
	if coded, ok := errors.AsType[*client.Error](err); ok {
		refusal.Status, refusal.Code = coded.Status, coded.Code
	}
	return refusal
}

func (k *kind) writable(ctx context.Context, name string, old row) error {
	if err := caller.Of(ctx).Need(access.Right(k.Write), "change it"); err != nil {
		return err
	}
	if old.Hash != "" {
		return k.guard(ctx, old)
	}
	foreign, err := k.foreign(ctx)
	if i := slices.IndexFunc(foreign, func(r client.Resource) bool { return r.Name == name }); i >= 0 {
		return apierr.Conflict("it belongs to %s: change it there", foreign[i].ManagedBy)
	}
	return err
}

// CheckName refuses a name that no resource may have.
func CheckName(name string) error {
	plain := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	odd := func(r rune) bool { return !plain(r) && !strings.ContainsRune("-.@", r) }
	if strings.IndexFunc(name, plain) != 0 || len(name) > MaxName || strings.ContainsFunc(name, odd) {
		return apierr.Invalid("a name has 1 to %d bytes: a letter, a digit or _, and then those or - . @", MaxName)
	}
	return nil
}

// prepare checks a resource, and makes its row.
func (s *Store) prepare(ctx context.Context, k *kind, wanted client.Resource, old row) (next row, err error) {
	if err := CheckName(wanted.Name); err != nil {
		return next, err
	}
	if len(wanted.Spec) > MaxSpec {
		return next, fmt.Errorf("the spec has %d bytes, and the limit is %d", len(wanted.Spec), MaxSpec)
	}
	var r reader
	spec, err := r.object("spec", wanted.Spec, k.Fields)
	if err != nil {
		return next, err
	}
	next = row{ref: ref{k.Name, wanted.Name}, Refs: r.refs}
	if next.Secrets, err = s.seal(next.ref, spec, k.Fields, old); err != nil {
		return next, err
	}
	if next.Spec, err = k.canonical(spec.json()); err != nil {
		return next, err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %x", next.Spec, next.Secrets))
	next.Hash = hex.EncodeToString(sum[:16])
	unsealed, err := s.unseal(next)
	if err != nil {
		return next, err
	}
	return next, k.check(ctx, wanted.Name, unsealed)
}

func (r row) size() int {
	n := len(r.Spec)
	for _, sealed := range r.Secrets {
		n += len(sealed)
	}
	return n
}

// follow runs the After of each kind that has changed.
func (s *Store) follow(ctx context.Context, changes []client.ResourceChange) error {
	done := map[string]bool{}
	for _, c := range changes {
		if c.Action == unchanged || done[c.Kind] {
			continue
		}
		done[c.Kind] = true
		if err := s.kinds[c.Kind].after(ctx); err != nil {
			return apierr.Uncertain("%s is %s, but that has yet to take effect: %v", c.Ref, c.Action, err)
		}
	}
	return nil
}
