package servicetest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/forgetest"
)

func ofRepo(path string) string {
	return fmt.Sprintf(`{"generator": "branches", "allBranches": true, "repositoryMatch": "^%s$"}`, path)
}

func (w *world) annotated(s *appSet, want int) {
	w.t.Helper()
	if got := w.argo.look(s).annotations; got != want {
		w.t.Errorf("set %s was annotated %d times, want %d", s.Name, got, want)
	}
}

func TestRefresh_onePushReadsOneRepositoryAndAnnotatesOneSet(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.interval = time.Hour
		for i := range 80 {
			w.create(fmt.Sprint("r", i), "main")
		}
		w.start()
		var sets []*appSet
		for _, repo := range w.forge.Repos() {
			sets = append(sets, w.argo.apply(repo.Path(), ofRepo(repo.Path())))
		}
		w.wait(time.Minute)
		w.forge.ResetCalls()

		repo := w.forge.Repo("r7")
		repo.Push("new", nil)
		w.hook(repo, pushed("new"))
		w.argo.has(sets[7], "r7-main", "r7-new")
		w.wait(20 * time.Minute)
		if calls := w.forge.Calls(); len(calls) != 1 || calls[0].Repository != "r7" {
			t.Errorf("want one read of r7, got %v", calls)
		}
		for i, s := range sets {
			w.annotated(s, map[bool]int{true: 1}[i == 7])
		}
	})
}

func TestRefresh_pushDuringReconcileIsNotLost(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
		w.interval = time.Hour
		repo := w.create("api", "main")
		w.start()
		set := w.argo.apply("set", allBranches)
		w.wait(time.Second)
		w.argo.edit(func() { set.lingers = 2 * time.Second })
		for _, branch := range []string{"one", "two"} {
			repo.Push(branch, nil)
			w.hook(repo, pushed(branch))
			w.wait(time.Second)
		}
		w.wait(2200 * time.Millisecond)
		w.argo.has(set, "api-main", "api-one", "api-two")
		w.wait(10 * time.Minute)
		w.annotated(set, 2)
	})
}

func TestRefresh_clusterLabelWakesTheSetsThatItChanges(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
		w.create("api", "main")
		w.argo.setClusters(cluster("dev", "dev"), cluster("prod", "prod"))
		w.start()
		gpu := w.argo.apply("gpu", `{"generator": "environments", "environments": [{"name": "ml", "clusters": "gpu"}]}`)
		prod := w.argo.apply("prod", `{"generator": "environments", "environments": [{"name": "prod", "clusters": "env=prod"}]}`)
		foreign := w.argo.apply("foreign")
		w.wait(time.Second)

		labelled := cluster("dev", "dev")
		labelled.Labels["gpu"] = "true"
		w.argo.setClusters(labelled, cluster("prod", "prod"))
		w.wait(50 * time.Millisecond)
		w.argo.has(gpu, "api-ml-dev")
		w.wait(20 * time.Minute)
		w.annotated(gpu, 1)
		w.annotated(prod, 0)
		w.annotated(foreign, 0)
	})
}

func TestRefresh_timerWakesItsSet(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
		w.interval = time.Hour
		w.create("api", "main", "feature-1")
		w.start()
		set := w.argo.apply("set", `{"generator": "environments", "environments": [{"name": "p", "branchMatch": "^feature", "ttl": "7m"}]}`)
		w.wait(6*time.Minute + 58*time.Second)
		w.argo.has(set, "api-feature-1")
		w.wait(2 * time.Second)
		w.argo.has(set)
	})
}

func TestRefresh_healthWakesTheSetThatWaitsForIt(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.interval = time.Hour
		repo := w.forge.Create("fleet")
		repo.Push("main", forgetest.Files{"addons/base/cm.yaml": "", "addons/mesh/addon.yaml": "dependsOn: [base]"})
		w.start()
		const query = `{"generator": "addons", "repository": "fleet", "path": "addons"}`
		set := w.argo.apply("addons", query)
		w.wait(2 * time.Second)
		w.argo.has(set, "base-dev", "mesh-dev")

		repo.Push("main", forgetest.Files{"addons/new/cm.yaml": ""})
		w.hook(repo, pushed("main"))
		w.wait(500 * time.Millisecond)
		w.argo.has(set, "base-dev", "mesh-dev", "new-dev")

		// A catalog that is gone is a fault, and what was stored of it makes the rows.
		repo.Commit("main", forgetest.Commit{Files: forgetest.Files{"README": ""}, Remove: []string{"addons"}})
		w.sweep()
		w.params(query).gives(t, "base-dev", "mesh-dev", "new-dev").warns(t, "no folder addons")
		w.forge.Break(forgetest.Fault{Hang: true})
		w.restart()
		w.wait(time.Hour)
		w.ask("addons", query).gives(t, "base-dev", "mesh-dev", "new-dev")
	})
}

func TestRefresh_followsEveryQueryOfMatrixAndForgetsDroppedOnes(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.interval = time.Hour
		a, b := w.create("a", "main"), w.create("b", "main")
		w.start()
		set := w.argo.apply("matrix", ofRepo("a"), ofRepo("b"))
		w.wait(time.Second)
		b.Push("x", nil)
		w.hook(b, pushed("x"))
		w.argo.has(set, "a-main", "b-main", "b-x")

		w.argo.edit(func() { set.queries = set.queries[1:] })
		for i := range 5 {
			a.Push(fmt.Sprint(i), nil)
			w.hook(a, pushed(fmt.Sprint(i)))
			w.wait(time.Minute)
		}
		w.annotated(set, 3)
		if r := w.call("GET", "/params?appset=matrix", ""); strings.Contains(r.body, "^a$") || !strings.Contains(r.body, "^b$") {
			t.Errorf("the set's queries: %s", r.body)
		}
	})
}

func TestRefresh_reachesNamesakesInOtherNamespaces(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
		w.interval = time.Hour
		a, b := w.create("a", "main"), w.create("b", "main")
		w.start()
		one, two := w.argo.applyIn("team-a", "previews", ofRepo("a")), w.argo.applyIn("team-b", "previews", ofRepo("b"))
		w.wait(time.Minute)
		for _, branch := range []string{"x", "y", "z"} {
			a.Push(branch, nil)
			w.hook(a, pushed(branch))
			w.wait(time.Second)
		}
		b.Push("x", nil)
		w.hook(b, pushed("x"))
		w.wait(time.Second)
		w.argo.has(one, "a-main", "a-x", "a-y", "a-z")
		w.argo.has(two, "b-main", "b-x")
		settled := w.argo.look(one).annotations
		w.wait(20 * time.Minute)
		w.annotated(one, settled)
	})
}

func TestRefresh_backsOffFromFailingSet(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.interval = time.Hour
		repo := w.create("api", "main")
		w.start()
		set := w.argo.apply("set", allBranches)
		w.wait(time.Second)
		w.argo.edit(func() { set.failing = true })
		for range 600 {
			repo.Push("main", nil)
			w.hook(repo, pushed("main"))
			w.wait(time.Second)
		}
		if n := w.argo.look(set).annotations; n < 2 || n > 10 {
			t.Errorf("a set that failed through 600 pushes was annotated %d times", n)
		}

		w.argo.edit(func() { set.failing = false })
		w.wait(5 * time.Minute)
		repo.Push("new", nil)
		w.hook(repo, pushed("new"))
		w.argo.has(set, "api-main", "api-new")
	})
}

func TestRefresh_startAnnotatesEachOfOurSetsOnce(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
		repo := w.create("api", "main")
		w.start()
		ours, foreign := w.argo.apply("ours", allBranches), w.argo.apply("foreign")
		w.wait(time.Second)
		w.restart()
		w.wait(20 * time.Minute)
		w.annotated(ours, 1)
		w.annotated(foreign, 0)

		w.stop()
		repo.Push("new", nil)
		w.wipe()
		w.argo.has(ours, "api-main", "api-new")
	})
}

func TestRefresh_deletedSetIsForgotten(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.create("api", "main")
		w.start()
		w.argo.edit(func() { w.argo.setSink.SetAppSet(facts.AppSet{Namespace: "argocd", Name: "gone", Ours: true}) })
		w.ask("gone", allBranches).gives(t, "api-main")
		w.argo.edit(func() { w.argo.setSink.DeleteAppSet("argocd", "gone") })
		w.wait(15 * time.Minute)
		w.restart()
		if r := w.call("GET", "/params", ""); strings.Contains(r.body, "gone") {
			t.Errorf("the set is still listed: %s", r.body)
		}
	})
}

func TestRefresh_answerThatItsSetNeverAsksForCausesNoLoop(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.interval = time.Hour
		a, b := w.create("a", "main"), w.create("b", "main")
		w.start()
		one, two := w.argo.applyIn("team-a", "previews", ofRepo("a")), w.argo.applyIn("team-b", "previews", ofRepo("b"))
		w.wait(time.Minute)
		w.argo.edit(func() { two.queries = []string{ofRepo("c")} })
		b.Push("x", nil)
		w.hook(b, pushed("x"))
		w.wait(10 * time.Minute)
		if n := w.argo.look(one).annotations; n > 15 {
			t.Errorf("one push to a query that nobody asks any more caused %d annotations", n)
		}

		a.Push("x", nil)
		w.hook(a, pushed("x"))
		w.argo.has(one, "a-main", "a-x")
	})
}

func TestRefresh_queryBehindOneThatGets503KeepsItsClaims(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(_ *testing.T, w *world) {
		w.interval = time.Hour
		first, api := w.create("first", "main", "x"), w.create("api", "main", "develop")
		w.start()
		set := w.argo.apply("set", `{"generator": "branches", "allBranches": true, "repositoryMatch": "first", "minRows": 2}`,
			`{"generator": "environments", "repositoryMatch": "api", "environments": [{"name": "stage", "branch": "develop"}]}`)
		w.wait(time.Second)
		first.DeleteBranch("x")
		w.wait(26 * time.Hour)

		api.DeleteBranch("develop")
		w.sweep()
		first.Push("x", nil)
		w.sweep()
		w.argo.has(set, "api-stage-dev", "first-main", "first-x")
	})
}

func TestRefresh_silentSetIsForgottenInSpiteOfRestarts(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		w.interval = 24 * time.Hour
		w.create("api", "main")
		w.start()
		w.ask("silent", allBranches).gives(t, "api-main")
		listed := func() bool { return strings.Contains(w.call("GET", "/params", "").body, "silent") }
		w.stop()
		w.wait(31 * 24 * time.Hour)
		w.start()
		if w.wait(time.Hour); !listed() {
			t.Fatal("the set had no time to ask after the start")
		}
		if w.wait(24 * time.Hour); listed() {
			t.Error("the set is still listed")
		}
	})
}
