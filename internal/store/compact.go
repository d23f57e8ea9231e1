package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// mergeWidth is the fewest runs that are worth merging.
const mergeWidth = 4

// upkeep is the background work that merges runs and removes garbage, so that no Apply waits for either.
// The store's mutex guards it.
type upkeep struct {
	// done is closed when the present pass ends, and nil between passes.
	done   chan struct{}
	cancel context.CancelFunc
	// merging is the ID of the run that is being written.
	merging string
	garbage []string
	// failed is the error of the last merge, and failedAt the number of runs then. A merge is tried again only
	// after another run was added, lest every small Apply start a large one.
	failed   error
	failedAt int
}

func (u *upkeep) setGarbage(unnamed map[string]bool) {
	u.garbage = nil
	for name := range unnamed {
		if u.merging == "" || !strings.HasPrefix(name, u.merging) {
			u.garbage = append(u.garbage, name)
		}
	}
}

// toMerge picks the newest runs, from the oldest one that all those after it outweigh. So sizes fall off
// geometrically, and a record is rewritten about once for each doubling of the state.
func toMerge(runs []run) []run {
	first, newer := len(runs), 0
	for i, r := range slices.Backward(runs) {
		if r.Size <= newer {
			first = i
		}
		newer += r.Size
	}
	if first > 0 && len(runs)-first < mergeWidth {
		return nil
	}
	return runs[first:]
}

func (s *segmented) due() []run {
	if s.harm != "" || s.failed != nil && s.failedAt == len(s.head.Runs) {
		return nil
	}
	return toMerge(s.head.Runs)
}

// startUpkeep starts a pass if there is work and none is under way. The caller holds the mutex.
func (s *segmented) startUpkeep(ctx context.Context) {
	if s.done != nil || len(s.garbage) == 0 && len(s.due()) == 0 {
		return
	}
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.done = make(chan struct{})
	go func() {
		for more := true; more; {
			more = s.upkeepStep(ctx)
		}
	}()
}

func (s *segmented) upkeepStep(ctx context.Context) (more bool) {
	s.mu.Lock()
	garbage, inputs := s.garbage, s.due()
	if s.unusable != nil || len(garbage) == 0 && len(inputs) == 0 {
		s.cancel()
		close(s.done)
		s.done = nil
		s.mu.Unlock()
		return false
	}
	id, oldest := newID(), len(inputs) == len(s.head.Runs)
	s.garbage, s.merging = nil, id
	s.mu.Unlock()

	s.remove(ctx, garbage)
	if len(inputs) > 0 {
		s.merge(ctx, id, inputs, oldest)
	}
	return true
}

// merge replaces adjacent runs by one. Apply may add newer ones meanwhile.
func (s *segmented) merge(ctx context.Context, id string, inputs []run, oldest bool) {
	records := s.readRuns(ctx, inputs)
	if oldest {
		records = live(records)
	}
	output, err := s.writeRun(ctx, id, records)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.merging = ""
	at := slices.IndexFunc(s.head.Runs, func(r run) bool { return r.ID == inputs[0].ID })
	if at < 0 || s.unusable != nil { // the state was lost, or is no longer ours
		s.remove(ctx, segmentsOf(output))
		return
	}
	if err == nil {
		runs := slices.Replace(slices.Clone(s.head.Runs), at, at+len(inputs), output)
		err = s.commit(ctx, head{Runs: runs, Tail: s.head.Tail}, output)
	}
	s.harm, _ = errors.AsType[damage](err)
	s.failed, s.failedAt = err, len(s.head.Runs)
}

// remove stops at the first failure, because the next commit finds again what is left.
func (s *segmented) remove(ctx context.Context, segments []string) {
	for _, name := range segments {
		if s.medium.remove(ctx, name) != nil {
			return
		}
	}
}

// awaitCompaction holds Apply back while there are too many runs, which bounds the head's size and Load's memory.
func (s *segmented) awaitCompaction(ctx context.Context) error {
	s.mu.Lock()
	crowded := func() bool { return len(s.head.Runs) >= s.limits.runs && s.harm == "" && s.unusable == nil }
	if !crowded() {
		s.mu.Unlock()
		return nil
	}
	s.failed = nil
	s.startUpkeep(ctx)
	s.mu.Unlock()
	if err := s.awaitUpkeep(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if crowded() && s.failed != nil {
		return fmt.Errorf("compact the stored state: %w", s.failed)
	}
	return nil
}

func (s *segmented) awaitUpkeep(ctx context.Context) error {
	s.mu.Lock()
	done := s.done
	s.mu.Unlock()
	if done == nil {
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *segmented) stopUpkeep() {
	s.mu.Lock()
	done, cancel := s.done, s.cancel
	s.mu.Unlock()
	if done != nil {
		cancel()
		<-done
	}
}
