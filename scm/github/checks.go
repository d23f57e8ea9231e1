package github

import (
	"cmp"
	"context"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

var checksQuery = repositoryQuery(`$sha: GitObjectID!, $after: String`, commitField(`statusCheckRollup { state
	contexts(first: 100, after: $after) { `+pageInfo+` nodes {
		... on CheckRun { name conclusion } ... on StatusContext { context state } } } }`))

// rollup is GitHub's verdict over a commit's check runs and statuses.
type rollup struct {
	State    string             `json:"state"`
	Contexts *connection[check] `json:"contexts"`
}

// check is a check run, with a name and once it has ended a conclusion, or a status, with a context and a state.
type check struct {
	Name       string `json:"name"`
	Conclusion string `json:"conclusion"`
	Context    string `json:"context"`
	State      string `json:"state"`
}

// key is never empty, as a null is expected here: a fine-grained token sees the verdict, but no check run.
func (c check) key() string { return c.name() + "\x00" + c.Conclusion + c.State }

func (c check) name() string { return cmp.Or(c.Name, c.Context) }

// Checks implements scm.CheckSource.
func (s *Source) Checks(ctx context.Context, repo scm.Repository, sha string) (_ scm.Checks, err error) {
	defer forgehttp.Wrap(&err, "read the checks of %s", repo.Path)
	first, err := s.rollup(ctx, repo, sha, "")
	if err != nil {
		return scm.Checks{}, err
	}
	if first == nil {
		return scm.Checks{State: scm.ChecksNone}, nil
	}
	state := checkState(first.State)
	if state == scm.ChecksPassed {
		return scm.Checks{State: state}, nil
	}
	all, err := allPages(first.Contexts, func(cursor string) (*connection[check], error) {
		next, err := s.rollup(ctx, repo, sha, cursor)
		if next == nil {
			return nil, err
		}
		return next.Contexts, nil
	})
	if err != nil {
		return scm.Checks{}, err
	}
	var named []forgehttp.Check
	for _, c := range all {
		if c.name() != "" {
			named = append(named, forgehttp.Check{Name: c.name(), State: checkState(cmp.Or(c.Conclusion, c.State))})
		}
	}
	return scm.Checks{State: state, Blocking: forgehttp.CombineChecks(named).Blocking}, nil
}

// rollup returns nil for a commit on which nothing has reported.
func (s *Source) rollup(ctx context.Context, repo scm.Repository, sha, cursor string) (*rollup, error) {
	vars := after(cursor)
	vars["sha"] = sha
	r, err := s.readPartly(ctx, repo, checksQuery, vars)
	switch {
	case err != nil:
		return nil, err
	case !r.Commit.shown():
		return nil, cmp.Or(r.problems.err(), errNoCommit)
	case r.Commit.Rollup == nil || len(r.problems.without("contexts")) > 0:
		return nil, r.problems.err()
	}
	return r.Commit.Rollup, nil
}

func checkState(result string) scm.CheckState {
	switch result {
	case "SUCCESS", "NEUTRAL", "SKIPPED":
		return scm.ChecksPassed
	case "", "PENDING", "EXPECTED":
		return scm.ChecksPending
	}
	return scm.ChecksFailed
}
