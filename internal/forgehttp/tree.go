package forgehttp

import (
	"errors"
	"fmt"
	"slices"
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
	if path == "" {
		_, err := list("")
		return err == nil, err
	}
	slash := strings.LastIndex(path, "/")
	entries, err := list.Folder(path[:max(slash, 0)])
	if errors.Is(err, scm.ErrGone) || errors.Is(err, ErrNotFolder) {
		return false, nil
	}
	return slices.ContainsFunc(entries, func(e scm.Entry) bool { return e.Name == path[slash+1:] }), err
}

// Folder lists a folder.
func (list Tree) Folder(path string) ([]scm.Entry, error) {
	entries, err := list(path)
	return entries, list.Confirm(path, err)
}

// Confirm turns the scm.ErrNotFound of a read of path into scm.ErrGone if the path is absent. It passes on other
// errors, and nil.
func (list Tree) Confirm(path string, err error) error {
	if path == "" || !errors.Is(err, scm.ErrNotFound) {
		return err
	}
	exists, existsErr := list.Exists(path)
	switch {
	case existsErr != nil:
		return existsErr
	case exists:
		return err
	}
	return scm.ErrGone
}

// CheckFileSize refuses a file beyond scm.MaxFileSize.
func CheckFileSize(size int64) error {
	if size > scm.MaxFileSize {
		return fmt.Errorf("%w: the file has over %d bytes", scm.ErrTooLarge, scm.MaxFileSize)
	}
	return nil
}
