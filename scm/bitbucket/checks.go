package bitbucket

import (
	"cmp"
	"context"
	"net/url"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type status struct{ Key, RefName, Name, State string }

// Checks implements scm.CheckSource.
func (s *Source) Checks(ctx context.Context, repo scm.Repository, sha string) (_ scm.Checks, err error) {
	defer forgehttp.Wrap(&err, "read the checks of %s at %s", repo.Path, sha)
	path := at(repo) + "/commit/" + forgehttp.EscapeSegment(sha) + "/statuses"
	query := url.Values{"pagelen": {"100"}, "sort": {"created_on"}}
	statuses, err := list(ctx, s.api, path, query, func(s status) [2]string { return [2]string{s.Key, s.RefName} })
	if err != nil {
		return scm.Checks{}, err
	}
	checks := make([]forgehttp.Check, len(statuses))
	for i, status := range statuses {
		checks[i] = forgehttp.Check{Name: cmp.Or(status.Name, status.Key), State: checkState(status.State)}
	}
	return forgehttp.CombineChecks(checks), nil
}

func checkState(state string) scm.CheckState {
	switch state {
	case "SUCCESSFUL":
		return scm.ChecksPassed
	case "FAILED", "STOPPED":
		return scm.ChecksFailed
	}
	return scm.ChecksPending
}
