package gitlab

import (
	"context"
	"errors"
	"fmt"

	sdk "github.com/xanzy/go-gitlab"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type treeEntry struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (e treeEntry) key() string { return e.Name }

// errUnlisted is a folder below the root that GitLab does not list. Its parent has the evidence.
var errUnlisted = fmt.Errorf("%w: the folder is not listed", scm.ErrNotFound)

func (s *Source) tree(ctx context.Context, repo scm.Repository, sha string) forgehttp.Tree {
	return func(name string) ([]scm.Entry, error) {
		options := &sdk.ListTreeOptions{ListOptions: byKeyset, Ref: &sha, Path: optional(name)}
		found, err := list[treeEntry]{s, projectPath(repo) + "/repository/tree", options}.all(ctx)
		// A missing folder is a 404 in some versions and an empty list in others.
		if name != "" && (errors.Is(err, scm.ErrNotFound) || (err == nil && len(found) == 0)) {
			return nil, errUnlisted
		}
		if err != nil {
			return nil, err
		}
		entries := make([]scm.Entry, len(found))
		for i, e := range found {
			entries[i] = scm.Entry{Name: e.Name, Folder: e.Type == "tree"}
		}
		return entries, nil
	}
}

// treeError makes a passing fault of a folder that is not listed, though its parent has it.
func treeError(err error) error {
	if errors.Is(err, errUnlisted) {
		return forgehttp.ErrUnexpected
	}
	return err
}

// Exists implements scm.Contents.
func (s *Source) Exists(ctx context.Context, repo scm.Repository, sha, name string) (_ bool, err error) {
	defer forgehttp.Wrap(&err, "look for %s in %s", name, repo.Path)
	exists, err := s.tree(ctx, repo, sha).Exists(name)
	return exists, treeError(err)
}

// Folder implements scm.Contents.
func (s *Source) Folder(ctx context.Context, repo scm.Repository, sha, name string) (_ []scm.Entry, err error) {
	defer forgehttp.Wrap(&err, "list folder %q of %s", name, repo.Path)
	entries, err := s.tree(ctx, repo, sha).Folder(name)
	return entries, treeError(err)
}

// File implements scm.Contents. It reads the JSON form, as a raw file cannot be told from a proxy's sign-in page.
func (s *Source) File(ctx context.Context, repo scm.Repository, sha, name string) ([]byte, error) {
	var file struct {
		Size     int    `json:"size"`
		Encoding string `json:"encoding"`
		Content  []byte `json:"content"`
	}
	// Base64 makes a file a third longer.
	ctx = forgehttp.WithLimits(ctx, forgehttp.Limits{BodySize: 2 * scm.MaxFileSize})
	_, err := s.get(ctx, projectPath(repo)+"/repository/files/"+escape(name), &sdk.GetFileOptions{Ref: &sha}, nil, &file)
	switch {
	case notFound(err, "File"):
		err = scm.ErrGone
	case errors.Is(err, scm.ErrTooLarge) || file.Size > scm.MaxFileSize:
		err = forgehttp.CheckFileSize(scm.MaxFileSize + 1)
	case err != nil:
	case file.Encoding != "base64" || len(file.Content) != file.Size:
		err = forgehttp.ErrUnexpected
	default:
		return file.Content, nil
	}
	return nil, fmt.Errorf("read file %s of %s: %w", name, repo.Path, err)
}

// LastCommit implements scm.Contents. It keeps to first parents: GitLab runs git log --follow, which otherwise skips a
// merge that joined two changes to the path, and gives a commit that has only one of them.
func (s *Source) LastCommit(ctx context.Context, repo scm.Repository, sha, name string) (string, error) {
	options := &sdk.ListCommitsOptions{
		ListOptions: sdk.ListOptions{PerPage: 1}, RefName: &sha, Path: optional(name), FirstParent: new(true),
	}
	p, err := list[commit]{s, projectPath(repo) + "/repository/commits", options}.page(ctx, "")
	if err == nil && len(p.items) > 0 {
		return p.items[0].ID, nil
	}
	if err == nil {
		// An unknown commit gives an empty list too.
		switch exists, findErr := s.tree(ctx, repo, sha).Exists(name); {
		case findErr != nil:
			err = treeError(findErr)
		case exists:
			err = forgehttp.ErrUnexpected
		default:
			err = scm.ErrGone
		}
	}
	return "", fmt.Errorf("find the last commit of %q in %s: %w", name, repo.Path, err)
}

// optional leaves an empty parameter out of a request.
func optional(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
