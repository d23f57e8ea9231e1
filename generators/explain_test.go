package generators

import (
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

func TestExplain_oneSubject_getsItsReason(t *testing.T) {
	const pulls = "generator: pullRequests, "
	for _, tc := range []struct{ keys, about, code, reason string }{
		{"generator: branches", "api@x", "filtered", "neither branchMatch nor allBranches"},
		{"generator: branches, branchMatch: ^m", "api@x", "filtered", `branchMatch "^m" does not match "x"`},
		{"generator: branches, filters: [{branchMatch: ^a}, {branchMatch: ^b}]", "api@x", "filtered", `"^a" does not match "x"; branchMatch "^b"`},
		{allBranches + ", repositoryMatch: web", "api@x", "filtered", "repositoryMatch"},
		{allBranches + ", pathMatch: web", "shop/api", "filtered", "pathMatch"},
		{allBranches + ", labelMatch: web", "API@x", "filtered", "labelMatch"},
		{allBranches + ", pathsExist: chart", "api@x", "filtered", "has no chart"},
		{allBranches, "unscanned@x", "not-scanned", "include or exclude"},
		{allBranches, "nowhere@x", "unknown-repository", "shows no such repository"},
		{allBranches, "api@nothing", "unknown-branch", "shop/api has no branch of that name"},
		{allBranches, "archived@main", "archived", "includeArchived"},
		{allBranches, "deleting@main", "marked-for-deletion", "marked for deletion"},
		{allBranches, "empty@main", "no-code", "is empty"},
		{allBranches, "unread@main", "unreadable", "status 403"},
		{pulls, "api@main", "no-pull-request", "no open pull request"},
		{pulls + "labels: [go]", "api@x", "filtered", `pull request 1: labels: it lacks the label "go"`},
		{pulls + "drafts: false", "api@x", "filtered", "it is a draft"},
		{pulls, "api@theirs", "filtered", "comes from a fork"},
		{"generator: clusters, selector: env=dev", "prod", "filtered", `selector "env=dev"`},
		{rulesQuery("{name: a}"), "api@x", "filtered", "no rule names this branch"},
		{rulesQuery("{name: a, branch: develop}"), "api@develop", "unknown-branch", "a: the repository has no such branch"},
		{rulesQuery("{name: a, branchMatch: ^f}"), "api@x", "filtered", `a: branchMatch "^f"`},
		{rulesQuery("{name: a, pullRequests: {}}"), "api@main", "no-pull-request", "a: the branch has no open pull request"},
		{rulesQuery("{name: a, pullRequests: {titleMatch: z}}"), "api@x", "filtered", "a: pull request 1: titleMatch"},
		{rulesQuery("{name: a, clusters: env=none}"), "api@main", "no-cluster", `clusters "env=none" matches no cluster`},
		{previewQuery("clusters: env=none"), "api@x", "no-cluster", "matches no cluster"},
		{previewQuery(""), "api@nothing", "unknown-branch", "no branch of that name"},
		{previewQuery("ttl: 1s"), "api@main", "expired", "it expired at 2026-01-01T00:00:02Z"},
		{previewQuery("limit: 1"), "api@x", "queued", "number 1 of 1"},
		{previewQuery("requireChecks: true"), "api@x", "waiting-for-checks", "no CI has reported"},
		{imageQuery("tag: v1"), "api@x", "waiting-for-image", "registry.example.com/api:v1"},
	} {
		t.Run(tc.code, func(t *testing.T) {
			w := newWorld(t, tc.keys)
			w.push("shop/api@main", "archived@main", "deleting@main")
			w.open("shop/api", scm.PullRequest{Number: 1, Branch: "x", Draft: true})
			w.open("shop/api", scm.PullRequest{Number: 2, Branch: "theirs", Fork: true})
			w.editRepo("archived", func(r *facts.Repo) { r.Archived = true })
			w.editRepo("deleting", func(r *facts.Repo) { r.Deleting = true })
			w.editRepo("unscanned", func(r *facts.Repo) { r.Unscanned, r.Read = true, false })
			w.editRepo("empty", func(*facts.Repo) {})
			w.unread("unread", denial)
			w.wantExcluded(tc.about, tc.code, tc.reason)
		})
	}
}

func TestExplain_runningRow_saysWhatItWaitsFor(t *testing.T) {
	w := newWorld(t, imageQuery("tag: '{sha}'"))
	w.build("api", w.push("web@x"))
	w.build("api", w.push("api@x"))
	w.serve()
	next := w.push("api@x")
	res := w.generate(w.queries[0], Input{Set: w.set, Explain: true, About: "api@x"})
	if len(res.Entries) != 1 || res.Entries[0].App == nil || res.Entries[0].Waiting != "waiting for the image registry.example.com/api:"+next {
		t.Errorf("the entries are %+v", res.Entries)
	}
}
