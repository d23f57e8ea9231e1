package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/offshoot/offshoot/scm"
)

// folder is the catalog of the repositories below a folder. An ID is the path below it, less ".git".
type folder struct {
	root string
}

func newFolder(root string) (folder, error) {
	root, err := filepath.Abs(root)
	return folder{root}, err
}

func (f folder) ownID() string { return strings.TrimSuffix(filepath.Base(f.root), ".git") }

func (f folder) describe(id, dir string) scm.Repository {
	address := (&url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(dir))}).String()
	return scm.Repository{ID: id, Path: id, Organization: f.ownID(), SSHURL: address, HTTPSURL: address}
}

func (f folder) list(ctx context.Context) ([]scm.Repository, error) {
	var repos []scm.Repository
	seen := map[string]bool{}
	// With the separator, a root that is a link is followed.
	err := filepath.WalkDir(f.root+string(filepath.Separator), func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		// A link counts when it leads to a repository, but is not searched. lost+found is for root alone.
		if entry.Type().IsRegular() || entry.Name() == "lost+found" {
			return skip(entry)
		}
		if is, err := isRepository(dir); !is {
			return err
		}
		below, err := filepath.Rel(f.root, dir)
		id := strings.TrimSuffix(filepath.ToSlash(below), ".git")
		if below == "." {
			id = f.ownID()
		}
		if err != nil {
			return err
		}
		if !seen[id] {
			seen[id] = true
			repos = append(repos, f.describe(id, dir))
		}
		return skip(entry)
	})
	if err != nil {
		return nil, folderError(err)
	}
	return repos, nil
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (f folder) find(id string) (scm.Repository, repository, error) {
	var candidates, found []string
	switch single, err := isRepository(f.root); {
	case err != nil:
		return scm.Repository{}, nil, folderError(err)
	case single && id == f.ownID():
		candidates = []string{f.root}
	case !single && filepath.IsLocal(id):
		candidates = []string{filepath.Join(f.root, id), filepath.Join(f.root, id+".git")}
	}
	for _, dir := range candidates {
		is, err := isRepository(dir)
		if err != nil {
			return scm.Repository{}, nil, folderError(err)
		}
		if is {
			found = append(found, dir)
		}
	}
	switch len(found) {
	case 0:
		return scm.Repository{}, nil, fmt.Errorf("%w: %s holds no such repository", scm.ErrNotFound, f.root)
	case 1:
		return f.describe(id, found[0]), onDisk(found[0]), nil
	}
	return scm.Repository{}, nil, fmt.Errorf("both %s and %s.git are repositories; rename one", id, id)
}

// isRepository also knows a damaged one, which would otherwise seem to have been deleted.
func isRepository(dir string) (bool, error) {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return false, nil
	case strings.HasSuffix(dir, ".git"):
		return true, nil
	case err != nil:
		return false, err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	hasFile := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name && !e.IsDir() })
	}
	return has(".git") || ((hasFile("HEAD") || hasFile("config")) && (has("objects") || has("refs"))), nil
}

func folderError(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("%w: %w", scm.ErrNotFound, err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w: %w", scm.ErrDenied, err)
	}
	return fmt.Errorf("%w: %w", scm.ErrUnavailable, err)
}
