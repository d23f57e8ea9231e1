package gitlab

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	sdk "github.com/xanzy/go-gitlab"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type mergeRequest struct {
	IID             int    `json:"iid"`
	ProjectID       int64  `json:"project_id"`
	SourceProjectID int64  `json:"source_project_id"` // null once a fork is deleted
	State           string `json:"state"`
	Title           string `json:"title"`
	Author          struct {
		Username string `json:"username"`
	} `json:"author"`
	SourceBranch string `json:"source_branch"`
	TargetBranch string `json:"target_branch"`
	// SHA is null until GitLab has prepared a new merge request, and there is nothing to deploy till then.
	SHA     string    `json:"sha"`
	Labels  []string  `json:"labels"`
	Draft   bool      `json:"draft"`
	WebURL  string    `json:"web_url"`
	Updated time.Time `json:"updated_at"`
}

func (m mergeRequest) key() string {
	if m.ProjectID <= 0 || m.IID <= 0 {
		return ""
	}
	return fmt.Sprintf("%d!%d", m.ProjectID, m.IID)
}

func (m mergeRequest) convert() scm.PullRequest {
	return scm.PullRequest{
		Number:       m.IID,
		Title:        m.Title,
		Author:       m.Author.Username,
		Branch:       m.SourceBranch,
		TargetBranch: m.TargetBranch,
		SHA:          m.SHA,
		Labels:       append([]string(nil), m.Labels...),
		Draft:        m.Draft,
		Fork:         m.SourceProjectID != m.ProjectID,
		WebURL:       m.WebURL,
		Updated:      m.Updated.UTC(),
	}
}

// openMergeRequests is a query of our own, as the SDK's lacks non_archived. The oldest come first, so that a new one
// shifts no page.
type openMergeRequests struct {
	sdk.ListOptions
	State       string `url:"state"`
	Scope       string `url:"scope"`
	NonArchived *bool  `url:"non_archived,omitempty"`
}

// openByProject lists the open merge requests of the group or project at path.
func (s *Source) openByProject(ctx context.Context, path string, nonArchived *bool) (map[string][]scm.PullRequest, error) {
	found, err := list[mergeRequest]{s, path + "/merge_requests", &openMergeRequests{
		ListOptions: sdk.ListOptions{PerPage: pageSize, OrderBy: "created_at", Sort: "asc"},
		State:       "opened",
		Scope:       "all",
		NonArchived: nonArchived,
	}}.allAtOnce(ctx)
	open := map[string][]scm.PullRequest{}
	for _, m := range found {
		if id := idKey(m.ProjectID); m.SHA != "" {
			open[id] = append(open[id], m.convert())
		}
	}
	return open, err
}

// addMergeRequests fills in what the group's list can vouch for. For the rest, or all when that list fails, the caller
// asks each project, and gets its error there.
func (s *Source) addMergeRequests(ctx context.Context, projects []project, listings []scm.Listing) {
	open, err := s.openByProject(ctx, "groups/"+escape(s.owner), new(false))
	if err != nil {
		return
	}
	for i, p := range projects {
		// The list silently leaves out the projects whose merge requests are closed to the token.
		readable := p.MergeRequestsEnabled && p.DefaultBranch != ""
		if readable || p.MergeRequestsLevel == sdk.DisabledAccessControl {
			listings[i].PullRequests, listings[i].HasPullRequests = open[p.key()], true
		}
	}
}

// PullRequests implements scm.PullRequestSource.
func (s *Source) PullRequests(ctx context.Context, repo scm.Repository) ([]scm.PullRequest, error) {
	open, err := s.openByProject(ctx, projectPath(repo), nil)
	if err != nil {
		return nil, fmt.Errorf("list the merge requests of %s: %w", repo.Path, err)
	}
	return open[repo.ID], nil
}

// PullRequest implements scm.PullRequestSource. It filters the list by number: that is empty for a deleted merge
// request, whose own address has a 404 that says nothing.
func (s *Source) PullRequest(ctx context.Context, repo scm.Repository, number int) (scm.PullRequest, error) {
	var found []mergeRequest
	query := url.Values{"iids[]": {strconv.Itoa(number)}, "state": {"all"}, "scope": {"all"}}
	_, err := s.get(ctx, projectPath(repo)+"/merge_requests", nil, query, &found)
	switch {
	case err != nil:
	case len(found) == 0:
		err = scm.ErrGone
	case found[0].IID != number:
		err = forgehttp.ErrUnexpected
	case found[0].State == "closed" || found[0].State == "merged": // not "locked": a merge under way may fail
		err = scm.ErrGone
	case found[0].SHA == "":
		err = fmt.Errorf("%w: GitLab gives no head commit for it yet", scm.ErrUnavailable)
	default:
		return found[0].convert(), nil
	}
	return scm.PullRequest{}, fmt.Errorf("read merge request %d of %s: %w", number, repo.Path, err)
}
