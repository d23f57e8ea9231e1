package servicetest

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

func TestListing_repositoriesWithoutCodeHaveNoBranches(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.create("api", "main")
		w.create("empty")
		if w.forge.Kind() != forgetest.GitHub {
			w.create("wiki", "main").SetCodeOff(true)
		}
		w.start()
		if r := w.params(allBranches).gives(t, "api-main"); len(r.Warnings) > 0 {
			t.Errorf("warnings: %q", r.Warnings)
		}
		w.explain(allBranches, "empty").excludes(t, "no-code", "empty")
	})
}

func TestListing_sharedProjectIsNotListed(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.create("api", "main")
		w.create("theirs", "main").Share("other")
		w.start()
		w.params(allBranches).gives(t, "api-main")
	})
}

func (w *world) createWithMany(path string, branches int) *forgetest.Repo {
	repo := w.create(path, "main")
	for i := 1; i < branches; i++ {
		repo.Push(fmt.Sprintf("b%03d", i), nil)
	}
	return repo
}

func TestListing_cappedPagesGiveEveryBranch(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.createWithMany("api", 120)
		w.forge.SetPageCap(30)
		w.start()
		if got := len(w.params(allBranches).Parameters); got != 120 {
			t.Errorf("got %d rows, want 120", got)
		}
	})
}

func TestListing_lastBranchDeletedGivesTrueEmptyAnswer(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		const features = `{"generator": "branches", "branchMatch": "^feature"}`
		repo := w.create("api", "main", "feature-1")
		w.start()
		set := w.argo.apply("previews", features)
		w.wait(time.Second)
		w.argo.has(set, "api-feature-1")

		repo.DeleteBranch("feature-1")
		w.sweep()
		w.argo.has(set)
		if r := w.ask("previews", features); r.code != http.StatusOK || r.Output.Parameters == nil {
			t.Errorf("got %d %s, want an empty list", r.code, r.body)
		}
	})
}

func TestListing_requestsCauseNoForgeCall(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.interval = time.Hour
		w.create("api", "main")
		w.start()
		w.forge.ResetCalls()
		for range 100 {
			w.ask("set", allBranches).gives(t, "api-main")
			w.wait(600 * time.Millisecond)
		}
		if calls := w.forge.Calls(); len(calls) > 0 {
			t.Errorf("the forge was called: %v", calls)
		}
	})
}

func TestListing_firstRequestWaitsForFirstSweep(t *testing.T) {
	inWorld(t, forgetest.GitLab, func(t *testing.T, w *world) {
		w.create("api", "main")
		w.forge.SetLatency(4 * time.Second)
		w.start()
		w.ask("set", allBranches).gives(t, "api-main")

		w.forge.Break(forgetest.Fault{Hang: true})
		w.wipe()
		w.ask("set", allBranches).withholds(t, "source acme")
	})
}

func TestListing_includeLimitsWhatIsRead(t *testing.T) {
	inWorld(t, forgetest.GitLab, func(t *testing.T, w *world) {
		w.create("api", "main")
		w.create("docs", "main")
		w.sourceKeys = "include: ^api"
		w.start()
		w.params(allBranches).gives(t, "api-main")
		w.explain(allBranches, "docs@main").excludes(t, "not-scanned", "include")
		for _, call := range w.forge.Calls() {
			if call.Repository == "docs" {
				t.Errorf("a repository that is not scanned was read: %v", call)
			}
		}

		w.sourceKeys = ""
		w.restart()
		w.params(allBranches).gives(t, "api-main", "docs-main")
	})
}

func TestListing_pullRequestsAreFetchedOnlyWhileWanted(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		const pulls = `{"generator": "pullRequests", "labels": ["preview"]}`
		var want []string
		for i := range 7 {
			w.create(fmt.Sprint("r", i), "main").OpenPullRequest(forgetest.PullRequest{Branch: "fix", Labels: []string{"preview"}})
			want = append(want, fmt.Sprintf("r%d-pr-1", i))
		}
		asked := func() (n int) {
			w.forge.ResetCalls()
			w.sweep()
			for _, call := range w.forge.Calls() {
				if call.Op == forgetest.OpPullRequests {
					n++
				}
			}
			return n
		}
		w.start()
		if n := asked(); n > 0 {
			t.Errorf("%d calls for pull requests before any query", n)
		}
		w.params(pulls).gives(t, want...)

		repo := w.forge.Repo("r0")
		repo.EditPullRequest(1, func(p *forgetest.PullRequest) { p.Labels = nil })
		w.hook(repo, scm.Event{Kind: scm.PullRequestChanged, Number: 1})
		w.params(pulls).gives(t, want[1:]...)
		w.forge.Repo("r1").MergePullRequest(1)
		w.sweep()
		w.params(pulls).gives(t, want[2:]...)

		w.wait(time.Hour)
		if n := asked(); n > 0 {
			t.Errorf("%d calls for pull requests an hour after the last query", n)
		}
		w.forge.Repo("r2").ClosePullRequest(1)
		w.params(pulls).gives(t, want[3:]...)
	})
}

func TestListing_idleGitLabProjectsAreSkippedButNotForEver(t *testing.T) {
	inWorld(t, forgetest.GitLab, func(t *testing.T, w *world) {
		for i := range 30 {
			w.create(fmt.Sprint("r", i), "main")
		}
		w.start()
		w.wait(2 * time.Hour)
		w.forge.ResetCalls()
		w.wait(w.interval)
		if n := w.forge.CallCount(); n > 10 {
			t.Errorf("a sweep of 30 idle projects made %d calls", n)
		}

		// As a mirror's update may, this push leaves last_activity_at alone.
		repo := w.forge.Repo("r7")
		repo.Push("silent", nil)
		repo.SetLastActivity(time.Now().Add(-2*time.Hour - w.interval - time.Second))
		w.wait(8 * w.interval)
		w.params(`{"generator": "branches", "branchMatch": "silent"}`).gives(t, "r7-silent")
	})
}
