//go:build e2e

package e2e

import (
	"maps"
	"slices"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/argo/normalizers"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offshoot/offshoot/integration/rig"
)

// The starter catalog's charts are not downloaded, so no application controller runs and the test writes the health.
func TestStarterCatalog(t *testing.T) {
	t.Parallel()
	argo := rig.InstallArgoCD(t, nil)
	argo.StartControllers(t, rig.ApplicationSetController)
	argo.Register(t, "dev", argo.Cluster, rig.Labels{"env": "dev", "argocd.argoproj.io/kubernetes-version": "v1.34.2"})
	org := rig.SharedGitea(t).NewOrg(t)
	repo := org.NewRepo(t, "fleet", shippedCatalog(t, "catalog"))
	offshoot := rig.StartOffshoot(t, argo.Config(), org.Config("1s"))
	argo.UsePlugin(t, offshoot.URL)
	argo.Apply(t, rig.Shipped(t, "applicationsets/addons.yaml"))

	var want []string
	for _, step := range []struct {
		healthy string
		adds    []string
	}{
		{"", []string{"cert-manager-dev", "istio-base-dev"}},
		{"istio-base-dev", []string{"istiod-1-31-4-dev"}},
		{"istiod-1-31-4-dev", []string{"istio-gateway-dev"}},
		{"cert-manager-dev", []string{"traefik-dev", "victoria-metrics-dev"}},
	} {
		if step.healthy != "" {
			reportHealthy(t, argo, argo.WaitApp(t, step.healthy))
		}
		want = slices.Sorted(slices.Values(append(want, step.adds...)))
		argo.WaitApps(t, "addons", want...)
		argo.Reconcile(t, "addons")
		if got := slices.Sorted(maps.Keys(argo.Apps(t, "addons"))); !slices.Equal(got, want) {
			t.Fatalf("once %q is healthy the Applications are %v, want %v", step.healthy, got, want)
		}
	}

	if problem := rig.SetError(argo.Set(t, "addons")); problem != "" {
		t.Errorf("the ApplicationSet says %s", problem)
	}
	for name, app := range argo.Apps(t, "addons") {
		source, policy := app.Spec.GetSource(), app.Spec.SyncPolicy
		if tool, err := source.ExplicitType(); err != nil || tool == nil || *tool != v1alpha1.ApplicationSourceTypeHelm ||
			source.RepoURL == "" || source.Path+"-dev" != "addons/"+name || source.TargetRevision != repo.Head("main") {
			t.Errorf("%s has the source %+v: %v", name, source, err)
		}
		if policy.Automated == nil || !policy.SyncOptions.HasOption("ServerSideApply=true") || len(app.Finalizers) > 0 ||
			policy.SyncOptions.HasOption("RespectIgnoreDifferences=true") != (len(app.Spec.IgnoreDifferences) > 0) {
			t.Errorf("%s has the policy %+v and the finalizers %v", name, policy, app.Finalizers)
		}
		if _, err := normalizers.NewIgnoreNormalizer(app.Spec.IgnoreDifferences, nil, normalizers.IgnoreNormalizerOpts{}); err != nil {
			t.Errorf("Argo CD refuses the ignoreDifferences of %s: %v", name, err)
		}
	}
}

// reportHealthy writes the status that the application controller would after a good sync.
func reportHealthy(t *testing.T, argo *rig.ArgoCD, app *rig.Application) {
	t.Helper()
	status := v1alpha1.ApplicationStatus{
		Health: v1alpha1.HealthStatus{Status: "Healthy"},
		Sync: v1alpha1.SyncStatus{
			Status: v1alpha1.SyncStatusCodeSynced, Revision: app.Spec.Source.TargetRevision, ComparedTo: app.Spec.BuildComparedToStatus(),
		},
	}
	patch := rig.JSON(t, map[string]v1alpha1.ApplicationStatus{"status": status})
	rig.Must(t, argo.Client.Patch(t.Context(), app, client.RawPatch(types.MergePatchType, []byte(patch))))
}
