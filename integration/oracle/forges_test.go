package oracle

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
)

// awkwardBranches are where normalising, slugging and cutting go wrong.
var awkwardBranches = []string{
	"feature/Login_Page", "feature/x", "feature-x", "feat/pr_special+character", "release/1.2.3", "__", "größe-&-maß@日本",
	"feature/" + strings.Repeat("long-name_", 8),
}

// branchComparisons suits a group in which api has main, the awkward branches and one more with a chart, and the
// labels go and team-a; web has main with a chart; and the archived old has main. More is the number of further
// repositories, which have only main. Provider is the scmProvider's forge, with a %t for allBranches.
func branchComparisons(provider string, more int) []comparison {
	api := len(awkwardBranches) + 2
	both := func(name, keys string, allBranches bool, rows int) comparison {
		return comparison{
			name:    name,
			builtIn: fmt.Sprintf(provider, allBranches) + ", " + keys,
			query:   fmt.Sprintf("generator: branches, includeArchived: true, allBranches: %t, %s", allBranches, keys),
			rows:    rows,
		}
	}
	return []comparison{
		both("default branches", "", false, 3+more),
		both("all branches", "", true, api+2+more),
		both("https", "cloneProtocol: https", true, api+2+more),
		both("repositoryMatch", "filters: [{repositoryMatch: ^api$}]", true, api),
		both("labelMatch", "filters: [{labelMatch: ^team-}]", false, 1),
		both("branchMatch", "filters: [{branchMatch: ^feature}]", true, 4),
		both("pathsExist with a file", "filters: [{pathsExist: [chart/Chart.yaml]}]", true, 2),
		both("pathsExist with a folder", "filters: [{pathsExist: [chart/]}]", false, 1),
		both("pathsDoNotExist", "filters: [{repositoryMatch: ^(api|web)$, pathsDoNotExist: [chart]}]", true, api-1),
		both("one filter of two", "filters: [{repositoryMatch: ^api$, branchMatch: ^release/}, {repositoryMatch: ^web$, branchMatch: ^main$}]", true, 2),
	}
}

// pullRequestComparisons suits the repository api with a pull request from each awkward branch, of which the second is
// a draft and the last targets release/1.2.3, and so many from forks.
func pullRequestComparisons(provider string, forks int) []comparison {
	const query = "generator: pullRequests, repositoryMatch: ^api$, forks: true, "
	return []comparison{
		{"all", provider, query, len(awkwardBranches) + forks},
		{"branchMatch", provider + ", filters: [{branchMatch: ^feature/}]", query + "branchMatch: ^feature/", 3},
		{"targetBranchMatch", provider + ", filters: [{targetBranchMatch: ^release/}]", query + "targetBranchMatch: ^release/", 1},
	}
}

var (
	branchIdentity      = []string{"organization", "repository", "branch"}
	pullRequestIdentity = []string{"number"}
	readme              = rig.Files{"README.md": "Sample."}
)

func title(i int) string {
	if i == 1 {
		return "WIP: not ready"
	}
	return fmt.Sprintf(`Change "%d" <b>&</b> größe`, i)
}

func target(i int) string {
	if i == len(awkwardBranches)-1 {
		return "release/1.2.3"
	}
	return "main"
}

// fillStandIn makes the group that the comparisons describe, on several pages.
func fillStandIn(forge *rig.StandIn) {
	forge.SetPageCap(3)
	api := forge.Create("api")
	api.SetTopics("go", "team-a")
	api.Push("main", readme)
	api.Push("with-chart", rig.Chart("chart"))
	for i, branch := range awkwardBranches {
		api.Push(branch, nil)
		pull := forgetest.PullRequest{Branch: branch, TargetBranch: target(i), Title: title(i), Draft: i == 1}
		pull.Labels = []string{"preview", "needs review"}[:i%3]
		api.OpenPullRequest(pull)
	}
	api.OpenPullRequest(forgetest.PullRequest{Branch: "from-fork", Fork: true})
	api.ClosePullRequest(api.OpenPullRequest(forgetest.PullRequest{Branch: "with-chart"}).Number)

	forge.Create("web").Push("main", rig.Chart("chart"))
	old := forge.Create("old")
	old.Push("main", readme)
	old.SetArchived(true)
	forge.Create("empty")
}

func TestGitLab(t *testing.T) {
	forge := rig.StartStandIn(t, forgetest.GitLab, "acme")
	fillStandIn(forge)
	forge.Create("shop/Cart.v2").Push("main", readme)
	o := newOracle(t, rig.StartOffshoot(t, forge.Config("1h")), forge.Token)

	access := fmt.Sprintf("api: %q, %s", forge.URL, tokenRef)
	t.Run("branches", func(t *testing.T) {
		provider := "gitlab: {group: acme, includeSubgroups: true, allBranches: %t, " + access + "}"
		o.compare(t, "scmProvider", branchIdentity, branchComparisons(provider, 1))
	})
	t.Run("pullRequests", func(t *testing.T) {
		provider := "gitlab: {project: acme/api, pullRequestState: opened, " + access
		o.compare(t, "pullRequest", pullRequestIdentity, append(pullRequestComparisons(provider+"}", 1), labelled(provider)))
	})
}

func TestGitHub(t *testing.T) {
	forge := rig.StartStandIn(t, forgetest.GitHub, "acme")
	fillStandIn(forge)
	o := newOracle(t, rig.StartOffshoot(t, forge.Config("1h")), forge.Token)

	access := fmt.Sprintf("api: %q, %s", forge.URL, tokenRef)
	t.Run("branches", func(t *testing.T) {
		o.compare(t, "scmProvider", branchIdentity, branchComparisons("github: {organization: acme, allBranches: %t, "+access+"}", 0))
	})
	t.Run("pullRequests", func(t *testing.T) {
		provider := "github: {owner: acme, repo: api, " + access
		o.compare(t, "pullRequest", pullRequestIdentity, append(pullRequestComparisons(provider+"}", 1), labelled(provider)))
	})
}

// labelled closes a provider's map with the labels that a pull request must all have. Argo CD lacks that for Gitea.
func labelled(provider string) comparison {
	const labels = "labels: [preview, needs review]"
	return comparison{"labels", provider + ", " + labels + "}", "generator: pullRequests, repositoryMatch: ^api$, " + labels, 2}
}

func TestGitea(t *testing.T) {
	t.Parallel()
	org := rig.SharedGitea(t).NewOrg(t)
	api := org.NewRepo(t, "api", readme)
	api.NewLabel(t, "go")
	api.NewLabel(t, "team-a")
	api.Push(t, "with-chart", rig.Chart("chart"))
	for _, branch := range awkwardBranches {
		api.Commit(t, branch, nil)
	}
	api.Publish(t, awkwardBranches...)
	for i, branch := range awkwardBranches {
		api.API(t, http.MethodPost, "/pulls", map[string]string{"head": branch, "base": target(i), "title": title(i)}, nil)
		api.SetLabels(t, i+1, []string{"team-a", "go"}[:i%3]...)
	}
	org.NewRepo(t, "web", rig.Chart("chart"))
	org.NewRepo(t, "old", readme).API(t, http.MethodPatch, "", map[string]bool{"archived": true}, nil)
	o := newOracle(t, rig.StartOffshoot(t, org.Config("1h")), org.Gitea.BotToken)

	access := fmt.Sprintf("api: %q, owner: %s, %s", org.Gitea.URL, org.Name, tokenRef)
	t.Run("branches", func(t *testing.T) {
		o.compare(t, "scmProvider", branchIdentity, branchComparisons("gitea: {allBranches: %t, "+access+"}", 0))
	})
	t.Run("pullRequests", func(t *testing.T) {
		o.compare(t, "pullRequest", pullRequestIdentity, pullRequestComparisons("gitea: {repo: api, "+access+"}", 0))
	})
}
