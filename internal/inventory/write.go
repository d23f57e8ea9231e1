package inventory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/store"
)

const (
	writeTimeout = 15 * time.Second
	// A change waits this long for others to share its write. Someone is waiting for a look-up, and nobody for a sweep.
	atOnce      = 0
	lookupDelay = 10 * time.Millisecond
	sweepDelay  = 500 * time.Millisecond
)

// commit stores a change and then publishes it. The caller holds inv.writing.
func (inv *Inventory) commit(ctx context.Context, c *change, probe bool) error {
	// A caller that hangs up must not leave a write half known.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	err := inv.write(ctx, c, probe)
	if errors.Is(err, store.ErrLost) {
		inv.log.Warn("the stored state was lost, and is written again")
		inv.rewrite = true
		err = inv.write(ctx, c, probe)
	}
	if err != nil {
		err = fmt.Errorf("the state cannot be stored: %w", err)
		if old := inv.storeFault.Swap(new(err.Error())); old == nil {
			inv.log.Error("writing the state failed", zap.Error(err))
		}
		return err
	}
	inv.publish(func(next *facts.Snapshot) bool {
		c.apply(next)
		return !c.empty()
	})
	return nil
}

func (inv *Inventory) write(ctx context.Context, c *change, probe bool) error {
	snap, b := inv.Snapshot(), &batch{records: map[string][]byte{}}
	if inv.rewrite {
		inv.whole(snap).encode(b, &facts.Snapshot{})
	}
	if c.encode(b, snap); b.err != nil || len(b.records) == 0 && !probe {
		return b.err
	}
	if err := inv.opts.Store.Apply(ctx, b.records); err != nil {
		return err
	}
	inv.rewrite = false
	if inv.storeFault.Swap(nil) != nil {
		inv.log.Info("writing the state works again")
	}
	return nil
}

// flushWithin asks for the dirty state to be stored. The caller holds inv.mu.
func (inv *Inventory) flushWithin(delay time.Duration) {
	if by := time.Now().Add(delay); inv.flushBy.IsZero() || by.Before(inv.flushBy) {
		inv.flushBy = by
		inv.flush.raise()
	}
}

func (inv *Inventory) flushLoop(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		inv.mu.Lock()
		by := inv.flushBy
		inv.mu.Unlock()
		switch {
		case by.IsZero():
			pause(ctx, time.Hour, inv.flush)
		case time.Now().Before(by):
			pause(ctx, time.Until(by), inv.flush)
		case inv.flushDirty(ctx) == nil:
			failures = 0
		default:
			failures++
			pause(ctx, backoff(failures, 250*time.Millisecond, 15*time.Second), nil)
		}
	}
}

// flushDirty brings the stored and the published state up to the working one.
func (inv *Inventory) flushDirty(ctx context.Context) error {
	if err := inv.writing.acquire(ctx); err != nil {
		return err
	}
	defer inv.writing.release()
	inv.mu.Lock()
	c := inv.dirty
	inv.dirty, inv.flushBy = newChange(), time.Time{}
	inv.mu.Unlock()

	err := inv.commit(ctx, c, false)

	inv.mu.Lock()
	defer inv.mu.Unlock()
	if err == nil {
		inv.clustersStored = inv.clustersStored || c.clusters != nil
		return nil
	}
	if c.badSecrets != nil && inv.clustersStored {
		// The watch has synced, so the clusters that are stored may be given.
		inv.publish(func(next *facts.Snapshot) bool {
			synced := next.Argo.ClustersSynced
			editArgo(next, func(argo *facts.Argo) { argo.ClustersSynced = true })
			return !synced
		})
	}
	c.overlay(inv.dirty)
	inv.dirty = c
	inv.flushWithin(atOnce)
	return err
}

// Claims is a change to what we remember having given to Argo CD.
type Claims struct {
	// Ledgers replace those of the same set and key, and Forget ends those.
	Ledgers, Forget []*facts.Ledger
	Names           []*facts.Name
}

// Claim stores and publishes what decide returns. No stored fact changes between the snapshot that decide is given
// and the write, so that two callers cannot hand out one name.
func (inv *Inventory) Claim(ctx context.Context, decide func(*facts.Snapshot) Claims) error {
	if err := inv.writing.acquire(ctx); err != nil {
		return fmt.Errorf("the state cannot be stored in time: %w", err)
	}
	defer inv.writing.release()
	claims, c := decide(inv.Snapshot()), newChange()
	c.addNames = claims.Names
	for _, ledger := range claims.Ledgers {
		c.ledgers[ledgerKey{ledger.Set, ledger.Key}] = ledger
	}
	for _, ledger := range claims.Forget {
		c.ledgers[ledgerKey{ledger.Set, ledger.Key}] = nil
	}
	return inv.commit(ctx, c, false)
}
