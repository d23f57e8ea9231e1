package inventory

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/internal/store"
	"github.com/offshoot/offshoot/scm"
)

// Options configures an Inventory.
type Options struct {
	// Store stays the caller's to close, once Run has returned.
	Store   store.Store
	Sources []SourceOptions
	// Clusters are those of the configuration.
	Clusters     []facts.ClusterInfo
	ClusterGrace time.Duration
	// ArgoNamespace is empty when Argo CD is not watched. Otherwise queries wait for the watches.
	ArgoNamespace string
	// Registries are the hosts that Images may ask.
	Registries []string
	Images     Images
	Log        *zap.Logger
}

// SourceOptions configures one source.
type SourceOptions struct {
	Name, Type string
	// URL is the forge's web address. For plain Git it is the folder's absolute path, or empty with a list of URLs.
	URL, Owner string
	Source     scm.Source
	// Scanned reports whether the repository at a path is read at all. Nil means all.
	Scanned  func(path string) bool
	Interval time.Duration
	// HoldMissing is zero for never.
	HoldMissing time.Duration
	Concurrency int
	// Quota may be nil.
	Quota func() forgehttp.Quota
}

// Images reads container registries. Its errors are of scm's kinds.
type Images interface {
	Digest(ctx context.Context, name, tag string) (string, error)
	Tags(ctx context.Context, name string) ([]string, error)
}

// Inventory keeps the facts.
type Inventory struct {
	opts    Options
	log     *zap.Logger
	sources []*source
	bySlot  map[string]*source

	// published is what readers see. publishing orders its writers.
	published  atomic.Pointer[publication]
	publishing sync.Mutex
	// appSets tells which set holds each live Application. publishing guards it.
	appSets     map[string]string
	watchFaults map[string]string

	// writing is held while the store is in use, and guards rewrite.
	writing lock
	// rewrite is set once the store has lost what we had written.
	rewrite    bool
	storeFault atomic.Pointer[string]

	// mu guards the working state, which runs ahead of the published one by what is in dirty. It also guards the
	// sources' own, and is never held during a call.
	mu             sync.Mutex
	dirty          *change
	flushBy        time.Time
	clusters       []*facts.Cluster
	clustersStored bool
	ended          map[string]time.Time
	lookups        map[facts.Need]*lookup
	wants          map[string]want
	opened         time.Time

	flush signal
}

type publication struct {
	snapshot *facts.Snapshot
	// replaced is closed when there is a newer one.
	replaced chan struct{}
}

// Open loads the stored state, from which answers can be given at once. It writes nothing and calls no forge.
func Open(ctx context.Context, opts Options) (*Inventory, error) {
	if opts.Log == nil {
		opts.Log = zap.NewNop()
	}
	inv := &Inventory{
		opts: opts, log: opts.Log, bySlot: map[string]*source{}, appSets: map[string]string{}, watchFaults: map[string]string{},
		writing: newLock(), dirty: newChange(), ended: map[string]time.Time{},
		lookups: map[facts.Need]*lookup{}, wants: map[string]want{}, opened: time.Now(), flush: newSignal(),
	}
	if err := inv.load(ctx); err != nil {
		return nil, err
	}
	return inv, nil
}

// Run keeps the facts fresh until ctx ends.
func (inv *Inventory) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { inv.flushLoop(ctx) })
	wg.Go(func() { inv.tidyLoop(ctx) })
	for _, s := range inv.sources {
		wg.Go(func() { s.sweepLoop(ctx) })
		wg.Go(func() { s.promptLoop(ctx) })
		wg.Go(func() { s.forgeLane.run(ctx, s) })
		wg.Go(func() { s.imageLane.run(ctx, s) })
	}
	wg.Wait()
	inv.stopLookups()
}

// Snapshot returns the present facts.
func (inv *Inventory) Snapshot() *facts.Snapshot { return inv.published.Load().snapshot }

// Watch returns the present facts, and a channel that is closed when there are newer ones.
func (inv *Inventory) Watch() (*facts.Snapshot, <-chan struct{}) {
	p := inv.published.Load()
	return p.snapshot, p.replaced
}

// publish makes the next snapshot of a shallow copy of the present one, unless edit reports that it changed nothing.
func (inv *Inventory) publish(edit func(next *facts.Snapshot) bool) {
	inv.publishing.Lock()
	defer inv.publishing.Unlock()
	old := inv.published.Load()
	next := *old.snapshot
	next.Version++
	if edit(&next) {
		inv.published.Store(&publication{&next, make(chan struct{})})
		close(old.replaced)
	}
}
