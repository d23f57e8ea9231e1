//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/offshoot/offshoot/integration/rig"
)

// What marks a namespace as an Application's own depends on argocd-cm, which Offshoot must follow as it changes.
func TestNamespaces(t *testing.T) {
	t.Parallel()
	b := startPreviewBed(t)
	repo := b.org.NewRepo(t, "backend-auth", rig.Chart("chart"))
	repo.NewLabel(t, "preview")
	b.argo.Apply(t, rig.Shipped(t, "applicationsets/environments.yaml"))
	b.applySharedChart(t)

	const method = "application.resourceTrackingMethod"
	for i, tracking := range []struct {
		name     string
		settings map[string]string
	}{
		{"label tracking by default", nil},
		{"annotation tracking", map[string]string{method: "annotation"}},
		{"label tracking with another key", map[string]string{method: "label", "application.instanceLabelKey": "example.com/application"}},
		{"both with an installation ID", map[string]string{method: "annotation+label", "installationID": "hub"}},
	} {
		t.Run(tracking.name, func(t *testing.T) {
			b.argo.Configure(t, tracking.settings)
			// The branch gets a preview in a labelled namespace, and its pull request one that owns its namespace.
			branch := fmt.Sprint("feature-", i)
			repo.SetCheck(t, repo.Push(t, branch, nil), "success")
			number := repo.OpenPullRequest(t, branch, "Try "+tracking.name)
			repo.SetLabels(t, number, "preview")
			labelled, owner := "backend-auth-"+branch, fmt.Sprint("backend-auth-pr-", number)

			b.argo.WaitApp(t, labelled, rig.Synced)
			b.argo.WaitApp(t, owner, rig.Synced, tracksNamespace)
			b.argo.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: foreign, namespace: %s}, data: {kept: 'yes'}}", labelled))

			repo.SetLabels(t, number)
			repo.DeleteBranch(t, branch)
			b.argo.WaitAppGone(t, labelled)
			b.argo.WaitAppGone(t, owner)
			b.argo.WaitObjectGone(t, "", "review-"+owner, &corev1.Namespace{})

			// An Application goes last, so whatever it deletes has been deleted.
			b.argo.WaitObjectGone(t, labelled, labelled, &corev1.ConfigMap{})
			b.argo.WaitConfigMap(t, labelled, "foreign", map[string]string{"kept": "yes"})
			var namespace corev1.Namespace
			b.argo.WaitObject(t, "", labelled, &namespace)
			if namespace.DeletionTimestamp != nil || namespace.Labels["istio-injection"] != "enabled" {
				t.Errorf("the labelled namespace has the labels %v and the deletionTimestamp %v", namespace.Labels, namespace.DeletionTimestamp)
			}
		})
	}
}

func tracksNamespace(app *rig.Application) error {
	if !slices.ContainsFunc(app.Status.Resources, func(r v1alpha1.ResourceStatus) bool { return r.Kind == "Namespace" }) {
		return fmt.Errorf("its namespace, with %+v, is not among its resources", app.Spec.SyncPolicy.ManagedNamespaceMetadata)
	}
	return nil
}
