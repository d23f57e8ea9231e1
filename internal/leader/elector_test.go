package leader

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/offshoot/offshoot/internal/kube"
	"github.com/offshoot/offshoot/internal/kube/kubetest"
)

type replica struct {
	*Elector
	stop    context.CancelFunc
	done    chan error
	hook    atomic.Pointer[kubetest.Hook]
	terms   atomic.Int32
	serving atomic.Bool
}

// newServer allows only what Permissions lists.
func newServer() *kubetest.Server {
	server := kubetest.New()
	server.Deny(func(p kube.Permission) bool { return !slices.Contains(Permissions("offshoot"), p) })
	return server
}

func untilEnd(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func start(t *testing.T, server *kubetest.Server, url string, term func(context.Context) error) *replica {
	r := &replica{done: make(chan error, 1)}
	var err error
	r.Elector, err = New(server.Hooked(func(req *http.Request, serve func() *http.Response) (*http.Response, error) {
		if hook := r.hook.Load(); hook != nil {
			return (*hook)(req, serve)
		}
		return serve(), nil
	}), Options{Namespace: "offshoot", Advertise: url})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	r.stop = stop
	go func() {
		defer close(r.done)
		r.done <- r.Run(ctx, func(ctx context.Context) error {
			r.terms.Add(1)
			r.serving.Store(true)
			defer r.serving.Store(false)
			return term(ctx)
		})
	}()
	t.Cleanup(func() { <-r.done })
	synctest.Wait()
	return r
}

func (r *replica) fail(hook kubetest.Hook) { r.hook.Store(&hook) }

func refused(*http.Request, func() *http.Response) (*http.Response, error) {
	return nil, errors.New("connection refused")
}

// watch lets time pass, and returns how long it took until the second replica was active, or 0.
func watch(t *testing.T, span time.Duration, a, b *replica) (took time.Duration) {
	t.Helper()
	for began := time.Now(); time.Since(began) < span; {
		time.Sleep(50 * time.Millisecond)
		synctest.Wait()
		if a.Active() && b.Active() {
			t.Fatal("both replicas are active")
		}
		if took == 0 && b.Active() {
			took = time.Since(began)
		}
	}
	return took
}

func TestElector_oneIsActiveAndTheOtherKnowsWhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer()
		a, b := start(t, server, "http://a", untilEnd), start(t, server, "http://b", untilEnd)
		watch(t, time.Minute, a, b)
		if !a.Active() || a.terms.Load() != 1 || b.terms.Load() != 0 {
			t.Errorf("a is active: %v; terms: %d and %d", a.Active(), a.terms.Load(), b.terms.Load())
		}
		if a.LeaderURL() != "" || b.LeaderURL() != "http://a" || b.Err() != nil {
			t.Errorf("leader URLs: %q and %q; error: %v", a.LeaderURL(), b.LeaderURL(), b.Err())
		}
	})
}

func TestElector_cleanStopHandsOverOnceTheTermHasReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const drain = 25 * time.Second
		server := newServer()
		a := start(t, server, "http://a", func(ctx context.Context) error {
			defer time.Sleep(drain)
			return untilEnd(ctx)
		})
		b := start(t, server, "http://b", untilEnd)
		a.stop()
		if took := watch(t, time.Minute, a, b); took < drain || took > drain+time.Second {
			t.Errorf("b took over after %v", took)
		}
		if err := <-a.done; err != nil || a.Active() {
			t.Errorf("Run: %v; still active: %v", err, a.Active())
		}
	})
}

func TestElector_holderThatIsCutOffStopsBeforeTheOtherStarts(t *testing.T) {
	for name, fault := range map[string]kubetest.Hook{
		"calls fail": refused,
		"calls hang": func(r *http.Request, _ func() *http.Response) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		},
		// No timer helps here: as in a frozen process, the renewal comes back only when it is far too late.
		"process is frozen": func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
			resp := serve()
			if r.Method == http.MethodPut {
				time.Sleep(30 * time.Second)
			}
			return resp, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newServer()
				a, b := start(t, server, "http://a", untilEnd), start(t, server, "http://b", untilEnd)
				a.fail(fault)
				if watch(t, 12*time.Second, a, b); a.Active() || b.Active() {
					t.Error("there is no gap between the two terms")
				}
				if took := 12*time.Second + watch(t, time.Minute, a, b); took < 15*time.Second || took > 18*time.Second {
					t.Errorf("b took over after %v", took)
				}
				if a.serving.Load() {
					t.Error("the term of a has not ended")
				}

				a.hook.Store(nil)
				watch(t, 10*time.Second, a, b)
				if a.LeaderURL() != "http://b" || a.Err() != nil {
					t.Errorf("a follows %q, with the error %v", a.LeaderURL(), a.Err())
				}
				b.stop()
				if watch(t, time.Second, b, a); !a.Active() || a.terms.Load() != 2 {
					t.Errorf("a is active: %v, in term %d", a.Active(), a.terms.Load())
				}
			})
		})
	}
}

func TestElector_shortOutageKeepsTheTermAndALongOneStartsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := start(t, newServer(), "http://a", untilEnd)
		for i, outage := range []time.Duration{7 * time.Second, 11 * time.Second} {
			a.fail(refused)
			time.Sleep(outage)
			if err := a.Err(); err == nil || !strings.Contains(err.Error(), "connection refused") {
				t.Errorf("Err: %v", err)
			}
			a.hook.Store(nil)
			time.Sleep(time.Minute)
			if !a.Active() || int(a.terms.Load()) != i+1 {
				t.Errorf("after %v: active %v, in term %d", outage, a.Active(), a.terms.Load())
			}
		}
	})
}

func TestElector_deletedLeaseDoesNotMakeTwoActive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer()
		a, b := start(t, server, "http://a", untilEnd), start(t, server, "http://b", untilEnd)
		server.Delete("leases", "offshoot", leaseName)
		if watch(t, time.Minute, a, b); !a.Active() || a.terms.Load() != 1 {
			t.Errorf("a is active: %v, in term %d", a.Active(), a.terms.Load())
		}
	})
}

func TestElector_restartedReplicaDoesNotFollowItsOwnAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer()
		killed := start(t, server, "http://a", untilEnd)
		killed.fail(refused)
		if again := start(t, server, "http://a", untilEnd); again.LeaderURL() != "" || again.Active() {
			t.Errorf("it follows %q; active: %v", again.LeaderURL(), again.Active())
		}
	})
}

func TestRun_endsWithATermsErrorAndStandsAgainAfterNil(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, damaged, results := newServer(), errors.New("damaged"), make(chan error, 2)
		results <- nil
		results <- damaged
		a := start(t, server, "http://a", func(context.Context) error { return <-results })
		if err := <-a.done; !errors.Is(err, damaged) || a.Active() {
			t.Errorf("Run: %v; still active: %v", err, a.Active())
		}
		if !start(t, server, "http://b", untilEnd).Active() {
			t.Error("the Lease was not released")
		}
	})
}
