package gitlab

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	sdk "github.com/xanzy/go-gitlab"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

// activityLag is how long GitLab leaves last_activity_at alone once it has set it. Nothing catches up later.
const activityLag = time.Hour

type project struct {
	ID        int64  `json:"id"`
	FullPath  string `json:"path_with_namespace"`
	Namespace struct {
		FullPath string `json:"full_path"`
	} `json:"namespace"`
	// DefaultBranch is absent when the token may not read the code.
	DefaultBranch string    `json:"default_branch"`
	SSHURL        string    `json:"ssh_url_to_repo"`
	HTTPURL       string    `json:"http_url_to_repo"`
	WebURL        string    `json:"web_url"`
	Topics        []string  `json:"topics"`
	TagList       []string  `json:"tag_list"` // the topics before GitLab 14.5
	Archived      bool      `json:"archived"`
	Empty         bool      `json:"empty_repo"`
	LastActivity  time.Time `json:"last_activity_at"`
	MarkedOn      string    `json:"marked_for_deletion_on"`
	MarkedAt      string    `json:"marked_for_deletion_at"`

	// The levels are the project's settings, while MergeRequestsEnabled is whether they are open to this token.
	CodeLevel            sdk.AccessControlValue `json:"repository_access_level"`
	MergeRequestsLevel   sdk.AccessControlValue `json:"merge_requests_access_level"`
	MergeRequestsEnabled bool                   `json:"merge_requests_enabled"`
}

func (p project) key() string { return idKey(p.ID) }

func idKey(id int64) string {
	if id <= 0 {
		return ""
	}
	return strconv.FormatInt(id, 10)
}

// deletedSubgroup matches the name that GitLab gives a subgroup that awaits deletion. Its projects have no mark.
var deletedSubgroup = regexp.MustCompile(`-deletion_scheduled-\d+/`)

// repository describes a project, and reports whether it lies below the owner.
func (s *Source) repository(p project) (scm.Repository, bool) {
	path, ok := below(s.owner, p.FullPath)
	labels := p.Topics
	if len(labels) == 0 {
		labels = p.TagList
	}
	repo := scm.Repository{
		ID:            p.key(),
		Path:          path,
		Organization:  p.Namespace.FullPath,
		DefaultBranch: p.DefaultBranch,
		SSHURL:        p.SSHURL,
		HTTPSURL:      p.HTTPURL,
		WebURL:        p.WebURL,
		Labels:        append([]string(nil), labels...),
		Archived:      p.Archived,
		Deleting: p.MarkedOn != "" || p.MarkedAt != "" || deletedSubgroup.MatchString(path) ||
			strings.HasSuffix(path, "-deletion_scheduled-"+p.key()),
		NoCode: p.Empty || p.CodeLevel == sdk.DisabledAccessControl,
	}
	if repo.DefaultBranch == "" && !repo.NoCode {
		repo.Incomplete = "the token may not read the code; it needs at least the Reporter role"
	}
	return repo, ok
}

// List implements scm.Source. GitLab gives no branches with it, but says which projects have been quiet.
func (s *Source) List(ctx context.Context, opts scm.ListOptions) ([]scm.Listing, error) {
	projects, err := list[project]{s, "groups/" + escape(s.owner) + "/projects", &sdk.ListGroupProjectsOptions{
		ListOptions:      byOffset,
		IncludeSubGroups: new(true),
		WithShared:       new(false),
		OrderBy:          new("id"),
		Sort:             new("asc"),
	}}.allAtOnce(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the projects of the group %s: %w", s.owner, err)
	}
	listings := make([]scm.Listing, len(projects))
	for i, p := range projects {
		repo, ok := s.repository(p)
		if !ok {
			// Leaving it out would give an empty list for an owner that is an ID, or a group's former path.
			return nil, fmt.Errorf("GitLab lists %s for the group %s; set owner to the group's full path", p.FullPath, s.owner)
		}
		listings[i] = scm.Listing{Repository: repo, HasBranches: repo.NoCode}
		// Code that is closed to us is not quiet: a read of its branches has an error to report.
		if !p.LastActivity.IsZero() && repo.Incomplete == "" {
			listings[i].QuietAfter = p.LastActivity.Add(activityLag)
		}
	}
	if opts.PullRequests {
		s.addMergeRequests(ctx, projects, listings)
	}
	return listings, nil
}

// Repository implements scm.Source.
func (s *Source) Repository(ctx context.Context, ref scm.Repository) (scm.Repository, error) {
	var p project
	_, err := s.get(ctx, projectPath(ref), nil, nil, &p)
	repo, ok := s.repository(p)
	switch {
	case err != nil:
	case repo.ID != ref.ID || p.FullPath == "":
		err = forgehttp.ErrUnexpected
	case !ok:
		err = scm.ErrNotFound
	default:
		return repo, nil
	}
	return scm.Repository{}, fmt.Errorf("read project %s: %w", ref.ID, err)
}
