//go:build bench

package bench

import (
	"io"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
)

const callers = 200

func measureCallers(t *testing.T) {
	forge := startGroup(t, forgetest.GitHub, repositories)
	o := watchGroup(t, forge, "2s")
	o.firstAnswer(t)
	// A short round first fills the pools and the histories of the branches, which are bounded and no growth.
	crowd(t, o, forge, 5*time.Second)
	heap, goroutines := atRest(t, o)

	times, failures := crowd(t, o, forge, time.Minute)
	heapAfter, goroutinesAfter := atRest(t, o)
	if len(failures) > 0 {
		t.Errorf("%d calls failed, the first with: %v", len(failures), failures[0])
	}
	report("200 callers for a minute, during sweeps and webhooks", "No error; no growth",
		len(failures) == 0 && heapAfter <= 1.1*heap && goroutinesAfter <= goroutines,
		"%d answers, %d errors, p99 %s; heap %s before, %s after; goroutines %.0f before, %.0f after; peak %s",
		len(times), len(failures), brief(times.percentile(99)), heap, heapAfter, goroutines, goroutinesAfter, o.peak(t))
}

// crowd lets every caller ask without a pause, while ten pushes a second arrive.
func crowd(t *testing.T, o subject, forge *rig.StandIn, length time.Duration) (times samples, failures []error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	end := time.Now().Add(length)
	for range callers {
		wg.Go(func() {
			for time.Now().Before(end) {
				start := time.Now()
				err := o.ask(io.Discard)
				mu.Lock()
				if times = append(times, time.Since(start)); err != nil {
					failures = append(failures, err)
				}
				mu.Unlock()
			}
		})
	}
	var last string
	repos, ticks := forge.Repos(), time.Tick(100*time.Millisecond)
	for i := 0; (<-ticks).Before(end); i++ {
		last = o.push(t, repos[i%10], "feature/login")
	}
	wg.Wait()
	o.awaitCommit(t, last)
	client.CloseIdleConnections()
	return times, failures
}

// atRest returns the least that is seen over some sweeps, which leaves out their garbage and their workers.
func atRest(t *testing.T, o subject) (heap size, goroutines float64) {
	heap, goroutines = size(math.Inf(1)), math.Inf(1)
	for end := time.Now().Add(8 * time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		// The collector's goal is twice the heap that it last found live.
		heap = min(heap, size(o.metric(t, "go_memstats_next_gc_bytes")/2))
		goroutines = min(goroutines, o.metric(t, "go_goroutines"))
	}
	return heap, goroutines
}
