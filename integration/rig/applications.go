package rig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/gitops-engine/pkg/health"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Application is Argo CD's.
type Application = v1alpha1.Application

// Condition says why an Application is not yet as a test wants it, or returns nil.
type Condition func(*Application) error

// Synced holds when the cluster matches the Application's present sources, and no sync is under way.
func Synced(app *Application) error {
	compared := app.Status.Sync.ComparedTo
	switch {
	case app.Status.Sync.Status != v1alpha1.SyncStatusCodeSynced || app.Operation != nil:
		return errors.New(describeApp(app))
	case !app.Spec.GetSources().Equals((&v1alpha1.ApplicationSpec{Source: &compared.Source, Sources: compared.Sources}).GetSources()):
		return errors.New("its status is that of an earlier source")
	}
	return nil
}

// Healthy holds when the Application is Synced and Healthy.
func Healthy(app *Application) error {
	if app.Status.Health.Status != health.HealthStatusHealthy {
		return errors.New(describeApp(app))
	}
	return Synced(app)
}

// AtRevision holds when one of the Application's sources asks for this revision.
func AtRevision(revision string) Condition {
	return func(app *Application) error {
		if !slices.ContainsFunc(app.Spec.GetSources(), func(s v1alpha1.ApplicationSource) bool { return s.TargetRevision == revision }) {
			return fmt.Errorf("want revision %s: %s", revision, describeApp(app))
		}
		return nil
	}
}

// Annotated holds when the Application has this annotation.
func Annotated(key, value string) Condition {
	return func(app *Application) error {
		if got := app.Annotations[key]; got != value {
			return fmt.Errorf("%s is %q, want %q", key, got, value)
		}
		return nil
	}
}

// WaitApp waits until an Application exists, is not being deleted and meets all conditions at once.
func (a *ArgoCD) WaitApp(t testing.TB, name string, conditions ...Condition) *Application {
	t.Helper()
	var app *Application
	Eventually(t, "Application "+name+" is as wanted", func() error {
		app = &Application{}
		if err := a.Client.Get(t.Context(), client.ObjectKey{Namespace: Namespace, Name: name}, app); err != nil {
			return err
		}
		if app.DeletionTimestamp != nil {
			return errors.New("it is being deleted")
		}
		for _, condition := range conditions {
			if err := condition(app); err != nil {
				return err
			}
		}
		return nil
	})
	return app
}

// WaitAppGone waits until an Application is gone, and with it the resources that it deletes.
func (a *ArgoCD) WaitAppGone(t testing.TB, name string) {
	t.Helper()
	a.WaitObjectGone(t, Namespace, name, &Application{})
}

// WaitApps waits until an ApplicationSet owns exactly these Applications.
func (a *ArgoCD) WaitApps(t testing.TB, set string, names ...string) {
	t.Helper()
	want := slices.Sorted(slices.Values(names))
	Eventually(t, fmt.Sprintf("ApplicationSet %s owns %v", set, want), func() error {
		if got := slices.Sorted(maps.Keys(a.Apps(t, set))); !slices.Equal(got, want) {
			return fmt.Errorf("it owns %v", got)
		}
		return nil
	})
}

// Apps returns the Applications of an ApplicationSet by name, also those being deleted.
func (a *ArgoCD) Apps(t testing.TB, set string) map[string]*Application {
	t.Helper()
	var list v1alpha1.ApplicationList
	Must(t, a.Client.List(t.Context(), &list, client.InNamespace(Namespace)))
	apps := map[string]*Application{}
	for _, app := range list.Items {
		if owner := metav1.GetControllerOf(&app); owner != nil && owner.Name == set {
			apps[app.Name] = &app
		}
	}
	return apps
}

// UIDs returns the UIDs of an ApplicationSet's Applications by name, but for those being deleted.
func (a *ArgoCD) UIDs(t testing.TB, set string) map[string]types.UID {
	t.Helper()
	uids := map[string]types.UID{}
	for name, app := range a.Apps(t, set) {
		if app.DeletionTimestamp == nil {
			uids[name] = app.UID
		}
	}
	return uids
}

// Set reads an ApplicationSet.
func (a *ArgoCD) Set(t testing.TB, name string) *v1alpha1.ApplicationSet {
	t.Helper()
	var set v1alpha1.ApplicationSet
	Must(t, a.Client.Get(t.Context(), client.ObjectKey{Namespace: Namespace, Name: name}, &set))
	return &set
}

// DeleteSet deletes an ApplicationSet, and waits until its Applications are gone.
func (a *ArgoCD) DeleteSet(t testing.TB, name string) {
	t.Helper()
	Must(t, a.Client.Delete(t.Context(), a.Set(t, name)))
	a.WaitApps(t, name)
}

// SetError is the error that an ApplicationSet shows, or empty.
func SetError(set *v1alpha1.ApplicationSet) string {
	for _, c := range set.Status.Conditions {
		if c.Type == v1alpha1.ApplicationSetConditionErrorOccurred && c.Status == v1alpha1.ApplicationSetConditionStatusTrue {
			return c.Message
		}
	}
	return ""
}

// Refresh annotates an ApplicationSet, and does not wait. Any goroutine may call it.
func (a *ArgoCD) Refresh(ctx context.Context, set string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, common.AnnotationApplicationSetRefresh)
	object := &v1alpha1.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: set}}
	return a.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
}

// Reconcile returns once Argo CD has asked an ApplicationSet's generators anew, with success, and acted on the answer.
func (a *ArgoCD) Reconcile(t testing.TB, name string) {
	t.Helper()
	// Twice, as a reconcile that was under way may take the first annotation.
	for range 2 {
		Must(t, a.Refresh(t.Context(), name))
		a.WaitReconciled(t, name)
	}
}

// WaitReconciled waits until an ApplicationSet has no refresh annotation.
func (a *ArgoCD) WaitReconciled(t testing.TB, name string) {
	t.Helper()
	Eventually(t, "ApplicationSet "+name+" is reconciled", func() error {
		if set := a.Set(t, name); set.RefreshRequired() {
			return fmt.Errorf("it is still annotated, with the error %q", SetError(set))
		}
		return nil
	})
}

// HelmParameters returns the Helm parameters of an Application's sources.
func HelmParameters(app *Application) map[string]string {
	parameters := map[string]string{}
	for _, source := range app.Spec.GetSources() {
		if source.Helm != nil {
			for _, p := range source.Helm.Parameters {
				parameters[p.Name] = p.Value
			}
		}
	}
	return parameters
}

// describe runs during clean-up, when the test's context has ended.
func (a *ArgoCD) describe() string {
	var sets v1alpha1.ApplicationSetList
	var apps v1alpha1.ApplicationList
	if err := errors.Join(a.Client.List(context.Background(), &sets), a.Client.List(context.Background(), &apps)); err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, set := range sets.Items {
		fmt.Fprintf(&text, "ApplicationSet %s: annotated %t, error %q\n", set.Name, set.RefreshRequired(), SetError(&set))
	}
	for _, app := range apps.Items {
		fmt.Fprintf(&text, "Application %s: %s\n", app.Name, describeApp(&app))
	}
	return text.String()
}

func describeApp(app *Application) string {
	text := fmt.Sprintf("sync %q, health %q, revision %.8s", app.Status.Sync.Status, app.Status.Health.Status, app.Spec.GetSource().TargetRevision)
	if app.DeletionTimestamp != nil {
		text += ", being deleted"
	}
	if op := app.Status.OperationState; op != nil {
		text += fmt.Sprintf(", operation %s: %s", op.Phase, op.Message)
	}
	for _, c := range app.Status.Conditions {
		text += fmt.Sprintf(", %s: %s", c.Type, c.Message)
	}
	return text
}
