package servicetest

import (
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

func previewsWith(keys string) string {
	return `{"generator": "environments", "environments": [{"name": "preview", "branchMatch": "^feature", ` + keys + `}]}`
}

const imageGate = `"image": {"name": "` + registryHost + `/acme/{repositoryPath}", "tag": "{sha}"}`

func TestPreviews_imageGateAdmitsAndAdvancesButNeverRemoves(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		query := previewsWith(imageGate)
		repo := w.create("api", "main")
		a := repo.Push("feature-1", nil)
		w.start()
		set := w.argo.apply("set", query)
		runs := func(sha string) {
			t.Helper()
			w.argo.has(set, "api-feature-1")
			if got := w.argo.look(set); got.apps["api-feature-1"].SHA != sha || got.deletions > 0 {
				t.Fatalf("it runs %s after %d deletions, want %s", got.apps["api-feature-1"].SHA, got.deletions, sha)
			}
		}
		w.wait(time.Second)
		w.argo.has(set)
		w.explain(query, "api@feature-1").excludes(t, "waiting-for-image", registryHost+"/acme/api:"+a)

		w.registry.push("acme/api", a)
		w.wait(w.interval)
		runs(a)

		b := repo.Push("feature-1", nil)
		w.sweep()
		c := repo.Push("feature-1", nil)
		w.sweep()
		runs(a)
		digest := w.registry.push("acme/api", b)
		w.wait(w.interval + time.Second)
		runs(b)

		w.registry.clean()
		w.wait(time.Hour)
		w.registry.setDown(true)
		w.restart()
		w.sweep()
		w.registry.setDown(false)
		w.wipe()
		w.sweep()
		runs(b)
		if got := w.params(query).Parameters[0]; got.Image.Digest != digest || got.HeadSHA != c {
			t.Errorf("got %+v", got)
		}
	})
}

func TestPreviews_newVersionIsNoticedWithinTheInterval(t *testing.T) {
	inWorld(t, forgetest.Gitea, func(t *testing.T, w *world) {
		const image = registryHost + "/acme/api"
		w.create("api", "main", "feature-1")
		digest := w.registry.push("acme/api", "1.9.0")
		w.start()
		set := w.argo.apply("set", previewsWith(`"image": {"name": "`+image+`", "semver": "1.x"}`))
		runs := func(tag string) {
			t.Helper()
			w.wait(w.interval + time.Second)
			w.argo.has(set, "api-feature-1")
			if got, want := w.argo.look(set).apps["api-feature-1"].Image, image+":"+tag+"@"+digest; got != want {
				t.Fatalf("it runs %s, want %s", got, want)
			}
		}
		runs("1.9.0")
		w.registry.push("acme/api", "2.0.0")
		digest = w.registry.push("acme/api", "1.10.0")
		runs("1.10.0")
		w.registry.clean()
		runs("1.10.0")
	})
}

func TestPreviews_checksAdmitOnTheirWebhook(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.interval = time.Hour
		query := previewsWith(`"requireChecks": true`)
		repo := w.create("api", "main")
		sha := repo.Push("feature-1", nil)
		repo.SetCheck(sha, "build", scm.ChecksFailed)
		w.start()
		set := w.argo.apply("set", query)
		w.wait(time.Second)
		w.explain(query, "api@feature-1").excludes(t, "waiting-for-checks", "failed")

		repo.SetCheck(sha, "build", scm.ChecksPassed)
		w.hook(repo, scm.Event{Kind: scm.ChecksChanged, SHA: sha})
		w.argo.has(set, "api-feature-1")
	})
}

func TestPreviews_pathLookupThatFailsKeepsRunningRow(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		const query = `{"generator": "branches", "allBranches": true, "pathsExist": ["chart"]}`
		repo := w.create("api", "main")
		sha := repo.Push("x", forgetest.Files{"chart/Chart.yaml": ""})
		w.start()
		set := w.argo.apply("set", query)
		w.wait(time.Second)

		w.forge.Break(forgetest.Fault{Op: forgetest.OpContents, ProxyStatus: 404})
		repo.Commit("x", forgetest.Commit{Remove: []string{"chart"}, Files: forgetest.Files{"README": ""}})
		w.sweep()
		if got := w.ask("set", query).gives(t, "api-x").Parameters[0].SHA; got != sha {
			t.Errorf("the row moved to %s", got)
		}
		w.forge.Repair()
		w.sweep()
		w.argo.has(set)
	})
}

func TestPreviews_ttlStartsAtCommitDateUnlessRunning(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.interval = 10 * time.Minute
		query := previewsWith(`"ttl": "2h"`)
		repo := w.create("api", "main")
		repo.Commit("feature-old", forgetest.Commit{Date: time.Now().Add(-3 * time.Hour)})
		w.start()
		set := w.argo.apply("set", query)
		w.explain(query, "api@feature-old").excludes(t, "expired", "a push brings it back")

		// An old commit that is pushed now starts now, and a loss of state does not expire what runs.
		repo.Commit("feature-rebased", forgetest.Commit{Date: time.Now().Add(-3 * time.Hour)})
		w.sweep()
		w.wipe()
		w.wait(time.Hour)
		w.argo.has(set, "api-feature-rebased")
		w.wait(time.Hour)
		w.argo.has(set)
		repo.Push("feature-old", nil)
		w.sweep()
		w.argo.has(set, "api-feature-old")
	})
}
