//go:build e2e

package e2e

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/offshoot/offshoot/integration/rig"
)

// migratingSet knows nothing of Offshoot: it has its own names, and no offshoot/id.
const migratingSet = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s}
spec:
  goTemplate: %t
  generators: [{%s}]
  template:
    metadata: {name: %q}
    spec:
      project: default
      source: {repoURL: %q, targetRevision: %q, path: chart}
      destination: {name: dev-cluster, namespace: apps}
      info: [{name: keys, value: %q}]
`

// A team that moves to Offshoot changes the generator of an ApplicationSet and nothing else.
func TestMigration(t *testing.T) {
	t.Parallel()
	argo := rig.InstallArgoCD(t, nil)
	argo.StartControllers(t, rig.ApplicationSetController)
	argo.Register(t, "dev-cluster", argo.Cluster, nil)

	org := rig.SharedGitea(t).NewOrg(t)
	auth := org.NewRepo(t, "backend-auth", rig.Chart("chart"))
	auth.NewLabel(t, "team-a")
	auth.Push(t, "feature/Login_Page", nil)
	auth.Push(t, "spike", nil)
	auth.OpenPullRequest(t, "feature/Login_Page", "Add a login page")
	org.NewRepo(t, "backend-docs", rig.Files{"README.md": "No chart."})
	org.NewRepo(t, "frontend", rig.Chart("chart"))
	argo.UsePlugin(t, rig.StartOffshoot(t, argo.Config(), org.Config("1s")).URL)

	const filters = `cloneProtocol: https, filters: [{repositoryMatch: ^backend, branchMatch: "^(main|feature/)", pathsExist: [chart]}]`
	gitea := fmt.Sprintf("api: %q, owner: %s", org.Gitea.URL, org.Name)
	scmProvider := fmt.Sprintf("scmProvider: {%s, gitea: {%s, allBranches: true}}", filters, gitea)
	sets := []struct {
		set, builtIn, query  string
		goTemplate           bool
		name, url, sha, keys string
		apps                 []string
		next                 string
	}{
		{
			set: "go-template", builtIn: scmProvider, query: "generator: branches, allBranches: true, " + filters, goTemplate: true,
			name: "go-{{.repository}}-{{.branchNormalized}}", url: "{{.url}}", sha: "{{.sha}}",
			keys: "{{.organization}} {{.branch}} {{.short_sha}} {{.short_sha_7}} {{.labels}}",
			apps: []string{"go-backend-auth-main", "go-backend-auth-feature-login-page"}, next: "go-backend-auth-feature-next",
		},
		{
			set: "plain-template", builtIn: scmProvider, query: "generator: branches, allBranches: true, " + filters,
			name: "{{repository}}-{{branchNormalized}}", url: "{{url}}", sha: "{{sha}}",
			keys: "{{organization}} {{branch}} {{short_sha}} {{short_sha_7}} {{labels}}",
			apps: []string{"backend-auth-main", "backend-auth-feature-login-page"}, next: "backend-auth-feature-next",
		},
		{
			set: "pull-requests", builtIn: fmt.Sprintf("pullRequest: {gitea: {%s, repo: backend-auth}}", gitea),
			query: "generator: pullRequests, repositoryMatch: ^backend-auth$", goTemplate: true,
			name: "auth-{{.branch_slug}}-{{.number}}", url: auth.URL, sha: "{{.head_sha}}",
			keys: "{{.title}} {{.author}} {{.target_branch_slug}} {{.head_short_sha}} {{.labels}}",
			apps: []string{"auth-feature-login-page-1"}, next: "auth-feature-next-2",
		},
	}

	history := argo.Record(t)
	for _, s := range sets {
		apply := func(generator string) map[string]*rig.Application {
			argo.Apply(t, fmt.Sprintf(migratingSet, s.set, s.goTemplate, generator, s.name, s.url, s.sha, s.keys))
			argo.Reconcile(t, s.set)
			argo.WaitApps(t, s.set, s.apps...)
			return argo.Apps(t, s.set)
		}
		before := apply(s.builtIn)
		after := apply("plugin: {configMapRef: {name: offshoot}, input: {parameters: {" + s.query + "}}}")
		for name, was := range before {
			if is := after[name]; is.UID != was.UID || !reflect.DeepEqual(is.Spec, was.Spec) {
				t.Errorf("%s was %s with %s\nand is %s with %s", name, was.UID, rig.JSON(t, was.Spec), is.UID, rig.JSON(t, is.Spec))
			}
		}
	}

	// The built-in generators would take half an hour to see this.
	auth.Push(t, "feature/next", nil)
	auth.OpenPullRequest(t, "feature/next", "Add the next thing")
	for _, s := range sets {
		argo.WaitApps(t, s.set, append(s.apps, s.next)...)
	}
	if deleted := history.Names(t, rig.Deleted); len(deleted) > 0 {
		t.Errorf("the move deleted %v", deleted)
	}
}
