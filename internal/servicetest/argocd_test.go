package servicetest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/offshoot/offshoot/internal/argocd"
	"github.com/offshoot/offshoot/internal/facts"
)

// argoCD behaves as the ApplicationSet controller does: it reconciles a set when that changes, makes one Application
// for each row, deletes the rest, changes nothing after an error, and removes the refresh annotation at the end.
type argoCD struct {
	w    *world
	done chan struct{}
	wg   sync.WaitGroup

	mu       sync.Mutex
	clusters []facts.ClusterInfo
	sets     []*appSet
	sink     argocd.Sink
	setSink  argocd.SetSink
	uids     int
	// onAnswer sees each 2xx answer.
	onAnswer func(set string, rows []row)
}

type appSet struct {
	facts.AppSet
	queries []string
	apps    map[string]*facts.Application
	// lingers is how long a reconcile goes on after it has asked, and failing makes it end in an error.
	lingers time.Duration
	failing bool
	wake    chan struct{}

	annotations, deletions int
}

func newArgoCD(w *world) *argoCD {
	return &argoCD{w: w, done: make(chan struct{}), clusters: []facts.ClusterInfo{cluster("dev", "dev")}}
}

func cluster(name, env string) facts.ClusterInfo {
	return facts.ClusterInfo{Name: name, Secret: name, Server: "https://" + name + ".example.com", Labels: map[string]string{"env": env}}
}

func (a *argoCD) close() {
	close(a.done)
	a.wg.Wait()
}

func (a *argoCD) edit(edit func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit()
}

func (a *argoCD) Watch(ctx context.Context, sink argocd.Sink, sets argocd.SetSink) {
	a.edit(func() {
		a.sink, a.setSink = sink, sets
		sink.SetClusters(a.clusters)
		for _, s := range a.sets {
			sets.SetAppSet(s.AppSet)
			for _, app := range s.apps {
				sink.SetApplication(app)
			}
		}
		sink.ApplicationsSynced()
		sets.AppSetsSynced()
	})
	<-ctx.Done()
}

func (a *argoCD) Annotate(_ context.Context, namespace, name string, on bool) error {
	a.edit(func() {
		for _, s := range a.sets {
			if s.Namespace != namespace || s.Name != name {
				continue
			}
			if on {
				s.annotations++
			}
			if s.Refreshing != on {
				a.setRefreshing(s, on)
				s.poke()
			}
		}
	})
	return nil
}

func (a *argoCD) setRefreshing(s *appSet, on bool) {
	if s.Refreshing = on; a.setSink != nil {
		a.setSink.SetAppSet(s.AppSet)
	}
}

func (a *argoCD) setClusters(clusters ...facts.ClusterInfo) {
	a.edit(func() {
		if a.clusters = clusters; a.sink != nil {
			a.sink.SetClusters(clusters)
		}
	})
}

func (a *argoCD) apply(name string, queries ...string) *appSet {
	return a.applyIn("argocd", name, queries...)
}

func (a *argoCD) applyIn(namespace, name string, queries ...string) *appSet {
	s := &appSet{
		AppSet:  facts.AppSet{Namespace: namespace, Name: name, Ours: len(queries) > 0},
		queries: queries, apps: map[string]*facts.Application{}, wake: make(chan struct{}, 1),
	}
	a.edit(func() {
		a.sets = append(a.sets, s)
		a.setRefreshing(s, false)
	})
	s.poke()
	a.wg.Go(func() {
		for requeue := time.Hour; ; {
			select {
			case <-a.done:
				return
			case <-s.wake:
			case <-time.After(requeue):
			}
			if requeue = 30 * time.Minute; !a.reconcile(s) {
				requeue = 3 * time.Minute
			}
		}
	})
	return s
}

func (s *appSet) poke() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (a *argoCD) reconcile(s *appSet) bool {
	var began appSet
	a.edit(func() { began = *s })
	var rows []row
	for _, query := range began.queries {
		r := a.w.ask(s.Name, query)
		if r.code != http.StatusOK {
			return false
		}
		rows = append(rows, r.Parameters...)
	}
	if a.onAnswer != nil {
		a.onAnswer(s.Name, rows)
	}
	time.Sleep(began.lingers)
	if began.failing {
		return false
	}
	a.edit(func() {
		a.sync(s, rows)
		if began.Refreshing {
			a.setRefreshing(s, false)
		}
	})
	return true
}

func (a *argoCD) sync(s *appSet, rows []row) {
	stale := maps.Clone(s.apps)
	for _, row := range rows {
		app := &facts.Application{
			Namespace: s.Namespace, Name: row.AppName, Set: s.Name, ID: row.ID, SHA: row.SHA,
			DestServer: row.Cluster.Server, DestNamespace: row.Namespace, TargetRevision: cmp.Or(row.SHA, row.Revision),
			Status: facts.AppStatus{Sync: "Synced", Health: "Healthy", Settled: true},
		}
		if row.Image.Name != "" {
			app.Image = row.Image.Name + ":" + row.Image.Tag + "@" + row.Image.Digest
		}
		old := s.apps[app.Name]
		if old == nil {
			a.uids++
			old = &facts.Application{UID: fmt.Sprint(a.uids), Created: time.Now()}
		}
		app.UID, app.Created, s.apps[app.Name] = old.UID, old.Created, app
		delete(stale, app.Name)
		if app.ID != old.ID || app.TargetRevision != old.TargetRevision || app.DestServer != old.DestServer || app.Image != old.Image {
			a.sink.SetApplication(app)
		}
	}
	for name := range stale {
		delete(s.apps, name)
		s.deletions++
		a.sink.DeleteApplication(s.Namespace, name)
	}
}

// has checks the names of a set's Applications.
func (a *argoCD) has(s *appSet, want ...string) {
	a.w.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := slices.Sorted(maps.Keys(s.apps)); !slices.Equal(got, want) {
		a.w.t.Fatalf("set %s has the Applications %q, want %q", s.Name, got, want)
	}
}

// look returns a copy of a set.
func (a *argoCD) look(s *appSet) (copied appSet) {
	a.edit(func() {
		copied = *s
		copied.apps = maps.Clone(s.apps)
	})
	return copied
}
