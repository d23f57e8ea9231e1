package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	headFile      = "head"
	lockFile      = "lock"
	segmentSuffix = ".seg"
)

// OpenDir locks a folder, which it makes if need be, and keeps the state there. Other files in it are left alone.
func OpenDir(path string) (Store, error) {
	d := &dir{path: path}
	if err := d.ensureLocked(); err != nil {
		return nil, err
	}
	return newSegmented(d, defaultLimits, nil), nil
}

// dir is a folder as a medium. The lock keeps other writers out, and a head's version is its checksum.
type dir struct {
	path string

	mu     sync.Mutex
	lock   *flock.Flock
	locked fs.FileInfo
}

// ensureLocked takes the lock, and takes it anew after its file was deleted, when the old one excludes nobody.
func (d *dir) ensureLocked() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	path := filepath.Join(d.path, lockFile)
	if info, err := os.Stat(path); err == nil && d.lock != nil && os.SameFile(info, d.locked) {
		return nil
	}
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return fmt.Errorf("make the state folder: %w", err)
	}
	lock := flock.New(path)
	if ok, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock the state folder: %w", err)
	} else if !ok {
		return fmt.Errorf("%w: stop the Offshoot that uses %s, or set another state.dir", ErrLocked, d.path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return errors.Join(fmt.Errorf("lock the state folder: %w", err), lock.Close())
	}
	if d.lock != nil {
		_ = d.lock.Close() // its file is gone
	}
	d.lock, d.locked = lock, info
	return nil
}

func (d *dir) readHead(context.Context) ([]byte, string, error) {
	data, err := os.ReadFile(filepath.Join(d.path, headFile))
	if err != nil {
		return nil, "", err
	}
	return data, checksum(data), nil
}

func (d *dir) swapHead(ctx context.Context, version string, data []byte) (string, error) {
	if err := d.ensureLocked(); err != nil {
		return "", err
	}
	path := filepath.Join(d.path, headFile)
	if err := writeDurably(path+".new", data); err != nil {
		return "", err
	}
	// Checked last, to leave a wipe the least time to slip in before the rename.
	_, present, err := d.readHead(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if present != version {
		return "", errMoved
	}
	if err := os.Rename(path+".new", path); err != nil {
		return "", err
	}
	return checksum(data), d.sync()
}

func (d *dir) list(context.Context, string) ([]string, error) {
	entries, err := os.ReadDir(d.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), segmentSuffix); ok && segmentName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (d *dir) segmentPath(name string) string { return filepath.Join(d.path, name+segmentSuffix) }

func (d *dir) read(ctx context.Context, name string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return os.ReadFile(d.segmentPath(name))
}

func (d *dir) write(_ context.Context, name string, data []byte) error {
	if err := d.ensureLocked(); err != nil {
		return err
	}
	if err := writeDurably(d.segmentPath(name), data); err != nil {
		return err
	}
	return d.sync()
}

func (d *dir) remove(_ context.Context, name string) error {
	if err := os.Remove(d.segmentPath(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *dir) howToWipe() string { return "move the folder " + d.path + " away" }

func (d *dir) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lock.Close()
}

// sync makes new names in the folder survive a power cut.
func (d *dir) sync() error {
	if runtime.GOOS == "windows" { // cannot sync a folder
		return nil
	}
	f, err := os.Open(d.path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func writeDurably(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
