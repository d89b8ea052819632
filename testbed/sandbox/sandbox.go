// Package sandbox runs commands on a throwaway copy of the root filesystem, with
// their own processes and loopback as their only network. They may use Salt's
// default paths and ports, or add users and packages, and leave no trace.
//
// It guards against accidents, not against hostile code. It needs root,
// util-linux and iproute2. Start at [New].
package sandbox

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// initScript is process 1. It builds the copy in the folder $0, with the folders
// in its arguments visible, and then reaps orphans until its input ends.
const initScript = `
mount -t tmpfs tmpfs "$0"; cd "$0"; mkdir upper work fs
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work fs
mount -t proc proc fs/proc; mount --rbind /dev fs/dev; mount -t sysfs -o ro sysfs fs/sys
mount -t tmpfs tmpfs fs/run; mount -t tmpfs tmpfs fs/srv
for dir; do mkdir -p "fs$dir"; mount --bind -o ro "$dir" "fs$dir"; done
ip link set lo up; echo box >fs/proc/sys/kernel/hostname
exec chroot fs sh -c 'cd /srv; echo ready; cat; exit'`

const systemPath = "/usr/sbin:/usr/bin:/sbin:/bin"

// Box is one sandbox. Its host name is "box", and /run and /srv start empty.
type Box struct {
	init    *exec.Cmd
	hold    io.Closer // the box lives while this is open, so it never outlives us
	scratch string
}

// New starts a box. It sees the root filesystem but no other mounts, except for
// the given absolute folders, which are read-only.
func New(visible ...string) (*Box, error) {
	scratch, err := os.MkdirTemp("", "sandbox")
	if err != nil {
		return nil, err
	}
	b := &Box{scratch: scratch}
	if err := b.start(visible); err != nil {
		return nil, errors.Join(fmt.Errorf("start a sandbox, which takes root: %w", err), os.Remove(scratch))
	}
	return b, nil
}

func (b *Box) start(visible []string) (err error) {
	var stderr bytes.Buffer
	b.init = exec.Command("sh", append([]string{"-ec", initScript, b.scratch}, visible...)...)
	b.init.Env, b.init.Stderr = []string{"PATH=" + systemPath}, &stderr
	b.init.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS,
		Unshareflags: syscall.CLONE_NEWNS, // given here, it also makes every mount private
	}
	if b.hold, err = b.init.StdinPipe(); err != nil {
		return err
	}
	ready, err := b.init.StdoutPipe()
	if err != nil {
		return err
	}
	if err := b.init.Start(); err != nil {
		return err
	}
	if !bufio.NewScanner(ready).Scan() {
		err := b.init.Wait()
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	return nil
}

// Close ends every process in the box and discards its files.
func (b *Box) Close() error {
	return errors.Join(b.hold.Close(), b.init.Wait(), os.Remove(b.scratch))
}

// Command prepares a program to run in the box, in /srv, with umask 022 and
// nothing but PATH in its environment.
func (b *Box) Command(ctx context.Context, argv ...string) *exec.Cmd {
	enter := []string{
		"--target", strconv.Itoa(b.init.Process.Pid), "--mount", "--uts", "--net", "--pid", "--root", "--wd",
		"/bin/sh", "-c", `umask 022; exec "$@"`, "sh",
	}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, argv...)...)
	cmd.Env = []string{"PATH=" + systemPath}
	return cmd
}

// File is a file's text, or a symbolic link if Link is set.
type File struct{ Path, Text, Link string }

// Put writes files in place of any that are there, and makes their folders.
func (b *Box) Put(ctx context.Context, files ...File) error {
	if len(files) == 0 {
		return nil
	}
	// Unpacked inside, no path can lead out of the box by way of a link.
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := tar.Header{Name: f.Path, Mode: 0o644, Size: int64(len(f.Text)), Linkname: f.Link}
		if f.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		if err := w.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := io.WriteString(w, f.Text); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	unpack := b.Command(ctx, "tar", "--extract", "--absolute-names", "--touch")
	unpack.Stdin = &archive
	if out, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("put files in the sandbox: %w: %s", err, out)
	}
	return nil
}
