package generators

import (
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

const allBranches = "generator: branches, allBranches: true"

func TestNames_awkwardBranches_giveLabels(t *testing.T) {
	w := newWorld(t, allBranches)
	long := strings.Repeat("x", 200)
	w.push("api@feat/pr_special+character", "api@release/1.2.3", "api@__", "api@"+long, "api@"+long+"y")
	cut := "api-" + long[:42] + "-# " + long[:56] + "-#"
	w.want("appName branchSlug", "api-# #", "api-feat-pr-special-character feat-pr-special-character", "api-release-1-2-3 release-1-2-3", cut, cut)
}

func TestNames_lookAlikeComesAndGoes_neitherChanges(t *testing.T) {
	w := newRules(t, "{name: p, branchMatch: ., host: '{branch}.example.com'}")
	const keys = "branch appName namespace host"
	w.push("api@feature/x")
	w.want(keys, "feature/x api-feature-x api-feature-x feature-x.example.com")
	w.push("api@feature-x")
	w.want(keys, "feature/x api-feature-x api-feature-x feature-x.example.com", "feature-x api-feature-x-# api-feature-x-# feature-x-#.example.com")
	both := w.table(keys)
	w.loseState()
	w.want(keys, both...)
	w.drop("api@feature/x")
	w.want(keys, both[1])
	w.loseState()
	w.want(keys, both[1])
	w.wantDeleted("api-feature-x")
}

func TestNames_lookAlikesArriveTogether_theVerbatimOneIsPlain(t *testing.T) {
	w := newWorld(t, allBranches)
	w.push("api@A/B", "api@a--b", "api@a-b")
	if got := w.table("branch appName branchSlug")[0]; got != "a-b api-a-b a-b" {
		t.Errorf("the first row is %s", got)
	}
}

func TestNames_repositoriesThatLookAlike_getTwo(t *testing.T) {
	w := newWorld(t, "generator: branches")
	w.push("shop/api@main", "payments/api@main", "shop-api@main")
	w.want("repositoryPath appName", "payments/api payments-api-main", "shop/api shop-api-main", "shop-api shop-api-main-#")
}

func TestNames_fixedEnvironment_goesFirst(t *testing.T) {
	w := newRules(t, "{name: p, branchMatch: ^prod}, {name: prod, placement: one}")
	w.push("api@prod", "api@main")
	w.want("environment appName namespace", "prod api-prod api-prod", "p api-prod-# api-prod-#")
}

func TestNames_longName_keepsItsCluster(t *testing.T) {
	w := newRules(t, "{name: live}")
	long := strings.Repeat("r", 70)
	w.push(long + "@main")
	w.want("appName namespace", long[:41]+"-#-prod "+long[:56]+"-#", long[:42]+"-#-dev "+long[:56]+"-#")
}

func TestNames_renames_changeNothing(t *testing.T) {
	w := newRules(t, "{name: live, clusters: env=prod}, {name: p, branchMatch: .}")
	w.push("api@main")
	before := w.table("id appName namespace")
	w.rename("api", "shop/core")
	w.editRepo("api", func(r *facts.Repo) {
		r.DefaultBranch, r.Branches[0].Name, r.Branches[0].Alias = "trunk", "trunk", "main"
	})
	w.editCluster("prod", func(c *facts.Cluster) { c.Name = "europe" })
	w.want("id appName namespace", before...)
	w.want("repositoryPath branch", "shop/core trunk", "shop/core trunk")
}

func TestNames_areUniqueAcrossSets(t *testing.T) {
	w := newWorld(t, "generator: branches, branchMatch: /")
	w.push("api@a/b", "api@a-b")
	w.want("appName", "api-a-b")
	w.set = "other"
	w.ask("generator: branches, branchMatch: '-'")
	w.want("appName", "api-a-b-#")
}

func TestNames_ofAForeignApplication_isNotTaken(t *testing.T) {
	w := newWorld(t, allBranches)
	w.setApp("", "cert-manager", &facts.Application{TargetRevision: "v1.2.3"})
	w.push("cert@manager")
	w.want("appName", "cert-manager-#")
}

func TestNames_newPattern_renamesOnlyWhereItGivesAnotherName(t *testing.T) {
	w := newRules(t, "{name: live, clusters: env=prod}")
	w.push("api@main")
	w.want("appName namespace", "api-live-prod api-live")
	w.ask(rulesQuery("{name: live, clusters: env=prod, appName: '{repository}-live'}"))
	w.want("appName namespace", "api-live-prod api-live")
	w.wantDeleted()
	w.ask(rulesQuery("{name: live, clusters: env=prod, appName: '{cluster}-{repository}'}"))
	w.want("appName", "prod-api")
}

func TestNames_forkAndBranch_neverShareASlug(t *testing.T) {
	w := newRules(t, "{name: pr, pullRequests: {forks: true}, host: '{branch}.com'}, {name: b, branchMatch: ^pr, host: '{branch}.com'}")
	w.push("api@main", "api@pr-1")
	w.open("api", scm.PullRequest{Number: 1, Branch: "main", Fork: true})
	w.open("api", scm.PullRequest{Number: 2, Branch: "main", Fork: true})
	w.want("environment host", "pr pr-1-#.com", "b pr-1.com", "pr pr-2.com")
	w.push("api@pr-2")
	w.want("environment host", "pr pr-1-#.com", "b pr-1.com", "pr pr-2.com", "b pr-2-#.com")
}

// After a loss of state an Application is known by its ID or name, so no release may change these. Each hash is the
// start of the SHA-256 of the ID, or for a slug of the branch's name.
func TestNames_golden(t *testing.T) {
	long := strings.Repeat("x", 70)
	w := newRules(t, `{name: prod, clusters: env=dev}, {name: pr, pullRequests: {}}, {name: p, branchMatch: '^[fx]'},
		{name: own, branchMatch: ^default, namespace: '{branch}', appName: '{branch}-{repository}'}`)
	w.push("shop/API@main", "shop/API@feature-x", "shop/API@feature/x", "shop/API@default", "shop/API@"+long)
	w.open("shop/API", scm.PullRequest{Number: 42, Branch: "Release/1.2"})
	w.want("id appName namespace branchSlug",
		"branch/forge/1/default//7d5180 default-shop-api default-e7ca36 default",
		"branch/forge/1/feature-x shop-api-feature-x shop-api-feature-x feature-x",
		"branch/forge/1/feature%2Fx shop-api-feature-x-00423b shop-api-feature-x-00423b feature-x-217d2b",
		"pr/forge/1/42 shop-api-pr-42 shop-api-pr-42 release-1-2",
		"env/forge/1/prod/dev shop-api-prod-dev shop-api-prod main",
		"branch/forge/1/"+long+" shop-api-"+long[:37]+"-0283c8 shop-api-"+long[:37]+"-0283c8 "+long[:56]+"-c71bd1")

	w = newWorld(t, previewQuery(""))
	w.push("api@a", "api@b", "api@c", "api@d", "api@e", "api@f")
	w.want("cluster.name", "dev", "prod", "prod", "dev", "dev", "dev")
}
