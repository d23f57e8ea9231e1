package servicetest

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

func TestWebhooks_burstIsMergedAndLastPushIsKept(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.interval = time.Hour
		repo := w.create("api", "main")
		w.start()
		w.forge.ResetCalls()
		var sha string
		for range 1000 {
			sha = repo.Push("main", nil)
			w.deliver(repo.Delivery(pushed("main"), secret))
			time.Sleep(time.Millisecond)
		}
		w.wait(5 * time.Second)
		if n := w.forge.CallCount(); n > 20 {
			t.Errorf("1,000 deliveries cost %d calls", n)
		}
		if got := w.params(allBranches).Parameters[0].SHA; got != sha {
			t.Errorf("the row has %s, want the last push %s", got, sha)
		}
	})
}

func TestWebhooks_floodOfBranchesAndRepositoriesLosesNothing(t *testing.T) {
	inWorld(t, forgetest.GitHub, func(t *testing.T, w *world) {
		w.interval = time.Hour
		repo := w.create("api", "main")
		w.start()
		w.forge.SetLatency(100 * time.Millisecond)
		for i := range 100 {
			branch := fmt.Sprint("b", i)
			repo.Push(branch, nil)
			w.deliver(repo.Delivery(pushed(branch), secret))
		}
		for i := range 1050 {
			w.deliver(w.create(fmt.Sprint("r", i), "main").Delivery(pushed("main"), secret))
		}
		w.wait(5 * time.Minute)
		if got := len(w.params(allBranches).Parameters); got != 1151 {
			t.Errorf("got %d rows, want 1151", got)
		}
	})
}

func TestWebhooks_lateDeletionDoesNotRemoveRecreatedBranch(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		repo := w.create("api", "main", "x")
		w.start()
		creation := repo.Delivery(pushed("x"), secret)
		repo.DeleteBranch("x")
		deletion := repo.Delivery(pushed("x"), secret)
		w.deliver(deletion)
		w.wait(time.Second)
		w.deliver(creation)
		w.wait(3 * time.Second)
		w.params(allBranches).gives(t, "api-main")

		repo.Push("x", nil)
		w.deliver(deletion)
		w.wait(time.Second)
		w.params(allBranches).gives(t, "api-main", "api-x")
	})
}

func TestWebhooks_eventFromOutsideTheSourceChangesNothing(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.create("api", "main")
		foreign, excluded := w.create("theirs", "main"), w.create("attic", "main")
		foreign.Transfer("other")
		w.sourceKeys = "exclude: attic"
		w.start()
		w.forge.ResetCalls()
		w.hook(foreign, pushed("main"))
		w.hook(excluded, pushed("main"))
		w.wait(5 * time.Second)
		w.params(allBranches).gives(t, "api-main")
		if calls := w.forge.Calls(); len(calls) > 0 {
			t.Errorf("the forge was called: %v", calls)
		}
	})
}

func TestWebhooks_repositoryEventsShowAtOnce(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		w.interval = time.Hour
		w.start()
		changed := scm.Event{Kind: scm.RepositoryChanged}
		repo := w.create("api")
		w.hook(repo, changed)
		repo.Push("main", nil)
		w.hook(repo, pushed("main"))
		w.wait(200 * time.Millisecond)
		w.ask("set", allBranches).gives(t, "api-main")

		repo.Rename("gateway")
		w.hook(repo, changed)
		w.wait(200 * time.Millisecond)
		if got := w.params(allBranches).gives(t, "api-main").Parameters[0].RepositoryPath; got != "gateway" {
			t.Errorf("the path is %s", got)
		}
		repo.SetArchived(true)
		w.hook(repo, changed)
		w.wait(200 * time.Millisecond)
		w.params(allBranches).gives(t)
	})
}

func TestWebhooks_cachedListNeitherHidesNorRevives(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart=", restart), func(t *testing.T) {
			inWorld(t, forgetest.GitLab, func(t *testing.T, w *world) {
				w.interval = 5 * time.Second
				repo := w.create("api", "main", "old")
				w.forge.SetBranchCache(true)
				w.start()
				sha := repo.Push("main", nil)
				repo.Push("new", nil)
				repo.DeleteBranch("old")
				for _, branch := range []string{"main", "new", "old"} {
					w.hook(repo, pushed(branch))
				}
				if w.wait(200 * time.Millisecond); restart {
					w.restart()
				}
				for range 60 {
					if got := w.params(allBranches).gives(t, "api-main", "api-new").Parameters[0].SHA; got != sha {
						t.Fatalf("main went back to %s", got)
					}
					w.wait(time.Second)
				}
			})
		})
	}
}

func TestWebhooks_slowSweepDoesNotOverwriteNewerRead(t *testing.T) {
	onEachForge(t, func(t *testing.T, w *world) {
		repo, doomed := w.create("api", "main", "old"), w.create("doomed", "main")
		w.start()
		// From now on each answer to a sweep is fixed, and then takes five seconds to arrive.
		var slow atomic.Int32
		w.forge.AfterCall(func(call forgetest.Call) {
			if call.Op == forgetest.OpList || call.Op == forgetest.OpBranches {
				slow.Add(1)
				time.Sleep(5 * time.Second)
			}
		})
		for last := map[bool]int32{true: 1, false: 3}[w.forge.Kind() == forgetest.GitHub]; slow.Load() < last; {
			w.wait(100 * time.Millisecond)
		}
		w.forge.AfterCall(nil)

		sha := repo.Push("main", nil)
		repo.DeleteBranch("old")
		doomed.Delete()
		w.hook(repo, pushed("main"))
		w.hook(repo, pushed("old"))
		w.hook(doomed, scm.Event{Kind: scm.RepositoryDeleted})
		w.wait(time.Second)
		for range 30 {
			if got := w.params(allBranches).gives(t, "api-main").Parameters[0].SHA; got != sha {
				t.Fatalf("main went back to %s", got)
			}
			w.wait(time.Second)
		}
	})
}
