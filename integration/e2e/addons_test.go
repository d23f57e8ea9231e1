//go:build e2e

package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offshoot/offshoot/integration/rig"
)

// addonFleet is three clusters under the shipped ApplicationSet. dev is the canary.
type addonFleet struct {
	argo              *rig.ArgoCD
	offshoot          *rig.Offshoot
	repo              *rig.Repo
	dev, prodA, prodB *rig.Cluster
}

func TestAddons(t *testing.T) {
	t.Parallel()
	f := &addonFleet{argo: rig.StartArgoCD(t, nil), prodA: rig.StartCluster(t), prodB: rig.StartCluster(t)}
	f.dev = f.argo.Cluster
	f.argo.Register(t, "dev", f.dev, rig.Labels{"env": "dev"})
	f.argo.Register(t, "prod-a", f.prodA, rig.Labels{"env": "prod"})
	f.argo.Register(t, "prod-b", f.prodB, rig.Labels{"env": "prod"})

	files := rig.Chart("addons/config")
	maps.Copy(files, operatorAt("1"))
	maps.Copy(files, rig.Files{
		"addons/README.md":                   "Keeps the catalog's path when it has no folder.\n",
		"addons/operator/addon.yaml":         "namespace: platform\n",
		"addons/config/addon.yaml":           "{namespace: platform, dependsOn: [operator], params: {onRemoval: delete}}\n",
		"addons/config/values/env=prod.yaml": "{size: large, zone: any}\n",
		"addons/config/clusters/prod-b.yaml": "zone: b\n",
	})
	org := rig.SharedGitea(t).NewOrg(t)
	f.repo = org.NewRepo(t, "fleet", files)
	f.offshoot = rig.StartOffshoot(t, f.argo.Config(), org.Config("1s"))
	f.argo.UsePlugin(t, f.offshoot.URL)
	// A sync that cannot work gives up within seconds.
	f.argo.Apply(t, rig.Shipped(t, "applicationsets/addons.yaml", "duration: 10s, factor: 2", "duration: 1s, factor: 1"))

	// Each step starts from where the one before ended.
	_ = t.Run("installs in order and a broken dependency holds only its cluster", f.install) &&
		t.Run("a new revision stops at an unhealthy canary", f.upgrade) &&
		t.Run("removes in reverse order", f.remove) &&
		t.Run("a large CRD needs server-side apply", f.largeCRD) &&
		t.Run("the revert of a refused manifest opens the gates", f.revert) &&
		t.Run("the istioctl plugin renders its example", f.istioctl)
}

func operatorAt(version string) rig.Files {
	return rig.Files{"addons/operator/deployment.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec: {containers: [{name: operator, image: "operator:` + version + `"}]}
`}
}

func degraded(app *rig.Application) error {
	if app.Status.Health.Status != "Degraded" {
		return fmt.Errorf("it is %s", app.Status.Health.Status)
	}
	return rig.Synced(app)
}

// wantOnly lets Argo CD ask, and then wants exactly these Applications.
func (f *addonFleet) wantOnly(t *testing.T, names ...string) {
	t.Helper()
	f.argo.Reconcile(t, "addons")
	if got := slices.Sorted(maps.Keys(f.argo.Apps(t, "addons"))); !slices.Equal(got, names) {
		t.Fatalf("the Applications are %v, want %v", got, names)
	}
}

func (f *addonFleet) install(t *testing.T) {
	f.argo.WaitApp(t, "operator-dev", rig.Synced)
	f.wantOnly(t, "operator-dev")

	f.dev.SetAvailable(t, "platform", "operator", true)
	f.argo.WaitApp(t, "config-dev", rig.Healthy)
	f.prodA.SetAvailable(t, "platform", "operator", false)
	f.prodB.SetAvailable(t, "platform", "operator", true)
	f.prodB.WaitConfigMap(t, "platform", "config", map[string]string{"chart": "sample", "size": "large", "zone": "b"})
	f.offshoot.WaitExcluded(t, "addons", "config@prod-a", "Synced and Degraded")
	f.wantOnly(t, "config-dev", "config-prod-b", "operator-dev", "operator-prod-a", "operator-prod-b")

	f.prodA.SetAvailable(t, "platform", "operator", true)
	f.prodA.WaitConfigMap(t, "platform", "config", map[string]string{"size": "large", "zone": "any"})
}

func (f *addonFleet) upgrade(t *testing.T) {
	first := f.repo.Head("main")
	broken := f.repo.Push(t, "main", operatorAt("2"))
	f.argo.WaitApp(t, "operator-dev", rig.AtRevision(broken), rig.Synced)
	f.dev.SetAvailable(t, "platform", "operator", false)
	f.argo.WaitApp(t, "operator-dev", degraded)

	// The place in the rollout outlives a crash, and the loss of all state.
	f.offshoot.Kill()
	rig.Must(t, os.RemoveAll(f.offshoot.StateDir))
	f.offshoot.Start(t)
	f.argo.Reconcile(t, "addons")
	for name, app := range f.argo.Apps(t, "addons") {
		if name != "operator-dev" {
			rig.Must(t, rig.AtRevision(first)(app))
		}
	}

	startOperatorPod(t, f.prodA)
	f.waitFleetView(t, fmt.Sprintf("operator dev 1 %.7[1]s %.7[1]s Degraded - -", broken), fmt.Sprintf(
		"operator prod-a 3 %.7[1]s %.7[1]s Healthy operator:1 %.7[2]s waits for wave 1 (env=dev): dev is Synced and Degraded", first, broken))

	fixed := f.repo.Push(t, "main", operatorAt("3"))
	f.argo.WaitApp(t, "operator-dev", rig.AtRevision(fixed), rig.Synced)
	f.dev.SetAvailable(t, "platform", "operator", true)
	for _, name := range []string{"operator-prod-a", "operator-prod-b"} {
		app := f.argo.WaitApp(t, name, rig.AtRevision(fixed), rig.Synced)
		if slices.ContainsFunc(app.Status.History, func(h v1alpha1.RevisionHistory) bool { return h.Revision == broken }) {
			t.Errorf("%s has run the broken revision", name)
		}
	}
	f.argo.WaitApp(t, "config-prod-a", rig.AtRevision(first))
}

// startOperatorPod stands in for the Deployment's controller, as Argo CD takes the images that it reports from Pods.
func startOperatorPod(t *testing.T, c *rig.Cluster) {
	t.Helper()
	var d appsv1.Deployment
	c.WaitObject(t, "platform", "operator", &d)
	c.Apply(t, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: platform}}")
	owner := metav1.NewControllerRef(&d, appsv1.SchemeGroupVersion.WithKind("Deployment"))
	rig.Must(t, c.Client.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name, OwnerReferences: []metav1.OwnerReference{*owner}},
		Spec:       d.Spec.Template.Spec,
	}))
}

// tableSlack matches the padding of a table's cell, and all of a commit but its first seven digits.
var tableSlack = regexp.MustCompile(`( ) +|\b([0-9a-f]{7})[0-9a-f]+\b`)

// waitFleetView waits until the table, without its slack, has lines that start so.
func (f *addonFleet) waitFleetView(t *testing.T, lines ...string) {
	t.Helper()
	rig.Eventually(t, "the fleet view is as wanted", func() error {
		table, err := f.offshoot.Text("/params?generator=addons&format=table")
		if err != nil {
			return err
		}
		for _, line := range lines {
			if !strings.Contains(tableSlack.ReplaceAllString(table, "$1$2"), "\n"+line) {
				return fmt.Errorf("it lacks %q:\n%s", line, table)
			}
		}
		t.Log("\n" + table)
		return nil
	})
}

func (f *addonFleet) remove(t *testing.T) {
	recorder := f.argo.Record(t)
	f.repo.Push(t, "main", rig.Files{"addons/operator": "", "addons/config": ""})
	f.argo.WaitApps(t, "addons")

	deleted := recorder.Names(t, rig.Deleted)
	for _, pair := range [][2]string{
		{"config-dev", "operator-dev"}, {"config-prod-a", "operator-prod-a"}, {"config-prod-b", "operator-prod-b"},
		{"config-dev", "config-prod-a"}, {"operator-dev", "operator-prod-b"},
	} {
		if i := slices.Index(deleted, pair[0]); i < 0 || i > slices.Index(deleted, pair[1]) {
			t.Errorf("%s did not leave before %s: %v", pair[0], pair[1], deleted)
		}
	}
	// Only the add-on with onRemoval: delete takes its resources along.
	f.prodA.WaitObjectGone(t, "platform", "config", &corev1.ConfigMap{})
	f.prodA.WaitObject(t, "platform", "operator", &appsv1.Deployment{})
}

func largeCRD(group string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: %[2]s}}}]
`, group, strings.Repeat("x", 300<<10))
}

// failsWith holds when a sync or a comparison has failed with this text.
func failsWith(text string) rig.Condition {
	return func(app *rig.Application) error {
		said := fmt.Sprint(app.Status.Conditions)
		if op := app.Status.OperationState; op != nil {
			said += op.Message
		}
		if !strings.Contains(said, text) {
			return fmt.Errorf("it says %s", said)
		}
		return nil
	}
}

func (f *addonFleet) largeCRD(t *testing.T) {
	f.repo.Push(t, "main", rig.Files{
		"addons/defaults/crd.yaml":      largeCRD("defaults.example.com"),
		"addons/defaults/addon.yaml":    "clusters: env=dev\n",
		"addons/client-side/crd.yaml":   largeCRD("client-side.example.com"),
		"addons/client-side/addon.yaml": "clusters: env=dev\nserverSideApply: false\n",
	})
	f.argo.WaitApp(t, "defaults-dev", rig.Healthy)
	f.argo.WaitApp(t, "client-side-dev", failsWith("262144 bytes"))

	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	f.dev.WaitObject(t, "", "widgets.defaults.example.com", crd.DeepCopy())
	f.dev.WaitObjectGone(t, "", "widgets.client-side.example.com", crd)
}

// revert leaves nothing to sync, so the Application's last operation stays the one that failed.
func (f *addonFleet) revert(t *testing.T) {
	const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n"
	f.repo.Push(t, "main", rig.Files{"addons/base/addon.yaml": "clusters: env=dev\n", "addons/base/good.yaml": fmt.Sprintf(manifest, "good")})
	f.argo.WaitApp(t, "base-dev", rig.Healthy)
	f.repo.Push(t, "main", rig.Files{"addons/base/bad.yaml": fmt.Sprintf(manifest, "no_name")})
	syncFailed := func(app *rig.Application) error {
		if op := app.Status.OperationState; op == nil || !op.Phase.Failed() {
			return fmt.Errorf("its last operation is %+v", op)
		}
		return nil
	}
	f.argo.WaitApp(t, "base-dev", syncFailed)

	reverted := f.repo.Push(t, "main", rig.Files{"addons/base/bad.yaml": "", "addons/next/addon.yaml": "clusters: env=dev\ndependsOn: [base]\n"})
	f.argo.WaitApp(t, "base-dev", rig.AtRevision(reverted), rig.Healthy, syncFailed)
	f.argo.WaitApp(t, "next-dev")
}

// istioctlStandIn checks its arguments and input, and prints the one ConfigMap of istioctl's that the test reads.
const istioctlStandIn = `#!/bin/sh
set -eu
[ "$*" = 'manifest generate -f -' ] || { echo "unexpected arguments: $*" >&2; exit 64; }
input=$(cat)
for line in 'apiVersion: install.istio.io/v1alpha1' 'kind: IstioOperator' '  profile: default'; do
  echo "$input" | grep -qx "$line" || { echo "the input lacks $line" >&2; exit 65; }
done
cat <<END
apiVersion: v1
kind: ConfigMap
metadata: {name: istio, namespace: istio-system}
data: {mesh: '$(echo "$input" | grep accessLogFile)'}
END
`

func (f *addonFleet) istioctl(t *testing.T) {
	rig.Tool(t, "kustomize")
	path := os.Getenv("PATH")
	if _, err := exec.LookPath("istioctl"); err != nil {
		t.Log("istioctl is not on PATH, so a stand-in takes its place")
		dir := rig.Dir(t, "istioctl")
		rig.Must(t, os.Chmod(rig.WriteFile(t, dir, "istioctl", istioctlStandIn), 0o700))
		path = dir + string(os.PathListSeparator) + path
	}
	f.argo.StartCMP(t, rig.Shipped(t, "istioctl/plugin.yaml"), "PATH="+path)

	f.repo.Push(t, "main", shippedCatalog(t, "istioctl/example"))
	app := f.argo.WaitApp(t, "istio-dev", func(app *rig.Application) error {
		if !slices.ContainsFunc(app.Status.Resources, func(r v1alpha1.ResourceStatus) bool { return r.Kind == "ConfigMap" && r.Name == "istio" }) {
			return fmt.Errorf("it has the resources %v and the conditions %v", app.Status.Resources, app.Status.Conditions)
		}
		return nil
	})
	if app.Status.SourceType != v1alpha1.ApplicationSourceTypePlugin || app.Status.Sync.Status != "OutOfSync" || app.Spec.SyncPolicy.Automated != nil {
		t.Fatalf("want a plugin's diff that waits for a sync, got %s, %s and %+v", app.Status.SourceType, app.Status.Sync.Status, app.Spec.SyncPolicy)
	}

	// What is given and not yet synced does not count as running.
	f.waitFleetView(t, "istio dev 1 "+app.Spec.Source.TargetRevision[:7]+" - ")

	sync := rig.JSON(t, map[string]v1alpha1.Operation{"operation": {Sync: &v1alpha1.SyncOperation{SyncOptions: app.Spec.SyncPolicy.SyncOptions}}})
	rig.Must(t, f.argo.Client.Patch(t.Context(), app, client.RawPatch(types.MergePatchType, []byte(sync))))
	var mesh corev1.ConfigMap
	if f.dev.WaitObject(t, "istio-system", "istio", &mesh); !strings.Contains(mesh.Data["mesh"], "accessLogFile: /dev/stdout") {
		t.Errorf("the kustomization's patch did not reach istioctl: %v", mesh.Data)
	}

	f.repo.Push(t, "main", rig.Files{"addons/istio/kustomization.yaml": "resources: [missing.yaml]\n"})
	f.argo.WaitApp(t, "istio-dev", failsWith("missing.yaml"))
}

// shippedCatalog returns a folder of deploy as the folder addons of a repository.
func shippedCatalog(t *testing.T, folder string) rig.Files {
	t.Helper()
	files := rig.Files{}
	rig.Must(t, fs.WalkDir(os.DirFS(rig.Root("deploy/"+folder)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files["addons/"+path] = rig.Shipped(t, folder+"/"+path)
		}
		return err
	}))
	return files
}
