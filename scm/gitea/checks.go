package gitea

import (
	"context"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type status struct {
	Context string `json:"context"`
	Status  string `json:"status"`
}

// Checks implements scm.CheckSource. It combines the statuses itself, as Gitea's summary covers only one page.
func (s *Source) Checks(ctx context.Context, repo scm.Repository, sha string) (_ scm.Checks, err error) {
	defer forgehttp.Wrap(&err, "read the checks of %s at %s", repo.Path, sha)
	path := s.at(repo) + "/commits/" + forgehttp.EscapeSegment(sha) + "/status"
	statuses, err := pages(ctx, s.api, path, nil, func(s status) string { return s.Context }, decodeStatuses)
	if err != nil {
		return scm.Checks{}, err
	}
	checks := make([]forgehttp.Check, len(statuses))
	for i, status := range statuses {
		checks[i] = forgehttp.Check{Name: status.Context, State: checkState(status.Status)}
	}
	return forgehttp.CombineChecks(checks), nil
}

func decodeStatuses(body []byte) ([]status, error) {
	var page struct {
		TotalCount *int     `json:"total_count"`
		Statuses   []status `json:"statuses"`
	}
	if forgehttp.Decode(body, &page) != nil || page.TotalCount == nil {
		return nil, forgehttp.ErrUnexpected
	}
	return page.Statuses, nil
}

// checkState counts a warning and a skipped job as passed, as Gitea does.
func checkState(status string) scm.CheckState {
	switch status {
	case "success", "warning", "skipped":
		return scm.ChecksPassed
	case "failure", "error":
		return scm.ChecksFailed
	}
	return scm.ChecksPending
}
