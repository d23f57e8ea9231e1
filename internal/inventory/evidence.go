package inventory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

const (
	// listLag is how old a list may be when we get it: GitLab caches one for 30 seconds, and longer under load.
	listLag = 45 * time.Second
	// earlierHeads is how many past heads a gate can fall back on.
	earlierHeads = 4
	// maxFailedProbes ends a round of direct reads that keeps failing.
	maxFailedProbes = 3
)

// mayLag reports whether a list that was asked for at a time may be older than a direct read that we have applied.
func (e *edit) mayLag(asked time.Time) bool { return e.probed.After(asked.Add(-listLag)) }

// difference is how a list differs from what we know of one branch or pull request. listed is nil when it is absent.
type difference[K cmp.Ordered, V any] struct {
	key    K
	listed *V
}

// settle decides which differences are true, and is the one place where anything leaves a repository. An absence
// needs a direct read that says so, since a paged list skips an entry when an earlier one goes. When the list may lag,
// every difference does. What cannot be confirmed stays as it was.
func settle[K cmp.Ordered, V any](e *edit, differences []difference[K, V], lagging bool, probe func(K) (V, error)) (map[K]*V, error) {
	settled := make(map[K]*V, len(differences))
	var first error
	failures := 0
	for _, d := range differences {
		if d.listed != nil && !lagging {
			settled[d.key] = d.listed
			continue
		}
		if failures == maxFailedProbes {
			continue
		}
		value, err := probe(d.key)
		switch {
		case err == nil:
			settled[d.key], e.probed = &value, time.Now()
		case errors.Is(err, scm.ErrGone):
			settled[d.key], e.probed = nil, time.Now()
		default:
			first = cmp.Or(first, err)
			failures++
		}
	}
	return settled, first
}

// differences compares a list with the keys that we know, in the order of the keys.
func differences[K cmp.Ordered, V any](known []K, list []V, key func(*V) K, same func(*V) bool) []difference[K, V] {
	var found []difference[K, V]
	listed := make(map[K]bool, len(list))
	for i := range list {
		if listed[key(&list[i])] = true; !same(&list[i]) {
			found = append(found, difference[K, V]{key(&list[i]), &list[i]})
		}
	}
	for _, k := range known {
		if !listed[k] {
			found = append(found, difference[K, V]{key: k})
		}
	}
	slices.SortFunc(found, func(a, b difference[K, V]) int { return cmp.Compare(a.key, b.key) })
	return found
}

// unconfirmed makes keys into differences that only a direct read can settle.
func unconfirmed[K cmp.Ordered, V any](keys map[K]bool) []difference[K, V] {
	var found []difference[K, V]
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		found = append(found, difference[K, V]{key: key})
	}
	return found
}

// appear starts the history of a head. One that was there before we first looked dates from when the forge says.
func appear(firstLook bool, date time.Time) facts.Motion {
	now := facts.At(time.Now())
	if dated := facts.At(date); firstLook && dated > 0 && dated < now {
		return facts.Motion{Born: dated, Moved: now, Dated: dated}
	}
	return facts.Motion{Born: now, Moved: now}
}

func move(m facts.Motion, from, to string) facts.Motion {
	if from == to {
		return m
	}
	earlier := slices.DeleteFunc(append([]string{from}, m.Earlier...), func(sha string) bool { return sha == to })
	return facts.Motion{Born: m.Born, Moved: facts.At(time.Now()), Earlier: earlier[:min(len(earlier), earlierHeads)]}
}

// readRepository reads the repository itself directly. The edit need not have one yet.
func (e *edit) readRepository(ctx context.Context, ref scm.Repository) error {
	if e.repo != nil {
		ref = e.repo.Repository
	}
	described, err := e.s.Source.Repository(ctx, ref)
	if err == nil {
		e.probed = time.Now()
		e.describe(described)
	}
	return err
}

// describe takes in what the forge says of the repository itself, which shows that it is there.
func (e *edit) describe(described scm.Repository) {
	if e.repo == nil {
		e.s.inv.mu.Lock()
		e.repo = &facts.Repo{Founding: !e.s.head.Swept}
		e.s.inv.mu.Unlock()
	}
	repo := e.repo
	if len(described.Labels) == 0 {
		if described.Labels = nil; described.Incomplete != "" {
			described.Labels = repo.Labels
		}
	}
	described.DefaultBranch = cmp.Or(described.DefaultBranch, repo.DefaultBranch)
	if former := repo.Branch(repo.DefaultBranch); former != nil && described.DefaultBranch != repo.DefaultBranch {
		repo.FormerDefault = former.Key()
	}
	repo.Repository, repo.Missing = described, nil
	if repo.Unscanned = !e.s.Scanned(repo.Path); repo.Unscanned {
		*repo = facts.Repo{Repository: described, Unscanned: true, Probed: repo.Probed}
	}
}
