//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offshoot/offshoot/integration/rig"
)

const (
	stateNamespace = "offshoot"
	failoverSet    = "environments"
)

// Two replicas go through one accident after another while Argo CD asks twice a second. None may cost an Application,
// and after each a new branch must appear and a deleted one go.
func TestFailover(t *testing.T) {
	t.Parallel()
	b := startFailoverBed(t)
	for _, accident := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the standby passes a request and a webhook on", b.standbyForwards},
		{"the replicas restart in turn", b.rollOut},
		{"Gitea is stopped", b.stopGitea},
		{"the token loses a repository", b.loseRepository},
		{"the state is wiped under the replicas", b.wipeInUse},
		{"the state is wiped with both stopped", b.wipeAtRest},
		{"a cluster Secret is deleted and made again", b.remakeCluster},
		{"the active replica is killed", b.killActive},
	} {
		passed := t.Run(accident.name, func(t *testing.T) {
			from := b.balancer.count()
			accident.run(t)
			b.checkAnswers(t, b.balancer.since(from), b.preview)
			b.checkApps(t)
			b.replacePreview(t)
			b.checkAnswers(t, b.balancer.since(from))
			b.checkApps(t)
			t.Log(describeCalls(b.balancer.since(from)))
		})
		if !passed {
			return
		}
	}
}

type failoverBed struct {
	argo         *rig.ArgoCD
	org          *rig.Org
	auth, orders *rig.Repo
	replicas     []*rig.Offshoot
	balancer     *balancer
	history      *rig.Recorder

	// apps are the Applications that must exist. Only preview, of the last round's branch, ever gives way.
	apps    map[string]appIdentity
	preview string
	round   int
	// deleted are the previews that were meant to go, in order.
	deleted []string
}

// appIdentity has the row's id too: look-alikes that swapped names would keep their UIDs.
type appIdentity struct {
	uid           types.UID
	id, namespace string
}

func identityOf(app *rig.Application) appIdentity {
	return appIdentity{app.UID, app.Annotations["offshoot/id"], app.Spec.Destination.Namespace}
}

func startFailoverBed(t *testing.T) *failoverBed {
	b := &failoverBed{argo: rig.StartArgoCD(t, nil), org: rig.StartGitea(t).NewOrg(t), apps: map[string]appIdentity{}}
	b.register(t)
	b.argo.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+stateNamespace+"}}")
	b.auth, b.orders = b.org.NewRepo(t, "backend-auth", rig.Chart("chart")), b.org.NewRepo(t, "backend-orders", rig.Chart("chart"))
	b.auth.Push(t, "feature/login", nil)
	b.auth.Push(t, "feature-0", nil)
	b.orders.Push(t, "feature-refunds", nil)
	b.preview = "backend-auth-feature-0"

	// Until the second accident they poll once an hour, so that only a webhook brings news.
	b.replicas = []*rig.Offshoot{rig.NewOffshoot(t), rig.NewOffshoot(t)}
	for _, replica := range b.replicas {
		b.start(t, replica, "1h")
	}
	b.balancer = startBalancer(t, b.replicas)
	b.argo.UsePlugin(t, b.balancer.url)
	b.history = b.argo.Record(t)
	b.argo.Apply(t, rig.Shipped(t, "applicationsets/environments.yaml"))
	keepRefreshing(t, b.argo, failoverSet)
	for _, name := range []string{"backend-auth-feature-login", "backend-orders-feature-refunds", b.preview} {
		b.apps[name] = identityOf(b.argo.WaitApp(t, name, rig.Synced))
	}
	return b
}

func (b *failoverBed) register(t *testing.T) {
	b.argo.Register(t, "dev-cluster", b.argo.Cluster, rig.Labels{"env": "dev"})
}

func (b *failoverBed) start(t *testing.T, replica *rig.Offshoot, interval string) {
	t.Helper()
	state := fmt.Sprintf("state: {kubernetes: {namespace: %s, advertise: %q}}", stateNamespace, replica.URL)
	replica.Configure(t, state, b.argo.Config(), b.org.Config(interval))
	replica.Start(t)
}

// roles waits until the Lease names a replica.
func (b *failoverBed) roles(t *testing.T) (active, standby *rig.Offshoot) {
	t.Helper()
	rig.Eventually(t, "a replica holds the Lease", func() error {
		var lease coordinationv1.Lease
		if err := b.argo.Client.Get(t.Context(), client.ObjectKey{Namespace: stateNamespace, Name: "offshoot"}, &lease); err != nil {
			return err
		}
		for i, replica := range b.replicas {
			if slices.Contains(slices.Collect(maps.Values(lease.Annotations)), replica.URL) {
				active, standby = replica, b.replicas[1-i]
				return nil
			}
		}
		return fmt.Errorf("its annotations are %v", lease.Annotations)
	})
	return active, standby
}

// standbyForwards also brings in a look-alike, which from an empty state would take the plain name from feature/login.
func (b *failoverBed) standbyForwards(t *testing.T) {
	_, standby := b.roles(t)
	standby.WaitRow(t, failoverSet, "appName", b.preview)
	b.org.SendWebhooks(t, standby.URL)
	sha := b.auth.Push(t, "feature-login", nil)
	rig.Eventually(t, "the look-alike has an Application", func() error {
		for name, app := range b.argo.Apps(t, failoverSet) {
			if _, known := b.apps[name]; !known && rig.AtRevision(sha)(app) == nil {
				b.apps[name] = identityOf(app)
				return nil
			}
		}
		return errors.New("none is at its commit")
	})
	if strings.Contains(standby.Log(), "this replica is now active") {
		t.Error("the standby was active, and so may have answered by itself")
	}
}

func (b *failoverBed) rollOut(t *testing.T) {
	active, standby := b.roles(t)
	for _, replica := range []*rig.Offshoot{standby, active} {
		replica.Stop(t)
		b.start(t, replica, "1s")
	}
	b.balancer.waitAsked(t, http.StatusOK, "")
}

func (b *failoverBed) stopGitea(t *testing.T) {
	b.org.Gitea.Kill()
	b.waitStatus(t, "the source has an error", func(s serviceStatus) bool { return s.Sources[0].Error != "" })
	b.balancer.waitAsked(t, http.StatusOK, "")
	b.org.Gitea.Start(t)
}

func (b *failoverBed) loseRepository(t *testing.T) {
	b.orders.SetHidden(t, true)
	b.waitStatus(t, "the repository is held", func(s serviceStatus) bool { return s.holds(b.orders.Name) })
	b.balancer.waitAsked(t, http.StatusOK, "")
	b.orders.SetHidden(t, false)
	b.waitStatus(t, "the hold has ended", func(s serviceStatus) bool { return len(s.Holds) == 0 })
}

// wipeInUse ends by handing over to the standby, which has only what was written again. As a repository is hidden
// then, it could not answer from less.
func (b *failoverBed) wipeInUse(t *testing.T) {
	active, standby := b.roles(t)
	b.wipe(t)
	b.balancer.waitAsked(t, http.StatusOK, "")
	b.orders.SetHidden(t, true)
	b.waitStatus(t, "the repository is held", func(s serviceStatus) bool { return s.holds(b.orders.Name) })
	active.Stop(t)
	standby.WaitRow(t, failoverSet, "repository", b.orders.Name)
	b.balancer.waitAsked(t, http.StatusOK, "")
	b.start(t, active, "1s")
	b.orders.SetHidden(t, false)
}

// wipeAtRest hides a repository meanwhile, so that nothing but its Application tells of it.
func (b *failoverBed) wipeAtRest(t *testing.T) {
	active, standby := b.roles(t)
	standby.Stop(t)
	active.Stop(t)
	b.wipe(t)
	b.orders.SetHidden(t, true)
	b.balancer.waitAsked(t, http.StatusBadGateway, "")
	for _, replica := range b.replicas {
		b.start(t, replica, "1s")
	}
	b.balancer.waitAsked(t, http.StatusServiceUnavailable, "backend-orders-feature-refunds")
	b.orders.SetHidden(t, false)
	b.balancer.waitAsked(t, http.StatusOK, "")
}

func (b *failoverBed) wipe(t *testing.T) {
	t.Helper()
	b.argo.WaitObject(t, stateNamespace, "offshoot-state", &corev1.ConfigMap{})
	rig.Must(t, b.argo.Client.DeleteAllOf(t.Context(), &corev1.ConfigMap{}, client.InNamespace(stateNamespace)))
}

func (b *failoverBed) remakeCluster(t *testing.T) {
	b.argo.Unregister(t, "dev-cluster")
	b.waitStatus(t, "the cluster's rows are held", func(s serviceStatus) bool { return s.holds("dev-cluster") })
	b.balancer.waitAsked(t, http.StatusOK, "")
	b.register(t)
	b.waitStatus(t, "the hold has ended", func(s serviceStatus) bool { return len(s.Holds) == 0 })
}

// killActive leaves the replica dead, so that every later answer is the other's.
func (b *failoverBed) killActive(t *testing.T) {
	active, _ := b.roles(t)
	active.Kill()
	b.balancer.waitAsked(t, http.StatusOK, "")
}

type serviceStatus struct {
	Sources []struct{ Error string }
	Holds   []struct{ Subject, Reason string }
}

func (s serviceStatus) holds(text string) bool {
	return strings.Contains(fmt.Sprint(s.Holds), text)
}

func (b *failoverBed) waitStatus(t *testing.T, what string, reached func(serviceStatus) bool) {
	t.Helper()
	rig.Eventually(t, what, func() error {
		var status serviceStatus
		if err := b.replicas[0].Call(http.MethodGet, "/status", nil, &status); err != nil || reached(status) {
			return err
		}
		return fmt.Errorf("the status is %+v", status)
	})
}

// replacePreview makes a branch and deletes the last one, and waits until their Applications have followed.
func (b *failoverBed) replacePreview(t *testing.T) {
	t.Helper()
	old := b.preview
	b.auth.DeleteBranch(t, fmt.Sprint("feature-", b.round))
	b.round++
	sha := b.auth.Push(t, fmt.Sprint("feature-", b.round), nil)
	b.preview = fmt.Sprint("backend-auth-feature-", b.round)
	b.apps[b.preview] = identityOf(b.argo.WaitApp(t, b.preview, rig.AtRevision(sha), rig.Synced))
	b.argo.WaitAppGone(t, old)
	delete(b.apps, old)
	b.deleted = append(b.deleted, old)
}

// checkAnswers looks for the two oldest Applications, and those named, in every answer that Argo CD would act on.
func (b *failoverBed) checkAnswers(t *testing.T, calls []pluginCall, more ...string) {
	t.Helper()
	for _, call := range calls {
		for _, name := range append(more, "backend-auth-feature-login", "backend-orders-feature-refunds") {
			if call.status/100 == 2 && call.ids[name] != b.apps[name].id {
				t.Fatalf("an answer lacks %s with the id %s: %v", name, b.apps[name].id, call.ids)
			}
		}
	}
}

func (b *failoverBed) checkApps(t *testing.T) {
	t.Helper()
	live := map[string]appIdentity{}
	for name, app := range b.argo.Apps(t, failoverSet) {
		live[name] = identityOf(app)
	}
	if !maps.Equal(live, b.apps) {
		t.Fatalf("the Applications are\n%v, want\n%v", live, b.apps)
	}
	if deleted := b.history.Names(t, rig.Deleted); !slices.Equal(deleted, b.deleted) {
		t.Fatalf("the Applications deleted so far are %v, want %v", deleted, b.deleted)
	}
}
