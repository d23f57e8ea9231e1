package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

// commit holds whichever fields of a commit a query selects.
type commit struct {
	OID     string `json:"oid"`
	History *struct {
		Nodes []commit `json:"nodes"`
	} `json:"history"`
	Rollup *rollup `json:"statusCheckRollup"`
}

// commitField selects fields of the commit $sha.
func commitField(fields string) string {
	return `commit: object(oid: $sha) { ... on Commit { oid ` + fields + ` } }`
}

var errNoCommit = fmt.Errorf("the commit is %w", scm.ErrNotFound)

func (c *commit) shown() bool { return c != nil && c.OID != "" }

// object is a file or a folder.
type object struct {
	Type    string `json:"__typename"`
	OID     string `json:"oid"`
	Size    int    `json:"byteSize"`
	Text    string `json:"text"`
	Entries []struct {
		Name string `json:"name"`
		Type string `json:"type"`
	} `json:"entries"`
}

// object reads a path together with its commit, without which a null proves nothing.
func (s *Source) object(ctx context.Context, repo scm.Repository, sha, name, fields string) (*object, error) {
	query := repositoryQuery(`$sha: GitObjectID!, $path: String!`, commitField("")+` object(expression: $path) { __typename `+fields+` }`)
	r, err := s.read(ctx, repo, query, variables{"sha": sha, "path": sha + ":" + name})
	switch {
	case err != nil:
		return nil, err
	case !r.Commit.shown():
		return nil, errNoCommit
	case r.Object == nil:
		return nil, scm.ErrGone
	}
	return r.Object, nil
}

// maxRESTFolder is where the REST API cuts a folder short, without saying so.
const maxRESTFolder = 1000

// Exists implements scm.Contents. A query may ask this of every branch, which would use up the points that the
// listing lives on. So it lists the parent folder by REST, which has a budget of its own, and leaves only doubt to GraphQL.
func (s *Source) Exists(ctx context.Context, repo scm.Repository, sha, name string) (bool, error) {
	parent, base := path.Split(name)
	var entries []named
	address := s.restPath(repo) + "/contents/" + forgehttp.EscapePath(strings.TrimSuffix(parent, "/")) + "?ref=" + url.QueryEscape(sha)
	err := s.call(ctx, http.MethodGet, address, nil, &entries)
	if err == nil && len(entries) > 0 && len(entries) < maxRESTFolder {
		return name == "" || slices.Contains(entries, named{base}), nil
	}
	if !errors.Is(err, forgehttp.ErrRateLimited) {
		_, err = s.object(ctx, repo, sha, name, "")
	}
	if err != nil && !errors.Is(err, scm.ErrGone) {
		return false, fmt.Errorf("look for %s in %s: %w", name, repo.Path, err)
	}
	return err == nil, nil
}

// restPath is for reads by hash only, where another repository that took the name cannot give a wrong answer.
func (s *Source) restPath(repo scm.Repository) string {
	return "repos/" + forgehttp.EscapeSegment(s.owner) + "/" + forgehttp.EscapeSegment(repo.Path)
}

// Folder implements scm.Contents.
func (s *Source) Folder(ctx context.Context, repo scm.Repository, sha, name string) ([]scm.Entry, error) {
	tree, err := s.object(ctx, repo, sha, name, `... on Tree { entries { name type } }`)
	switch {
	case err != nil:
	case tree.Type == "Blob":
		err = forgehttp.ErrNotFolder
	case tree.Entries == nil:
		err = forgehttp.ErrUnexpected
	default:
		entries := make([]scm.Entry, len(tree.Entries))
		for i, e := range tree.Entries {
			entries[i] = scm.Entry{Name: e.Name, Folder: e.Type == "tree"}
		}
		return entries, nil
	}
	return nil, fmt.Errorf("list folder %q of %s: %w", name, repo.Path, err)
}

// File implements scm.Contents.
func (s *Source) File(ctx context.Context, repo scm.Repository, sha, name string) (_ []byte, err error) {
	defer forgehttp.Wrap(&err, "read file %s of %s", name, repo.Path)
	blob, err := s.object(ctx, repo, sha, name, `... on Blob { oid byteSize text }`)
	switch {
	case err != nil:
		return nil, err
	case blob.Type == "Tree":
		return nil, forgehttp.ErrNotFile
	case blob.OID == "":
		return nil, forgehttp.ErrUnexpected
	case blob.Size > scm.MaxFileSize:
		return nil, forgehttp.CheckFileSize(int64(blob.Size))
	case len(blob.Text) == blob.Size:
		return []byte(blob.Text), nil
	}
	// GraphQL cuts a long text short, and has none for what is not UTF-8.
	var whole struct {
		Content []byte `json:"content"`
	}
	if err := s.call(ctx, http.MethodGet, s.restPath(repo)+"/git/blobs/"+forgehttp.EscapeSegment(blob.OID), nil, &whole); err != nil {
		return nil, err
	}
	if len(whole.Content) != blob.Size {
		return nil, forgehttp.ErrUnexpected
	}
	return whole.Content, nil
}

var lastCommitQuery = repositoryQuery(`$sha: GitObjectID!, $path: String`, commitField(`history(first: 1, path: $path) { nodes { oid } }`))

// LastCommit implements scm.Contents.
func (s *Source) LastCommit(ctx context.Context, repo scm.Repository, sha, name string) (string, error) {
	vars := variables{"sha": sha}
	if name != "" {
		vars["path"] = name
	}
	r, err := s.read(ctx, repo, lastCommitQuery, vars)
	switch c := r.Commit; {
	case err != nil:
	case !c.shown():
		err = errNoCommit
	case c.History == nil || c.History.Nodes == nil:
		err = forgehttp.ErrUnexpected
	case len(c.History.Nodes) == 0:
		err = scm.ErrGone
	case !c.History.Nodes[0].shown():
		err = forgehttp.ErrUnexpected
	default:
		return c.History.Nodes[0].OID, nil
	}
	return "", fmt.Errorf("find the last commit of %q in %s: %w", name, repo.Path, err)
}
