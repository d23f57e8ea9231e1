package inventory

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

// source is the working state of one configured source. inv.mu guards all that changes.
type source struct {
	SourceOptions
	inv         *Inventory
	log         *zap.Logger
	slot, forge string

	head  sourceHead
	repos map[string]*repoState
	// deleted holds when an authentic event said so of a repository, by ID.
	deleted map[string]time.Time
	// pullsWanted holds the IDs of the repositories whose pull requests a query needs.
	pullsWanted map[string]bool
	catalogs    map[*lookup]bool
	prompts     map[string]*prompt
	newPrompts  []*prompt
	progress    progress

	sweepNow, promptNow  signal
	forgeLane, imageLane *lane
}

// repoState is a repository, and what we remember of reading it. Its lock orders the reads that change it, so that an
// older one never overwrites a newer.
type repoState struct {
	lock lock
	// repo is nil until it is first read, and once it has ended.
	repo *facts.Repo
	// probed is when a direct read last got an answer. One that failed is no reason to distrust a list.
	probed time.Time
	// listed is when the last good list of its branches was asked for, and quiet what the forge then said of activity.
	listed, quiet time.Time
}

func newSource(inv *Inventory, opts SourceOptions, slot string, stored *sourceHead) *source {
	opts.Concurrency = max(opts.Concurrency, 1)
	s := &source{
		SourceOptions: opts, inv: inv, log: inv.log.With(zap.String("source", opts.Name)), slot: slot, forge: forgeKey(opts),
		repos: map[string]*repoState{}, deleted: map[string]time.Time{}, pullsWanted: map[string]bool{},
		catalogs: map[*lookup]bool{}, prompts: map[string]*prompt{},
		sweepNow: newSignal(), promptNow: newSignal(), forgeLane: newLane(), imageLane: newLane(),
	}
	if s.Scanned == nil {
		s.Scanned = func(string) bool { return true }
	}
	if stored != nil {
		s.head = *stored
	}
	head := s.head
	head.Name, head.Forge, head.Owner = s.Name, s.forge, s.Owner
	s.setHead(head)
	return s
}

func (s *source) describe() *facts.Source {
	_, pulls := s.Source.(scm.PullRequestSource)
	_, checks := s.Source.(scm.CheckSource)
	described := &facts.Source{
		Name: s.Name, Slot: s.slot, Forge: s.forge, HoldMissing: s.HoldMissing, HasPullRequests: pulls, HasChecks: checks,
	}
	if s.Owner != "" {
		described.Home = facts.Place(s.URL) + "/" + strings.ToLower(s.Owner)
	}
	return described
}

// restore takes in a stored repository, under today's include and exclude.
func (s *source) restore(repo *facts.Repo) *facts.Repo {
	if unscanned := !s.Scanned(repo.Path); unscanned != repo.Unscanned {
		repo = &facts.Repo{Repository: repo.Repository, Unscanned: unscanned, Missing: repo.Missing}
		s.inv.dirty.repos[repoKey{s.slot, repo.ID}] = repo
	}
	s.repos[repo.ID] = &repoState{lock: newLock(), repo: repo, probed: repo.Probed.Time()}
	return repo
}

// setHead is called with inv.mu held.
func (s *source) setHead(head sourceHead) {
	if !reflect.DeepEqual(head, s.head) {
		s.head, s.inv.dirty.heads[s.slot] = head, &head
		s.inv.flushWithin(atOnce)
	}
}

// repo returns the working copy of a repository, or nil. The caller holds inv.mu.
func (s *source) repo(id string) *facts.Repo {
	if state := s.repos[id]; state != nil {
		return state.repo
	}
	return nil
}

// edit is one read of a repository, and what it has changed so far.
type edit struct {
	s *source
	// old is nil for a repository that we did not know. repo is a shallow copy, and nil to end the repository.
	old, repo *facts.Repo
	// These are the repoState's.
	probed, listed, quiet time.Time
	// cause is when the webhook behind the read arrived.
	cause time.Time
}

// update lets read change a repository, with no other read of it under way. It reports whether anything changed.
func (s *source) update(ctx context.Context, id string, delay time.Duration, read func(*edit)) bool {
	inv := s.inv
	state, e := s.begin(ctx, id)
	if state == nil {
		return false
	}
	defer state.lock.release()
	read(e)
	e.keepDefault()
	// What fails only because we are stopping is no fault of the forge's.
	changed := !errors.Is(ctx.Err(), context.Canceled) && !reflect.DeepEqual(e.old, e.repo)

	inv.mu.Lock()
	defer inv.mu.Unlock()
	state.probed, state.listed, state.quiet = e.probed, e.listed, e.quiet
	if changed {
		s.setRepo(id, state, e)
		inv.flushWithin(delay)
	}
	if state.repo == nil {
		delete(s.repos, id)
	}
	return changed
}

// begin locks a repository's state, which it makes if need be. It returns nil when ctx ends first.
func (s *source) begin(ctx context.Context, id string) (*repoState, *edit) {
	for {
		s.inv.mu.Lock()
		state := s.repos[id]
		if state == nil {
			state = &repoState{lock: newLock()}
			s.repos[id] = state
		}
		s.inv.mu.Unlock()
		if state.lock.acquire(ctx) != nil {
			return nil, nil
		}
		s.inv.mu.Lock()
		current := s.repos[id] == state
		e := &edit{s: s, old: state.repo, probed: state.probed, listed: state.listed, quiet: state.quiet}
		s.inv.mu.Unlock()
		if current {
			if e.old != nil {
				e.repo = new(*e.old)
			}
			return state, e
		}
		// The read before ours ended the repository.
		state.lock.release()
	}
}

func (s *source) setRepo(id string, state *repoState, e *edit) {
	inv, tombstone := s.inv, facts.EndedRepo(s.forge, id)
	state.repo, inv.dirty.repos[repoKey{s.slot, id}] = e.repo, e.repo
	if e.repo == nil {
		inv.end(tombstone)
	} else {
		e.repo.Probed = facts.At(e.probed)
		if _, ok := inv.ended[tombstone]; ok && e.old == nil {
			delete(inv.ended, tombstone)
			inv.dirty.ended[tombstone] = nil
		}
	}
	if !e.cause.IsZero() {
		inv.dirty.prompted = e.cause
	}
	for l := range s.catalogs {
		if l.need.Repo == id {
			inv.enqueue(l)
		}
	}
	s.logChange(e.old, e.repo)
}

func (s *source) logChange(old, repo *facts.Repo) {
	if old == nil {
		old = &facts.Repo{}
	}
	switch {
	case repo == nil:
		s.log.Info("a repository is given up", zap.String("repo", old.Path))
	case repo.Missing != nil && old.Missing == nil:
		s.log.Warn("a repository has vanished, and is held", zap.String("repo", repo.Path))
	case repo.Fault != nil && old.Fault == nil:
		s.log.Warn("a repository cannot be read", zap.String("repo", repo.Path), zap.String("error", repo.Fault.Text))
	case repo.Fault == nil && old.Fault != nil:
		s.log.Info("a repository can be read again", zap.String("repo", repo.Path))
	}
}

// end records that a hold or a repository has ended. The caller holds inv.mu.
func (inv *Inventory) end(key string) {
	now := time.Now().UTC()
	inv.ended[key], inv.dirty.ended[key] = now, &now
}

// faultOf continues the fault before with the outcome of one more read. Success ends it.
func faultOf(before *facts.Fault, err error) *facts.Fault {
	if err == nil {
		return nil
	}
	fault := &facts.Fault{
		Text: err.Error(), Since: facts.At(time.Now()),
		Passing: errors.Is(err, scm.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded),
	}
	if before != nil {
		fault.Since, fault.Passing = before.Since, fault.Passing && before.Passing
	}
	return fault
}
