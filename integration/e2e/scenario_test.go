//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
)

// The whole job, with polling alone, once for each forge. Only Gitea is real: the others are stand-ins that show the
// same commits. They take turns on one set of clusters, as they make Applications of the same names.
func TestScenario(t *testing.T) {
	t.Parallel()
	argo := rig.StartArgoCD(t, nil)
	clusters := map[string]*rig.Cluster{"dev": argo.Cluster, "stage": rig.StartCluster(t), "prod": rig.StartCluster(t)}

	for _, kind := range []forgetest.Kind{forgetest.Gitea, forgetest.GitLab, forgetest.GitHub} {
		passed := t.Run(string(kind), func(t *testing.T) {
			s := scenario{argo: argo, clusters: clusters, org: rig.SharedGitea(t).NewOrg(t)}
			source := s.org.Config("1s")
			if kind != forgetest.Gitea {
				s.standIn = s.org.Mirror(t, kind)
				source = s.standIn.Config("1s")
			}
			s.run(t, source)
		})
		if !passed {
			return // Its Applications are left, and would fail the next.
		}
	}
}

type scenario struct {
	argo     *rig.ArgoCD
	clusters map[string]*rig.Cluster
	org      *rig.Org
	standIn  *rig.StandIn
}

func (s scenario) run(t *testing.T, source string) {
	s.pad(func(name string) { s.standIn.Create(name).Push("main", nil) })
	auth := s.org.NewRepo(t, "backend-auth", rig.Chart("chart"))
	s.pad(func(name string) { s.standIn.Repo(auth.Name).Push(name, nil) })
	catalog := s.org.NewRepo(t, catalogRepository, plainAddon("ingress", s.org.Name))
	catalog.Push(t, "main", plainAddon("metrics", s.org.Name))

	s.register(t, "dev")
	s.argo.UsePlugin(t, rig.StartOffshoot(t, s.argo.Config(), source).URL)
	s.argo.Apply(t, rig.Shipped(t, "applicationsets/environments.yaml"))
	s.argo.Apply(t, rig.Shipped(t, "applicationsets/addons.yaml"))
	s.hasAddons(t, []string{"dev"}, "ingress", "metrics")

	t.Log("a branch gets a preview, which follows it and goes with it")
	s.runs(t, "backend-auth-feature-1", "dev", "backend-auth-feature-1", auth.Push(t, "feature-1", nil), "feature-1.example.com")
	s.runs(t, "backend-auth-feature-1", "dev", "backend-auth-feature-1", auth.Push(t, "feature-1", nil), "feature-1.example.com")
	auth.DeleteBranch(t, "feature-1")
	s.argo.WaitApps(t, "environments")
	s.argo.WaitObjectGone(t, "backend-auth-feature-1", "backend-auth-feature-1", &corev1.ConfigMap{})

	t.Log("a new cluster gets every add-on")
	s.register(t, "stage")
	s.register(t, "prod")
	s.hasAddons(t, []string{"dev", "stage", "prod"}, "ingress", "metrics")

	t.Log("a new repository gets prod and stage")
	orders := s.org.NewRepo(t, "backend-orders", rig.Chart("chart"))
	orders.Push(t, "develop", nil)
	s.runs(t, "backend-orders-prod-prod-cluster", "prod", "backend-orders-prod", orders.Head("main"), "backend-orders.example.com")
	s.runs(t, "backend-orders-stage-stage-cluster", "stage", "backend-orders-stage", orders.Head("develop"), "backend-orders.stage.example.com")
	s.clusters["prod"].WaitConfigMap(t, "backend-orders-prod", "backend-orders-prod-prod-cluster", map[string]string{"replicas": "3"})
	s.argo.WaitApps(t, "environments", "backend-auth-prod-prod-cluster", "backend-orders-prod-prod-cluster", "backend-orders-stage-stage-cluster")

	t.Log("a new folder reaches every cluster")
	catalog.Push(t, "main", plainAddon("policies", s.org.Name))
	s.hasAddons(t, []string{"dev", "stage", "prod"}, "ingress", "metrics", "policies")

	s.checkPaging(t)
	s.argo.DeleteSet(t, "environments")
	s.argo.DeleteSet(t, "addons")
	for env := range s.clusters {
		s.argo.Unregister(t, env+"-cluster")
	}
}

// pad fills a stand-in's first page with names that sort first and match no query.
func (s scenario) pad(add func(name string)) {
	const pageSize = 3
	if s.standIn != nil {
		s.standIn.SetPageCap(pageSize)
		for i := range pageSize {
			add(fmt.Sprint("aside-", i))
		}
	}
}

func (s scenario) checkPaging(t *testing.T) {
	if s.standIn == nil {
		return
	}
	for _, op := range []forgetest.Op{forgetest.OpList, forgetest.OpBranches} {
		if !slices.ContainsFunc(s.standIn.Calls(), func(c forgetest.Call) bool { return c.Op == op && c.Page > 1 }) {
			t.Errorf("no %s call asked for a second page", op)
		}
	}
}

func (s scenario) register(t *testing.T, env string) {
	s.argo.Register(t, env+"-cluster", s.clusters[env], rig.Labels{"env": env})
}

// runs waits until an Application has put a commit into a namespace of a cluster.
func (s scenario) runs(t *testing.T, name, env, namespace, sha, host string) {
	t.Helper()
	app := s.argo.WaitApp(t, name, rig.AtRevision(sha), rig.Annotated("offshoot/sha", sha), rig.Healthy)
	if got := rig.HelmParameters(app)["ingressHost"]; got != host || app.Annotations["offshoot/id"] == "" {
		t.Errorf("%s has the ingressHost %q, want %q, and the annotations %v", name, got, host, app.Annotations)
	}
	s.clusters[env].WaitConfigMap(t, namespace, name, map[string]string{"ingressHost": host, "image.tag": sha})
}

// hasAddons waits until there are exactly these add-ons on each of these clusters.
func (s scenario) hasAddons(t *testing.T, envs []string, addons ...string) {
	t.Helper()
	var names []string
	for _, env := range envs {
		for _, addon := range addons {
			name := addon + "-" + env + "-cluster"
			names = append(names, name)
			s.argo.WaitApp(t, name, rig.Healthy)
			s.clusters[env].WaitConfigMap(t, addon, addon, map[string]string{"owner": s.org.Name})
		}
	}
	s.argo.WaitApps(t, "addons", names...)
}

// catalogRepository is where the shipped ApplicationSet looks for add-ons.
const catalogRepository = "fleet"

// plainAddon is a catalog folder with one ConfigMap of its name.
func plainAddon(name, owner string) rig.Files {
	return rig.Files{
		"addons/" + name + "/configmap.yaml": fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {owner: %s}\n", name, owner),
	}
}
