//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/offshoot/offshoot/integration/rig"
)

// bystanders are a set of ours whose answer stays the same, and one that is not ours.
const bystanders = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: frontends}
spec:
  generators:
    - plugin:
        configMapRef: {name: offshoot}
        input: {parameters: {generator: branches, repositoryMatch: ^frontend, allBranches: true, cloneProtocol: https}}
  template:
    metadata: {name: "{{appName}}"}
    spec:
      project: default
      source: {repoURL: "{{url}}", targetRevision: "{{sha}}", path: chart}
      destination: {name: dev-cluster, namespace: frontend}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: foreign}
spec:
  generators: [{list: {elements: []}}]
  template:
    metadata: {name: "{{name}}"}
    spec: {project: default, destination: {}}
`

// Offshoot polls once an hour here and Argo CD twice, so only webhooks, watches and refreshes can move anything.
func TestWebhooks(t *testing.T) {
	t.Parallel()
	argo := rig.StartArgoCD(t, nil)
	argo.Register(t, "dev-cluster", argo.Cluster, rig.Labels{"env": "dev"})
	org := rig.SharedGitea(t).NewOrg(t)
	auth := org.NewRepo(t, "backend-auth", rig.Chart("chart"))
	org.NewRepo(t, "frontend", rig.Chart("chart"))
	catalog := org.NewRepo(t, catalogRepository, plainAddon("ingress", org.Name))

	offshoot := rig.StartOffshoot(t, argo.Config(), org.Config("1h"))
	org.SendWebhooks(t, offshoot.URL)
	argo.UsePlugin(t, offshoot.URL)
	history := argo.Record(t)
	argo.Apply(t, bystanders)
	argo.Apply(t, rig.Shipped(t, "applicationsets/environments.yaml"))
	argo.Apply(t, rig.Shipped(t, "applicationsets/addons.yaml"))
	argo.WaitApp(t, "frontend-main")
	argo.WaitApp(t, "ingress-dev-cluster", rig.Healthy)
	argo.Reconcile(t, "environments")
	if after := argo.Set(t, "environments").Spec.Generators[0].Plugin.RequeueAfterSeconds; after != nil && *after < 1800 {
		t.Fatalf("Argo CD asks every %d s by itself", *after)
	}

	// wakes runs a step, and checks that it had one set annotated and no other.
	seen := len(history.Names(t, rig.Refreshed))
	wakes := func(set string, step func()) {
		t.Helper()
		step()
		argo.WaitReconciled(t, set)
		refreshed := history.Names(t, rig.Refreshed)
		if got := slices.Compact(slices.Clone(refreshed[seen:])); !slices.Equal(got, []string{set}) {
			t.Errorf("the sets annotated were %v, want only %s", refreshed[seen:], set)
		}
		seen = len(refreshed)
	}

	wakes("environments", func() {
		argo.WaitApp(t, "backend-auth-feature-1", rig.AtRevision(auth.Push(t, "feature-1", nil)), rig.Synced)
	})
	wakes("environments", func() {
		argo.WaitApp(t, "backend-auth-feature-1", rig.AtRevision(auth.Push(t, "feature-1", nil)), rig.Synced)
	})
	wakes("environments", func() {
		auth.DeleteBranch(t, "feature-1")
		argo.WaitAppGone(t, "backend-auth-feature-1")
	})
	wakes("environments", func() {
		orders := org.NewRepo(t, "backend-orders", rig.Chart("chart"))
		argo.WaitApp(t, "backend-orders-feature-2", rig.AtRevision(orders.Push(t, "feature-2", nil)), rig.Synced)
	})
	wakes("addons", func() {
		catalog.Push(t, "main", plainAddon("metrics", org.Name))
		argo.WaitApp(t, "metrics-dev-cluster", rig.Healthy)
	})
	wakes("addons", func() {
		edge := rig.StartCluster(t)
		argo.Register(t, "edge-cluster", edge, rig.Labels{"env": "edge"})
		for _, addon := range []string{"ingress", "metrics"} {
			argo.WaitApp(t, addon+"-edge-cluster", rig.Healthy)
			edge.WaitConfigMap(t, addon, addon, map[string]string{"owner": org.Name})
		}
	})

	if slices.Contains(history.Names(t, rig.Refreshed), "foreign") {
		t.Error("a set that does not use the plugin was annotated")
	}
}
