package forgehttp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/offshoot/offshoot/scm"
)

// Paths that exist, but not as what was asked for.
var (
	ErrNotFolder = errors.New("it is not a folder")
	ErrNotFile   = errors.New("it is not a regular file")
)

// Tree lists a folder of one commit, and fails with scm.ErrNotFound for a 404 and with ErrNotFolder for a file.
// Its methods do not trust a 404, which a hidden repository gives too: a path is gone only when a folder above it
// has been listed without it.
type Tree func(path string) ([]scm.Entry, error)

// Exists reports whether path is a file or a folder.
func (list Tree) Exists(path string) (bool, error) {
	_, err := list.find(path)
	if errors.Is(err, scm.ErrGone) {
		return false, nil
	}
	return err == nil, err
}

// Folder lists a folder.
func (list Tree) Folder(path string) ([]scm.Entry, error) {
	entries, err := list(path)
	if path == "" || !errors.Is(err, scm.ErrNotFound) {
		return entries, err
	}
	entry, findErr := list.find(path)
	if findErr == nil && !entry.Folder {
		return nil, ErrNotFolder
	}
	return nil, cmp.Or(findErr, err)
}

// Confirm turns the scm.ErrNotFound of a read of path into scm.ErrGone if the path is absent. It passes on other
// errors, and nil.
func (list Tree) Confirm(path string, err error) error {
	if path == "" || !errors.Is(err, scm.ErrNotFound) {
		return err
	}
	_, findErr := list.find(path)
	return cmp.Or(findErr, err)
}

// find looks for path in the folder above it.
func (list Tree) find(path string) (scm.Entry, error) {
	if path == "" {
		_, err := list("")
		return scm.Entry{Folder: true}, err
	}
	slash := strings.LastIndex(path, "/")
	entries, err := list.Folder(path[:max(slash, 0)])
	if err != nil && !errors.Is(err, ErrNotFolder) {
		return scm.Entry{}, err
	}
	for _, entry := range entries {
		if entry.Name == path[slash+1:] {
			return entry, nil
		}
	}
	return scm.Entry{}, scm.ErrGone
}

// CheckFileSize refuses a file beyond scm.MaxFileSize.
func CheckFileSize(size int64) error {
	if size > scm.MaxFileSize {
		return fmt.Errorf("%w: the file has over %d bytes", scm.ErrTooLarge, scm.MaxFileSize)
	}
	return nil
}
