//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/offshoot/offshoot/integration/rig"
)

// measurePush runs on the real rig. Beside Offshoot's set stands a twin, whose plugin has its answer ready and which the
// test annotates: that is Argo CD's own share. The two take turns, and grow alike.
func measurePush(t *testing.T) {
	const pushes = 50
	argo := rig.StartArgoCD(t, nil)
	argo.Register(t, "dev-cluster", argo.Cluster, rig.Labels{"env": "dev"})
	org := rig.SharedGitea(t).NewOrg(t)
	repo := org.NewRepo(t, "backend", rig.Chart("chart"))
	offshoot := rig.StartOffshoot(t, argo.Config(), org.Config("1h"))
	arrived := timeWebhooks(t, org, offshoot)
	twin := startTwin(t, argo)
	argo.UsePlugin(t, offshoot.URL)
	argo.Apply(t, rig.Shipped(t, "applicationsets/environments.yaml", "limit: 20", "limit: 100"))
	argo.Reconcile(t, "environments")
	history := argo.Record(t)

	// created waits until Argo CD has nothing left to do for an Application, and returns when it was made.
	created := func(set, app string) time.Time {
		argo.WaitApp(t, app, rig.Synced)
		argo.WaitReconciled(t, set)
		events := history.Events(t)
		return events[slices.IndexFunc(events, func(e rig.Event) bool { return e.Change == rig.Created && e.Name == app })].Time
	}
	var ours, bare samples
	for i := range pushes {
		branch := fmt.Sprintf("feature-%d", i)
		arrived.Store(nil)
		repo.Push(t, branch, nil)
		ours = append(ours, created("environments", "backend-"+branch).Sub(*arrived.Load()))

		twin.copy(t, offshoot)
		annotated := time.Now()
		rig.Must(t, argo.Refresh(t.Context(), "twin"))
		bare = append(bare, created("twin", "twin-backend-"+branch).Sub(annotated))
	}
	report("Webhook to Application, 50 pushes", "p95 1 s", ours.percentile(95) <= time.Second,
		"p50 %s, p95 %s", brief(ours.median()), brief(ours.percentile(95)))
	note("Argo CD alone, annotation to Application", "p50 %s, p95 %s", brief(bare.median()), brief(bare.percentile(95)))
}

// timeWebhooks passes the organisation's webhooks on to Offshoot, and notes when the first arrives.
func timeWebhooks(t *testing.T, org *rig.Org, offshoot *rig.Offshoot) *atomic.Pointer[time.Time] {
	target, err := url.Parse(offshoot.URL)
	rig.Must(t, err)
	proxy, arrived := httputil.NewSingleHostReverseProxy(target), new(atomic.Pointer[time.Time])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.CompareAndSwap(nil, new(time.Now()))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	org.SendWebhooks(t, server.URL)
	return arrived
}

// twin is a plugin that gives the answer that it was handed.
type twin struct{ answer atomic.Pointer[[]byte] }

func startTwin(t *testing.T, argo *rig.ArgoCD) *twin {
	w := new(twin)
	w.answer.Store(new([]byte(`{"output": {"parameters": []}}`)))
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		_, _ = out.Write(*w.answer.Load()) // Argo CD reports a short answer.
	}))
	t.Cleanup(server.Close)
	argo.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: twin}, data: {baseUrl: %q, token: "$twin:token"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: twin, labels: {app.kubernetes.io/part-of: argocd}}, stringData: {token: unused}}`, server.URL))
	argo.Apply(t, rig.Shipped(t, "applicationsets/environments.yaml", "name: environments", "name: twin", "name: offshoot", "name: twin"))
	return w
}

// copy takes Offshoot's rows, under names of the twin's own.
func (w *twin) copy(t *testing.T, offshoot *rig.Offshoot) {
	answer, err := offshoot.Params("appset=environments")
	rig.Must(t, err)
	for _, row := range answer.Parameters {
		for _, key := range []string{"id", "appName", "namespace"} {
			row[key] = fmt.Sprint("twin-", row[key])
		}
	}
	body, err := json.Marshal(map[string]any{"output": map[string]any{"parameters": answer.Parameters}})
	rig.Must(t, err)
	w.answer.Store(&body)
}
