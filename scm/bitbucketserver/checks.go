package bitbucketserver

import (
	"cmp"
	"context"
	"net/url"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type build struct{ Key, Name, State string }

// Checks implements scm.CheckSource.
func (s *Source) Checks(ctx context.Context, repo scm.Repository, sha string) (_ scm.Checks, err error) {
	defer forgehttp.Wrap(&err, "read the checks of %s at %s", repo.Path, sha)
	// Oldest first, so that the newest result of a key replaces the others.
	builds, err := list(ctx, s.api, "/build-status/1.0/commits/"+forgehttp.EscapeSegment(sha), url.Values{"orderBy": {"OLDEST"}},
		func(b build) string { return b.Key })
	if err == nil && len(builds) == 0 {
		// Builds are filed by commit alone, so there are also none for a repository that is hidden.
		_, err = s.atPath(ctx, repo)
	}
	if err != nil {
		return scm.Checks{}, err
	}
	checks := make([]forgehttp.Check, len(builds))
	for i, b := range builds {
		checks[i] = forgehttp.Check{Name: cmp.Or(b.Name, b.Key), State: checkState(b.State)}
	}
	return forgehttp.CombineChecks(checks), nil
}

func checkState(state string) scm.CheckState {
	switch state {
	case "SUCCESSFUL":
		return scm.ChecksPassed
	case "FAILED", "CANCELLED":
		return scm.ChecksFailed
	}
	return scm.ChecksPending
}
