package forgehttp

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/offshoot/offshoot/scm"
)

// Listings is for a forge whose list of repositories lacks something. It calls complete, concurrently, for those
// that are scanned.
func Listings(ctx context.Context, repos []scm.Repository, opts scm.ListOptions, complete func(*scm.Listing)) ([]scm.Listing, error) {
	listings := make([]scm.Listing, len(repos))
	var group errgroup.Group
	group.SetLimit(defaultConcurrency)
	for i, repo := range repos {
		listings[i].Repository = repo
		if opts.Scanned == nil || opts.Scanned(repo.Path) {
			group.Go(func() error {
				complete(&listings[i])
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, Cause(err)
	}
	return listings, nil
}

// Wrap puts the action that failed before *err, unless that is nil. It is meant to be deferred.
func Wrap(err *error, format string, args ...any) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), *err)
	}
}
