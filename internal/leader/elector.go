package leader

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"github.com/offshoot/offshoot/internal/kube"
)

const (
	// leaseDuration is how long the others wait for a holder that has fallen silent.
	leaseDuration = 15 * time.Second
	// activeFor is how long one renewal lets the holder answer. The rest of leaseDuration is for answers on their way.
	activeFor   = 10 * time.Second
	renewEvery  = 2 * time.Second
	pollEvery   = 500 * time.Millisecond
	callTimeout = 4 * time.Second
)

// Options configures an Elector.
type Options struct {
	// Namespace holds the Lease.
	Namespace string
	// Advertise is the URL at which the other replicas reach this one.
	Advertise string
	Log       *zap.Logger
}

// Elector stands for the Lease on behalf of one replica.
type Elector struct {
	client              *kube.Client
	leases              kube.Collection
	identity, advertise string
	log                 *zap.Logger

	mu    sync.Mutex
	seen  sighting
	until time.Time
	err   error
}

// New makes an Elector without calling Kubernetes.
func New(config *rest.Config, o Options) (*Elector, error) {
	if o.Namespace == "" {
		return nil, errors.New("the Lease needs a namespace")
	}
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	if o.Log == nil {
		o.Log = zap.NewNop()
	}
	host, _ := os.Hostname() // only tells people which Pod it is
	return &Elector{
		client: client, leases: kube.Leases.In(o.Namespace),
		identity: host + "_" + rand.Text()[:10], advertise: o.Advertise, log: o.Log,
	}, nil
}

// Active says whether this replica may answer now. It reads the clock itself, so that a process that was frozen
// finds out before any timer fires.
func (e *Elector) Active() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.active()
}

func (e *Elector) active() bool {
	now := time.Now()
	// The monotonic clock cannot be set back, but stands still while the machine is suspended. So ask both.
	return now.Before(e.until) && now.Round(0).Before(e.until)
}

// LeaderURL is where another replica is active. It is empty when there is none, and never our own URL, which a
// process that died at this address may have left in the Lease.
func (e *Elector) LeaderURL() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if url := e.seen.Meta.Annotations[urlAnnotation]; e.seen.heldAgainst(e.identity) && url != e.advertise {
		return url
	}
	return ""
}

// Err is why the Lease cannot be read or written, and nil while it can.
func (e *Elector) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.err
}

// Run calls term each time that this replica wins the Lease, and releases the Lease when term returns. The context
// of term ends with ctx, or when the Lease is lost. After a term that returns nil the replica stands again. Run
// returns a term's error, or nil when ctx ends.
func (e *Elector) Run(ctx context.Context, term func(context.Context) error) error {
	for {
		until, err := e.claim(ctx)
		if err == nil {
			e.report(nil)
			if err := e.serve(ctx, until, term); err != nil {
				return err
			}
		} else if ctx.Err() == nil {
			e.report(err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
	}
}

// serve runs one term. The Lease is renewed until the term has returned, also after ctx ends, so that no other
// replica loads the state while this one may still write it.
func (e *Elector) serve(ctx context.Context, until time.Time, term func(context.Context) error) error {
	e.log.Info("this replica is now active", zap.String("identity", e.identity))
	e.setUntil(until)
	termCtx, endTerm := context.WithCancel(ctx)
	renewCtx, endRenewal := context.WithCancel(context.WithoutCancel(ctx))
	var renewal sync.WaitGroup
	renewal.Go(func() {
		if err := e.renew(renewCtx, until); err != nil {
			e.log.Warn("this replica lost the Lease", zap.Error(err))
		}
		e.setUntil(time.Time{})
		endTerm()
	})

	err := term(termCtx)
	if errors.Is(err, context.Canceled) && termCtx.Err() != nil {
		err = nil
	}
	endRenewal()
	renewal.Wait()
	released := e.release(context.WithoutCancel(ctx))
	if errors.Is(released, kube.ErrConflict) { // the renewal that we just abandoned has landed
		released = e.release(context.WithoutCancel(ctx))
	}
	if released != nil {
		e.log.Warn("the Lease was not released, and will expire", zap.Error(released))
	}
	e.log.Info("this replica is no longer active")
	return err
}

var errLapsed = errors.New("it was not renewed in time")

// renew keeps the Lease until ctx ends, or returns why it could not.
func (e *Elector) renew(ctx context.Context, until time.Time) error {
	for pause := renewEvery; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(pause, time.Until(until))):
		}
		if !e.Active() {
			return errLapsed
		}
		call, cancel := context.WithDeadline(ctx, until)
		next, err := e.claim(call)
		cancel()
		if ctx.Err() == nil {
			e.report(err)
		}
		switch {
		case errors.Is(err, errHeld):
			return err
		case err != nil:
			pause = pollEvery
		case !e.extend(next):
			return errLapsed
		default:
			until, pause = next, renewEvery
		}
	}
}

// extend never revives a term that has lapsed: within one, Active does not turn true again.
func (e *Elector) extend(until time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.active() {
		return false
	}
	e.until = until
	return true
}

func (e *Elector) setUntil(until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.until = until
}

// report logs the start of a failure. Losing to another replica is none.
func (e *Elector) report(err error) {
	if errors.Is(err, errHeld) || errors.Is(err, kube.ErrConflict) {
		err = nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil && e.err == nil {
		e.log.Warn("the Lease cannot be reached", zap.Error(err))
	}
	e.err = err
}
