package inventory

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

// massLoss is the number of repositories that do not vanish in one sweep by anyone's intent.
const massLoss = 5

// takeAbsences deals with the repositories that a complete listing, asked for at a time, lacks. One that a direct
// read does not show either is held: deleted and hidden from the token look the same.
func (s *source) takeAbsences(ctx context.Context, list []scm.Listing, asked time.Time, pullsWanted map[string]bool) {
	listed := make(map[string]bool, len(list))
	for i := range list {
		listed[list[i].Repository.ID] = true
	}
	present := 0
	absent := slices.DeleteFunc(s.known(), func(repo *facts.Repo) bool {
		if counts(repo) {
			present++
		}
		settled := repo.Missing != nil && repo.Fault == nil && !s.holdHasEnded(repo)
		return listed[repo.ID] || settled
	})

	var mu sync.Mutex
	unseen, lost := map[string]error{}, 0
	each(s.Concurrency, absent, func(known **facts.Repo) {
		repo, probed := *known, time.Now()
		described, err := s.Source.Repository(ctx, repo.Repository)
		if err == nil {
			s.takeListing(ctx, &scm.Listing{Repository: described}, probed, false, pullsWanted[repo.ID])
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if unseen[repo.ID] = err; counts(repo) {
			lost++
		}
	})

	for id, err := range unseen {
		s.update(ctx, id, sweepDelay, func(e *edit) {
			if e.repo != nil && !e.probed.After(asked) {
				e.vanish(err, lost >= massLoss || lost > 0 && lost == present)
			}
		})
	}
}

// counts reports whether a repository's vanishing would be news.
func counts(repo *facts.Repo) bool { return repo.Missing == nil && !repo.Unscanned && !repo.Deleting }

// vanish holds a repository that a direct read failed to show, or gives it up when its hold has ended.
func (e *edit) vanish(err error, mass bool) {
	repo, now := e.repo, facts.At(time.Now())
	if repo.Missing == nil {
		repo.Missing = &facts.Missing{Since: now, Mass: mass}
	}
	switch {
	case !errors.Is(err, scm.ErrNotFound) && !errors.Is(err, scm.ErrDenied):
		// The forge has not answered, so we ask again and nothing ends.
		e.fail(err)
	case e.s.holdHasEnded(repo) || repo.Unscanned && !e.s.hasNames(repo.ID):
		e.repo = nil
	default:
		e.fail(nil)
	}
}

func (s *source) holdHasEnded(repo *facts.Repo) bool {
	until := holdOf(s.inv.Snapshot().Sources[s.Name], repo).Until
	return s.wasDeleted(repo.ID) || !until.IsZero() && !time.Now().Before(until)
}

// hasNames reports whether any row has come from a repository.
func (s *source) hasNames(id string) bool {
	for _, name := range s.inv.Snapshot().Names.All() {
		if subject, ok := facts.ParseSubject(name.Owner); ok && subject.Forge == s.forge && subject.Repo == id {
			return true
		}
	}
	return false
}

func holdOf(source *facts.Source, repo *facts.Repo) facts.Hold {
	h := facts.Hold{
		ID:      facts.HoldID("repository", source.Slot, repo.ID, strconv.FormatInt(int64(repo.Missing.Since), 10)),
		Subject: "repository " + repo.Path, Since: repo.Missing.Since.Time(), Source: source.Name,
		Reason: "it vanished from its source: it was deleted or moved, or the token lost access",
	}
	if repo.Missing.Mass {
		h.Reason = "it vanished together with many or all others, as when a token loses access; only a release ends this hold"
	} else {
		h.Until = source.HoldUntil(h.Since)
	}
	return h
}

// Holds lists the repositories that are held, in no order.
func (inv *Inventory) Holds() []facts.Hold {
	var holds []facts.Hold
	for _, source := range inv.Snapshot().Sources {
		for _, repo := range source.Repos {
			if repo.Missing != nil {
				holds = append(holds, holdOf(source, repo))
			}
		}
	}
	return holds
}

// Release ends holds: those of repositories, and those that generators report. It returns once that is stored.
// After an error it is still carried out when the store works again.
func (inv *Inventory) Release(ctx context.Context, ids []string) error {
	rest := map[string]bool{}
	for _, id := range ids {
		rest[id] = true
	}
	for _, s := range inv.sources {
		source := inv.Snapshot().Sources[s.Name]
		for _, repo := range source.Repos {
			if repo.Missing == nil || !rest[holdOf(source, repo).ID] {
				continue
			}
			delete(rest, holdOf(source, repo).ID)
			s.update(ctx, repo.ID, sweepDelay, func(e *edit) {
				if e.repo != nil && e.repo.Missing != nil && *e.repo.Missing == *repo.Missing {
					e.repo = nil
				}
			})
		}
	}
	inv.mu.Lock()
	for id := range rest {
		inv.end(id)
	}
	inv.mu.Unlock()
	return inv.flushDirty(ctx)
}
