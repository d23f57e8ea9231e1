package generators

import (
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

func TestBranches_keys_chooseRows(t *testing.T) {
	for keys, want := range map[string][]string{
		"":                                     {"api-main", "shop-api-main", "web-trunk"},
		"allBranches: true":                    {"api-feature-1", "api-main", "shop-api-main", "web-feature-2", "web-trunk"},
		"branchMatch: ^feature":                {"api-feature-1", "web-feature-2"},
		"repositoryMatch: ^api$":               {"api-main", "shop-api-main"},
		"repositoryMatch: shop":                {},
		"pathMatch: ^shop/":                    {"shop-api-main"},
		"labelMatch: ^team":                    {"web-trunk"},
		"includeArchived: true":                {"api-main", "old-main", "shop-api-main", "web-trunk"},
		"pathsExist: [/chart/]":                {"api-main", "web-trunk"},
		"pathsExist: [chart, skip]":            {"web-trunk"},
		"pathsDoNotExist: [skip]":              {"api-main", "shop-api-main"},
		"allBranches: true, pathsExist: chart": {"api-main", "web-trunk"},

		"filters: [{repositoryMatch: web, branchMatch: ^f}, {pathMatch: ^api}]":    {"api-main", "web-feature-2"},
		"pathMatch: ^api, filters: [{branchMatch: ^f}, {repositoryMatch: web}]":    {"api-feature-1"},
		"branchMatch: ^f, filters: [{repositoryMatch: web}]":                       {"web-feature-2"},
		"filters: [{pathsExist: [skip]}, {pathMatch: shop}]":                       {"shop-api-main", "web-trunk"},
		"pathsDoNotExist: [skip], filters: [{pathsExist: [chart]}]":                {"api-main"},
		"filters: [{includeArchived: true, repositoryMatch: web}, {pathMatch: o}]": {"shop-api-main", "web-trunk"},
		"filters: [{includeArchived: true, repositoryMatch: old}]":                 {"old-main"},
	} {
		t.Run(keys, func(t *testing.T) {
			w := newWorld(t, "generator: branches, "+keys)
			w.push("api@feature-1", "shop/api@main", "web@feature-2", "old@main", "doomed@main")
			w.files[w.push("api@main")], w.files[w.push("web@trunk")] = []string{"chart"}, []string{"chart", "skip"}
			w.editRepo("web", func(r *facts.Repo) { r.DefaultBranch, r.Labels = "trunk", []string{"go", "team-a"} })
			w.editRepo("old", func(r *facts.Repo) { r.Archived = true })
			w.editRepo("doomed", func(r *facts.Repo) { r.Deleting = true })
			w.editRepo("empty", func(*facts.Repo) {})
			w.want("appName", want...)
		})
	}
}

func TestBranches_rowKeys(t *testing.T) {
	w := newWorld(t, "generator: branches, allBranches: true, cloneProtocol: https")
	w.push("shop/api@Feature/JIRA_12--Fix.v2")
	w.editRepo("shop/api", func(r *facts.Repo) { r.Labels, r.Branches[0].SHA = []string{"a", "b"}, "4651090123456789" })
	w.want("repository repositoryPath url labels", "api shop/api https://git.example.com/acme/shop/api.git a,b")
	w.want("branchNormalized branchSlug refSlug", "feature-jira-12--fix.v2 feature-jira-12-fix-v2 feature-jira-12--fix-v2")
	w.want("short_sha short_sha_7", "46510901 4651090")
}

func TestBranches_lastBranchDeleted_givesAnEmptyList(t *testing.T) {
	w := newWorld(t, "generator: branches, branchMatch: ^feature")
	w.push("api@main", "api@feature-1")
	w.want("appName", "api-feature-1")
	w.drop("api@feature-1")
	w.want("appName")
}

func TestMinRows_shortAnswer_isWithheld(t *testing.T) {
	w := newWorld(t, "generator: branches, minRows: 2")
	w.push("api@main")
	w.wantNoAnswer("the answer has 1 rows, and minRows is 2")
	w.push("web@main")
	w.want("appName", "api-main", "web-main")
	if res := w.generate(w.queries[0], Input{About: "api"}); res.Unknown != "" || len(res.Rows) != 1 {
		t.Errorf("narrowed to one repository: %d rows, %q", len(res.Rows), res.Unknown)
	}
}

func TestPaths_unreadable_keepWhatRunsAndAdmitNothing(t *testing.T) {
	for _, keys := range []string{"generator: branches, allBranches: true", previewQuery("")} {
		w := newWorld(t, keys+", pathsExist: [chart]")
		first := w.push("api@a")
		w.files[first] = []string{"chart"}
		w.want("appName sha", "api-a "+first)

		w.faults[facts.NeedPath] = outage
		second := w.push("api@a")
		w.files[second], w.files[w.push("api@b")] = []string{"chart"}, []string{"chart"}
		w.want("appName sha", "api-a "+first)
		w.wantWarning("path chart of api cannot be read: status 503")
		w.loseState()
		w.want("appName sha", "api-a "+first)

		clear(w.faults)
		w.want("appName", "api-a", "api-b")
		w.push("api@a")
		w.want("appName", "api-b")
	}
}

func TestPullRequests_keys_chooseRows(t *testing.T) {
	for keys, want := range map[string][]string{
		"":                            {"api-pr-1", "api-pr-2", "web-pr-1"},
		"forks: true":                 {"api-pr-1", "api-pr-2", "api-pr-3", "web-pr-1"},
		"drafts: false":               {"api-pr-1", "web-pr-1"},
		"labels: [preview]":           {"api-pr-1", "api-pr-2"},
		"labels: [preview, db]":       {"api-pr-1"},
		"branchMatch: ^fix":           {"api-pr-2"},
		"targetBranchMatch: ^release": {"web-pr-1"},
		"titleMatch: login":           {"api-pr-1"},
		"repositoryMatch: web":        {"web-pr-1"},
		"pathsExist: [chart]":         {"web-pr-1"},
	} {
		t.Run(keys, func(t *testing.T) {
			w := newWorld(t, "generator: pullRequests, "+keys)
			w.open("api", scm.PullRequest{Number: 1, Branch: "a", Title: "Add login", Labels: []string{"db", "preview"}})
			w.open("api", scm.PullRequest{Number: 2, Branch: "fix", Draft: true, Labels: []string{"preview"}})
			w.open("api", scm.PullRequest{Number: 3, Branch: "fix", Fork: true, Labels: []string{"preview"}})
			w.files[w.open("web", scm.PullRequest{Number: 1, Branch: "a", TargetBranch: "release/1"})] = []string{"chart"}
			w.want("appName", want...)
		})
	}
}

func TestPullRequests_areWantedOnlyOfMatchingRepositories(t *testing.T) {
	for keys, want := range map[string]int{"generator: pullRequests": 1, rulesQuery("{name: a, pullRequests: {}}"): 1, previewQuery(""): 0} {
		w := newWorld(t, keys+", repositoryMatch: api")
		w.push("api@main", "web@main")
		w.editRepo("api", func(r *facts.Repo) { r.Pulls = nil })
		if res := w.generate(w.queries[0], Input{}); len(res.Needs) != want || res.Pending != (want > 0) {
			t.Errorf("%s needs %v, pending %t", keys, res.Needs, res.Pending)
		}
	}
}

func TestClusters_selector_choosesRows(t *testing.T) {
	for selector, want := range map[string][]string{
		"''":                        {"dev", "edge", "in-cluster", "prod"},
		"{}":                        {"dev", "edge", "in-cluster", "prod"},
		"env=dev":                   {"dev", "edge"},
		"'env=dev,tier!=edge'":      {"dev"},
		"'!tier'":                   {"dev", "prod"},
		"'env in (prod, stage)'":    {"prod"},
		"{matchLabels: {env: dev}}": {"dev", "edge"},
		"{matchExpressions: [{key: tier, operator: Exists}]}":              {"edge"},
		"{matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}": {"prod"},
	} {
		t.Run(selector, func(t *testing.T) {
			w := newWorld(t, "generator: clusters, selector: "+selector)
			w.cluster("edge", "env=dev", "tier=edge")
			w.editCluster("in-cluster", func(c *facts.Cluster) { c.Local = true })
			w.want("name", want...)
		})
	}
}
