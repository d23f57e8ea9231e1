package inventory

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

const (
	lookupTimeout  = 15 * time.Second
	catalogTimeout = 2 * time.Minute
	// maxChecksGap bounds how rarely a CI result that stands still is asked for. A webhook brings it at once.
	maxChecksGap = 10 * time.Minute
)

// lookup is the working state of one need. inv.mu guards it.
type lookup struct {
	need facts.Need
	fact *facts.Fact
	// users counts the wants that have it. idle is when the last of them went.
	users int
	idle  time.Time
	// changed is when it last differed, due when it is next read, and cause when a webhook asked for that.
	changed, due time.Time
	cause        time.Time
	failures     int
	timer        *time.Timer
	// again is set when it was asked for while it was being read.
	queued, running, again bool
}

// want is the needs of one query.
type want struct {
	needs []facts.Need
	// until is zero for a want that lasts until it is replaced.
	until time.Time
}

// Want replaces the needs of an owner, which are then fetched and kept fresh. With a lease they lapse by themselves.
func (inv *Inventory) Want(owner string, needs []facts.Need, lease time.Duration) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	w := want{needs: needs}
	if lease > 0 {
		w.until = time.Now().Add(lease)
	}
	inv.setWant(owner, w)
}

func (inv *Inventory) setWant(owner string, w want) {
	old := inv.wants[owner].needs
	if inv.wants[owner] = w; len(w.needs) == 0 {
		delete(inv.wants, owner)
	}
	if slices.Equal(old, w.needs) {
		return
	}
	newPulls := map[*source][]string{}
	for _, need := range w.needs {
		l := inv.lookups[need]
		if l == nil {
			l = &lookup{need: need}
			inv.lookups[need] = l
		}
		if l.users++; l.users > 1 {
			continue
		}
		switch s := inv.bySlot[need.Source]; need.Kind {
		case facts.NeedPulls:
			if !s.pullsWanted[need.Repo] {
				s.pullsWanted[need.Repo], newPulls[s] = true, append(newPulls[s], need.Repo)
			}
		case facts.NeedCatalog:
			s.catalogs[l] = true
			inv.enqueue(l)
		default:
			inv.schedule(l)
		}
	}
	for _, need := range old {
		l := inv.lookups[need]
		if l.users--; l.users == 0 {
			l.idle = time.Now()
			delete(inv.bySlot[need.Source].catalogs, l)
		}
	}
	for s, ids := range newPulls {
		s.fetchPulls(ids)
	}
}

// fetchPulls starts the first read of pull requests that have become wanted.
func (s *source) fetchPulls(ids []string) {
	if len(ids) >= bulkPulls {
		s.sweepNow.raise()
		return
	}
	for _, id := range ids {
		if r := s.request(scm.Repository{ID: id}); r != nil {
			r.allPulls = true
		}
	}
}

// final reports whether a look-up's value can no longer change.
func (l *lookup) final() bool {
	if l.fact == nil || !l.fact.Known || l.fact.Fault != nil {
		return false
	}
	switch l.need.Kind {
	case facts.NeedChecks:
		return l.fact.Checks.State == scm.ChecksPassed
	case facts.NeedImage, facts.NeedTags, facts.NeedCatalog:
		return false
	}
	return true
}

// schedule arranges a look-up's next read.
func (inv *Inventory) schedule(l *lookup) {
	if l.timer != nil {
		l.timer.Stop()
	}
	switch wait := time.Until(l.due); {
	case l.users == 0 || l.final():
	case wait <= 0:
		inv.enqueue(l)
	default:
		l.timer = time.AfterFunc(wait, func() {
			inv.mu.Lock()
			defer inv.mu.Unlock()
			if l.users > 0 {
				inv.enqueue(l)
			}
		})
	}
}

func (inv *Inventory) stopLookups() {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, l := range inv.lookups {
		if l.timer != nil {
			l.timer.Stop()
		}
	}
}

func (inv *Inventory) enqueue(l *lookup) {
	s := inv.bySlot[l.need.Source]
	if l.again = l.running; l.queued || l.running || s == nil {
		return
	}
	lane := s.forgeLane
	if l.need.Kind == facts.NeedImage || l.need.Kind == facts.NeedTags {
		lane = s.imageLane
	}
	if l.queued = true; l.fact == nil || !l.cause.IsZero() || l.need.Kind == facts.NeedCatalog {
		lane.urgent = append(lane.urgent, l)
	} else {
		lane.routine = append(lane.routine, l)
	}
	lane.wake.raise()
}

// lane is a queue of look-ups. Registries have their own, so that one that hangs holds up nothing of the forge's.
type lane struct {
	urgent, routine []*lookup
	wake            signal
}

func newLane() *lane { return &lane{wake: newSignal()} }

func (q *lane) run(ctx context.Context, s *source) {
	var wg sync.WaitGroup
	for range s.Concurrency {
		wg.Go(func() {
			for ctx.Err() == nil {
				if l, old := q.take(s.inv); l != nil {
					s.refresh(ctx, l, old)
					continue
				}
				select {
				case <-q.wake:
				case <-ctx.Done():
				}
			}
		})
	}
	wg.Wait()
}

func (q *lane) take(inv *Inventory) (l *lookup, old *facts.Fact) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	queue := &q.urgent
	if len(*queue) == 0 {
		queue = &q.routine
	}
	if len(*queue) == 0 {
		return nil, nil
	}
	l, (*queue)[0], *queue = (*queue)[0], nil, (*queue)[1:]
	l.queued, l.running = false, true
	if len(q.urgent)+len(q.routine) > 0 {
		q.wake.raise()
	}
	return l, l.fact
}

// refresh reads a look-up. A failure keeps the last good value.
func (s *source) refresh(ctx context.Context, l *lookup, old *facts.Fact) {
	inv, started := s.inv, time.Now()
	if old == nil {
		old = &facts.Fact{}
	}
	fact, err := s.fetch(ctx, l.need, old)
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	if fact.Known = true; err != nil {
		fact = *old
		fact.Fault = faultOf(old.Fault, err)
	}

	inv.mu.Lock()
	defer inv.mu.Unlock()
	l.running = false
	if inv.lookups[l.need] != l {
		return
	}
	differs := !reflect.DeepEqual(&fact, l.fact)
	if differs || l.changed.IsZero() {
		l.changed = started
	}
	if differs {
		l.fact, inv.dirty.facts[l.need] = &fact, &fact
		if !l.cause.IsZero() {
			inv.dirty.prompted = l.cause
		}
		inv.flushWithin(lookupDelay)
	}
	gap := s.Interval
	if l.failures++; err != nil {
		gap = backoff(l.failures, 2*time.Second, gap)
	} else if l.failures = 0; l.need.Kind == facts.NeedChecks {
		gap = max(gap, min(started.Sub(l.changed)/10, maxChecksGap))
	}
	l.due, l.cause = started.Add(gap), time.Time{}
	if l.again {
		// Events that came meanwhile share one more read.
		l.again, l.due = false, started.Add(promptGap)
	}
	inv.schedule(l)
}
