package servicetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

// holds checks that exactly one hold is listed, and returns it.
func (w *world) holds(subject string) hold {
	w.t.Helper()
	holds := w.status().Holds
	if len(holds) != 1 || !strings.Contains(holds[0].Subject, subject) {
		w.t.Fatalf("got the holds %v, want one of %s", holds, subject)
	}
	return holds[0]
}

func (w *world) release() {
	w.t.Helper()
	if !w.releaseAll(w.status().Holds) {
		w.t.Fatal("the release was refused")
	}
	w.wait(time.Second)
}

func TestHolds_vanishedRepository(t *testing.T) {
	for name, end := range map[string]func(*world, *forgetest.Repo){
		"leaves when the hold ends": func(w *world, _ *forgetest.Repo) { w.wait(holdMissing / 2) },
		"leaves on a release":       func(w *world, _ *forgetest.Repo) { w.release() },
		"leaves on the forge's word": func(w *world, repo *forgetest.Repo) {
			w.hook(repo, scm.Event{Kind: scm.RepositoryDeleted})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachForge(t, func(t *testing.T, w *world) {
				w.create("a", "main")
				repo := w.create("b", "main")
				w.start()
				set := w.argo.apply("set", allBranches)
				w.wait(time.Second)
				repo.Delete()
				w.wait(holdMissing * 2 / 3)
				before := w.holds("repository b")
				w.restart()
				w.sweep()
				if after := w.holds("repository b"); after != before {
					t.Errorf("a restart changed the hold from %v to %v", before, after)
				}
				w.argo.has(set, "a-main", "b-main")

				end(w, repo)
				w.argo.has(set, "a-main")
				if holds := w.status().Holds; len(holds) > 0 {
					t.Errorf("holds: %v", holds)
				}
			})
		})
	}
}

func TestHolds_deletedEventForLivingRepositoryChangesNothing(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		repo := w.create("a", "main")
		w.start()
		w.hook(repo, scm.Event{Kind: scm.RepositoryDeleted})
		w.sweep()
		w.params(allBranches).gives(t, "a-main")
	})
}

func TestHolds_massLossEndsOnlyByRelease(t *testing.T) {
	for _, size := range []struct{ repos, lost int }{{7, 5}, {2, 2}} {
		t.Run(fmt.Sprintf("%d of %d", size.lost, size.repos), func(t *testing.T) {
			onEachForge(t, func(t *testing.T, w *world) {
				w.interval = 30 * time.Minute
				for i := range size.repos {
					w.create(fmt.Sprint("r", i), "main")
				}
				w.start()
				for _, repo := range w.forge.Repos()[:size.lost] {
					repo.SetHidden(true)
				}
				w.wait(3 * holdMissing)
				if got := len(w.ask("set", allBranches).Parameters); got != size.repos {
					t.Fatalf("%d rows are left of %d", got, size.repos)
				}
				w.forge.Repo("r0").SetHidden(false)
				w.sweep()
				if got := len(w.status().Holds); got != size.lost-1 {
					t.Errorf("%d holds, want %d", got, size.lost-1)
				}
				w.release()
				if got, want := len(w.ask("set", allBranches).Parameters), size.repos-size.lost+1; got != want {
					t.Errorf("%d rows after the release, want %d", got, want)
				}
			})
		})
	}
}

func TestHolds_fixedEnvironment(t *testing.T) {
	const query = `{"generator": "environments", "repositoryMatch": "^api", "environments": [{"name": "stage", "branch": "develop"}]}`
	for name, c := range map[string]struct{ befall, mend func(*forgetest.Repo) }{
		"branch deleted": {
			func(r *forgetest.Repo) { r.DeleteBranch("develop") },
			func(r *forgetest.Repo) { r.SetBranch("develop", r.State().Branches["main"]) },
		},
		"repository archived": {func(r *forgetest.Repo) { r.SetArchived(true) }, func(r *forgetest.Repo) { r.SetArchived(false) }},
		"repository renamed":  {func(r *forgetest.Repo) { r.Rename("old") }, func(r *forgetest.Repo) { r.Rename("api") }},
		"renamed out of include": {
			func(r *forgetest.Repo) { r.Rename("api-attic") }, func(r *forgetest.Repo) { r.Rename("api") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, forgetest.GitLab, func(t *testing.T, w *world) {
				repo := w.create("api", "main")
				repo.SetBranch("develop", repo.State().Branches["main"])
				w.sourceKeys, w.interval = "exclude: attic", 5*time.Minute
				w.start()
				set := w.argo.apply("set", query)
				w.wait(time.Second)

				c.befall(repo)
				w.wait(holdMissing * 2 / 3)
				w.holds("api-stage-dev")
				c.mend(repo)
				w.sweep()
				if holds := w.status().Holds; len(holds) > 0 {
					t.Fatalf("holds after the mending: %v", holds)
				}

				// The second hold has a clock of its own, which a restart does not reset.
				c.befall(repo)
				w.wait(holdMissing * 2 / 3)
				w.restart()
				w.argo.has(set, "api-stage-dev")
				if n := w.argo.look(set).deletions; n > 0 {
					t.Fatalf("%d deletions", n)
				}
				w.wait(holdMissing/3 + 2*w.interval)
				w.argo.has(set)
			})
		})
	}
}

func TestHolds_clusterGrace(t *testing.T) {
	const query = `{"generator": "environments", "environments": [{"name": "prod", "clusters": "env=dev"}]}`
	for name, after := range map[string][]facts.ClusterInfo{"vanished": nil, "relabelled": {cluster("dev", "other")}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
				w.create("api", "main")
				w.start()
				set := w.argo.apply("set", query)
				w.wait(time.Second)

				w.argo.setClusters(after...)
				w.create("new", "main")
				w.wait(grace / 2)
				w.restart()
				w.holds("cluster dev")
				w.argo.has(set, "api-prod-dev")
				w.wait(grace / 2)
				w.argo.has(set)

				w.argo.setClusters(cluster("dev", "dev"))
				w.wait(time.Second)
				w.argo.has(set, "api-prod-dev", "new-prod-dev")
			})
		})
	}
}

func TestHolds_unreadableClusterSecretKeepsItsCluster(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.create("api", "main", "feature-1")
		w.start()
		w.argo.setClusters(facts.ClusterInfo{Secret: "dev", Fault: "it has no server"})
		w.wait(2 * grace)
		w.params(previews).gives(t, "api-feature-1").warns(t, "cluster Secret dev cannot be read")
	})
}

func TestHolds_unexplainedApplicationAfterLossOfState(t *testing.T) {
	for name, end := range map[string]func(*world, *forgetest.Repo) []string{
		"until its repository shows": func(w *world, repo *forgetest.Repo) []string {
			repo.SetHidden(false)
			w.sweep()
			return []string{"a-main", "a-new", "b-main"}
		},
		"until a release": func(w *world, _ *forgetest.Repo) []string {
			w.release()
			return []string{"a-main", "a-new"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachForge(t, func(t *testing.T, w *world) {
				a, b := w.create("a", "main"), w.create("b", "main")
				w.start()
				set := w.argo.apply("set", allBranches)
				w.wait(time.Second)
				b.SetHidden(true)
				a.Push("new", nil)
				w.wipe()
				w.wait(time.Hour)
				id := w.holds("Application b-main").ID
				w.ask("set", allBranches).withholds(t, id)
				w.argo.has(set, "a-main", "b-main")
				w.argo.has(set, end(w, b)...)
			})
		})
	}
}

func TestHolds_releaseOfUnknownHoldChangesNothing(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		repo := w.create("a", "main")
		w.start()
		repo.SetHidden(true)
		w.sweep()
		body := fmt.Sprintf(`{"ids": [%q, "typo"]}`, w.holds("repository a").ID)
		if r := w.call(http.MethodPost, "/holds/release", body); r.code != http.StatusNotFound || !strings.Contains(r.Message, "typo") {
			t.Errorf("got %d %s", r.code, r.body)
		}
		w.holds("repository a")
	})
}

func TestHolds_webhookDuringTheSweepTakesNoRepositoryOutOfAMassLoss(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.interval = 30 * time.Minute
		for i := range 7 {
			w.create(fmt.Sprint("r", i), "main")
		}
		w.start()
		busy := w.forge.Repo("r0")
		for _, repo := range w.forge.Repos()[:5] {
			repo.SetHidden(true)
		}
		w.forge.SetLatency(2 * time.Second)
		w.wait(w.interval - time.Second)
		w.hook(busy, pushed("main"))
		w.wait(3 * holdMissing)
		if got := len(w.ask("set", allBranches).Parameters); got != 7 {
			t.Fatalf("%d rows are left of 7", got)
		}
	})
}
