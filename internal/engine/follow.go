package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/inventory"
)

const (
	// A query rests for so many times its own cost before it is evaluated again in the background, so that a large
	// fleet's health cannot take the whole processor. maxRest bounds the delay that this adds.
	restFactor = 4
	maxRest    = 2 * time.Second

	upkeepInterval = 5 * time.Minute
	// A query is forgotten once its set has gone on for superseded without it and without an error, or has not asked
	// it for abandoned. The refresher finds out sooner, where there is one.
	superseded = 24 * time.Hour
	abandoned  = 30 * 24 * time.Hour
)

// Run keeps the answer to every remembered query up to date, until ctx ends. That keeps their look-ups fresh, starts
// the clocks of holds, and tells the refresher whose answer has changed.
func (e *Engine) Run(ctx context.Context) {
	upkeep := time.Now().Add(upkeepInterval)
	for {
		snap, replaced := e.inv.Watch()
		next := e.follow(ctx, snap, upkeep)
		if !time.Now().Before(upkeep) {
			e.upkeep(ctx)
			upkeep = time.Now().Add(upkeepInterval)
		}
		timer := time.NewTimer(time.Until(next))
		select {
		case <-replaced:
		case <-e.wake:
		case <-timer.C:
		case <-ctx.Done():
		}
		if timer.Stop(); ctx.Err() != nil {
			return
		}
	}
}

// follow evaluates what is out of date, the cheapest first, and returns when it must run again, next at the latest.
func (e *Engine) follow(ctx context.Context, snap *facts.Snapshot, next time.Time) time.Time {
	sooner := func(at time.Time) {
		if !at.IsZero() && at.Before(next) {
			next = at
		}
	}
	type task struct {
		q    *query
		cost time.Duration
	}
	var due []task
	for _, q := range e.all(false) {
		switch ev, now := q.current.Load(), time.Now(); {
		case ev == nil:
			due = append(due, task{q, 0})
		case ev.valid(snap, now):
			if ev.Result != nil {
				sooner(ev.Next)
			}
			e.storeHoldClocks(ctx, q, ev)
		case now.Before(ev.rested()):
			sooner(ev.rested())
		default:
			due = append(due, task{q, ev.cost})
		}
	}
	slices.SortFunc(due, func(a, b task) int { return cmp.Compare(a.cost, b.cost) })
	for _, t := range due {
		if ev := e.evaluate(t.q, snap, false); ev.Result != nil {
			sooner(ev.Next)
			e.storeHoldClocks(ctx, t.q, ev)
		}
	}
	return next
}

func (ev *evaluation) rested() time.Time {
	return ev.at.Add(ev.cost + min(restFactor*ev.cost, maxRest))
}

// holdClocks returns the claims of a ledger whose hold began or ended in an evaluation.
func holdClocks(ledger *facts.Ledger, ev *evaluation) map[string]*facts.Claim {
	if ledger == nil || ev.failure() != nil {
		return nil
	}
	var changed map[string]*facts.Claim
	for id, claim := range ev.Claims {
		if old := ledger.Claims[id]; old != nil && old.Held != claim.Held {
			if changed == nil {
				changed = map[string]*facts.Claim{}
			}
			changed[id] = new(*old)
			changed[id].Held = claim.Held
		}
	}
	return changed
}

// storeHoldClocks records when a fixed environment's hold began, or that it is over. The answer is the same either
// way, so no call of Argo CD's would.
func (e *Engine) storeHoldClocks(ctx context.Context, q *query, ev *evaluation) {
	if q.clocked == ev.version {
		return
	}
	q.clocked = ev.version
	if len(holdClocks(e.inv.Snapshot().Ledger(q.set, q.Key()), ev)) == 0 {
		return
	}
	// The inventory reports a failure. The set's next call stores the clocks then.
	_ = e.inv.Claim(ctx, func(snap *facts.Snapshot) inventory.Claims {
		old := snap.Ledger(q.set, q.Key())
		changed := holdClocks(old, e.evaluate(q, snap, false))
		if len(changed) == 0 {
			return inventory.Claims{}
		}
		ledger := *old
		ledger.Claims = maps.Clone(old.Claims)
		maps.Copy(ledger.Claims, changed)
		return inventory.Claims{Ledgers: []*facts.Ledger{&ledger}}
	})
}

// upkeep forgets queries that are no longer asked, and stores when the others last were.
func (e *Engine) upkeep(ctx context.Context) {
	var dead []*query
	asked := map[*query]time.Time{}
	e.mu.Lock()
	for set, queries := range e.sets {
		// A matrix or merge generator stops at an error, and the queries behind it are not asked.
		latest, working := time.Time{}, e.started
		for _, q := range queries {
			latest, working = later(latest, q.asked), later(working, q.failed)
		}
		for _, q := range queries {
			switch {
			case set == "":
				if time.Since(time.Unix(0, q.used.Load())) > previewLease {
					e.remove(q)
				}
			case time.Since(q.asked) > abandoned && time.Since(e.started) > superseded,
				latest.Sub(later(q.asked, working)) > superseded:
				dead = append(dead, q)
			default:
				asked[q] = q.asked
			}
		}
	}
	e.mu.Unlock()
	e.forget(ctx, dead)

	// The inventory reports a failure, and the next upkeep tries again.
	_ = e.inv.Claim(ctx, func(snap *facts.Snapshot) (claims inventory.Claims) {
		for q, at := range asked {
			if old := snap.Ledger(q.set, q.Key()); old != nil && at.Sub(old.Asked) > askedPrecision {
				ledger := *old
				ledger.Asked = at.UTC()
				claims.Ledgers = append(claims.Ledgers, &ledger)
			}
		}
		return claims
	})
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
