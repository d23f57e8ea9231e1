package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

// fetch makes one look-up. old is its last value, and never nil.
func (s *source) fetch(ctx context.Context, need facts.Need, old *facts.Fact) (fact facts.Fact, err error) {
	timeout := lookupTimeout
	if need.Kind == facts.NeedCatalog || need.Kind == facts.NeedFolder {
		timeout = catalogTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if need.Kind == facts.NeedImage || need.Kind == facts.NeedTags {
		return fetchImage(ctx, s.inv.opts.Images, need)
	}

	s.inv.mu.Lock()
	repo := s.repo(need.Repo)
	s.inv.mu.Unlock()
	if repo == nil {
		return fact, fmt.Errorf("source %s no longer shows the repository", s.Name)
	}
	switch need.Kind {
	case facts.NeedPath:
		fact.Exists, err = s.Source.Exists(ctx, repo.Repository, need.Ref, need.Path)
	case facts.NeedChecks:
		forge, ok := s.Source.(scm.CheckSource)
		if !ok {
			return fact, fmt.Errorf("source %s has no CI results", s.Name)
		}
		fact.Checks = new(scm.Checks)
		*fact.Checks, err = forge.Checks(ctx, repo.Repository, need.Ref)
	case facts.NeedCatalog:
		fact.Catalog, err = s.fetchCatalog(ctx, repo, need, old.Catalog)
	case facts.NeedFolder:
		fact.Folder, err = s.fetchFolder(ctx, repo.Repository, need)
	case facts.NeedBranch, facts.NeedPull:
		err = s.confirm(ctx, need)
	default:
		err = fmt.Errorf("a look-up of the kind %q is unknown", need.Kind)
	}
	return fact, err
}

func fetchImage(ctx context.Context, images Images, need facts.Need) (fact facts.Fact, err error) {
	if need.Kind == facts.NeedImage {
		fact.Digest, err = images.Digest(ctx, need.Path, need.Ref)
		fact.Exists = err == nil
	} else {
		fact.Tags, err = images.Tags(ctx, need.Path)
		fact.Tags = slices.Sorted(slices.Values(fact.Tags))
	}
	if errors.Is(err, scm.ErrGone) {
		return facts.Fact{}, nil
	}
	return fact, err
}

// confirm reads a branch or pull request directly, and puts it in its repository if it exists.
func (s *source) confirm(ctx context.Context, need facts.Need) error {
	var err error
	s.update(ctx, need.Repo, lookupDelay, func(e *edit) {
		switch number, _ := strconv.Atoi(need.Ref); {
		case e.repo == nil || !e.repo.Read || e.repo.NoCode && len(e.repo.Branches) == 0:
		case need.Kind == facts.NeedBranch:
			if err = e.probeBranches(ctx, map[string]bool{strings.TrimRight(need.Ref, "~"): true}); err != nil {
				e.fail(err)
			}
		default:
			err = e.probePulls(ctx, map[int]bool{number: true})
		}
	})
	return cmp.Or(err, ctx.Err())
}

// fetchCatalog costs no call while the branch's head stands still.
func (s *source) fetchCatalog(ctx context.Context, repo *facts.Repo, need facts.Need, old *facts.Catalog) (*facts.Catalog, error) {
	name := cmp.Or(need.Ref, repo.DefaultBranch)
	branch := repo.Branch(name)
	switch {
	case repo.Unscanned:
		return nil, fmt.Errorf("the include or exclude of source %s leaves out %s", s.Name, repo.Path)
	case !repo.Read && repo.Fault != nil && repo.Fault.Passing:
		return nil, fmt.Errorf("%s is %w: %s", repo.Path, scm.ErrUnavailable, repo.Fault.Text)
	case !repo.Read && repo.Fault != nil:
		return nil, errors.New(repo.Fault.Text)
	case branch == nil:
		return nil, fmt.Errorf("%s has no branch %s", repo.Path, name)
	}
	catalog := &facts.Catalog{Repository: repo.Repository, Head: branch.SHA}
	if old == nil {
		old = &facts.Catalog{}
	}
	if old.Head == catalog.Head {
		catalog.Folders = slices.Clone(old.Folders)
	} else {
		entries, err := s.Source.Folder(ctx, repo.Repository, catalog.Head, need.Path)
		if errors.Is(err, scm.ErrGone) {
			return nil, fmt.Errorf("branch %s of %s has no folder %s", name, repo.Path, need.Path)
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if entry.Folder && !strings.HasPrefix(entry.Name, ".") {
				catalog.Folders = append(catalog.Folders, facts.CatalogFolder{Name: entry.Name})
			}
		}
		slices.SortFunc(catalog.Folders, func(a, b facts.CatalogFolder) int { return strings.Compare(a.Name, b.Name) })
	}
	each(s.Concurrency, catalog.Folders, func(folder *facts.CatalogFolder) {
		if folder.Revision != "" && folder.Fault == "" {
			return
		}
		revision, err := s.Source.LastCommit(ctx, repo.Repository, catalog.Head, path.Join(need.Path, folder.Name))
		if err == nil {
			folder.Revision, folder.Fault = revision, ""
			return
		}
		folder.Fault = err.Error()
		if i := slices.IndexFunc(old.Folders, func(f facts.CatalogFolder) bool { return f.Name == folder.Name }); i >= 0 {
			folder.Revision = old.Folders[i].Revision
		}
	})
	return catalog, nil
}

func (s *source) fetchFolder(ctx context.Context, repo scm.Repository, need facts.Need) (*facts.Folder, error) {
	folder := &facts.Folder{}
	for below := []string{""}; len(below) > 0; below = below[1:] {
		entries, err := s.Source.Folder(ctx, repo, need.Ref, path.Join(need.Path, below[0]))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			switch name := path.Join(below[0], entry.Name); {
			case !entry.Folder:
				folder.Files = append(folder.Files, name)
			case name == "values" || name == "clusters" || strings.HasPrefix(name, "values/") && strings.Count(name, "/") == 1:
				// A label's key may have a prefix, which makes a folder in values.
				below = append(below, name)
			}
		}
	}
	slices.Sort(folder.Files)
	var err error
	if slices.Contains(folder.Files, "addon.yaml") {
		folder.Spec, err = s.Source.File(ctx, repo, need.Ref, path.Join(need.Path, "addon.yaml"))
	}
	return folder, err
}
