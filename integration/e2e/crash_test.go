//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

const (
	crashKills = 50
	crashSeed  = 1
	// Each life ends at one of its first so many changes to the state's files, once it has given something new.
	crashWindow = 16

	crashClusters = `clusters:
  - {name: dev-1, server: "https://dev-1.example.com"}
  - {name: dev-2, server: "https://dev-2.example.com"}`
	crashQuery = `{"generator": "environments", "environments": [{"name": "preview", "branchMatch": "(?i)^feature"}]}`
)

// The binary is killed while it writes, over and over, and started again with the forge down. There is no Argo CD to
// learn from, so whatever it then answers was in the folder.
func TestCrashes(t *testing.T) {
	t.Parallel()
	forge := rig.StartStandIn(t, forgetest.GitLab, "acme")
	team := newBusyTeam(forge)
	offshoot := rig.StartOffshoot(t, crashClusters, forge.Config("1s"))
	caller := &faithfulCaller{offshoot: offshoot, team: team, given: map[branchRef]previewRow{}}
	rig.Eventually(t, "there is a first answer", func() error { return caller.ask(t) })

	moments, traces := rand.New(rand.NewPCG(crashSeed, 0)), map[string]int{}
	for kill := 1; kill <= crashKills; kill++ {
		inherited := unnamedSegments(t, offshoot.StateDir)
		liveAndDie(t, caller, 1+moments.IntN(crashWindow))
		traces[traceOfKill(t, offshoot.StateDir, inherited)]++

		repair := forge.Break(forgetest.Fault{ProxyStatus: http.StatusBadGateway})
		offshoot.Start(t)
		if err := caller.ask(t); err != nil || t.Failed() {
			t.Fatalf("the first answer after kill %d is not all that was given (error: %v)", kill, err)
		}
		repair()
	}

	t.Logf("%d answers gave %d rows, of which %d are left. The kills landed: %v", caller.answers, caller.rows, len(caller.given), traces)
	if traces[betweenWrites] == crashKills {
		t.Error("no kill interrupted a write")
	}
	// From facts alone, a branch whose name is a label would have won the plain name.
	displaced := 0
	for ref, row := range caller.given {
		if strings.HasPrefix(ref.branch, "feature-") && row.AppName != ref.repository+"-"+ref.branch {
			displaced++
		}
	}
	if t.Logf("%d names rest on claims alone", displaced); displaced == 0 {
		t.Error("no look-alike came late, so the names did not depend on claims")
	}
}

// liveAndDie keeps the forge changing and the caller asking, and kills the process at the nth change to its files.
func liveAndDie(t *testing.T, caller *faithfulCaller, nth int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	var work sync.WaitGroup
	defer work.Wait()
	defer cancel()

	gaveMore := make(chan struct{})
	work.Go(func() { caller.team.work(ctx, caller.offshoot.URL) })
	work.Go(func() {
		before, announce := caller.rows, sync.OnceFunc(func() { close(gaveMore) })
		defer announce()
		for ctx.Err() == nil && !t.Failed() {
			// An error is the kill's doing, or shows as a life that gives nothing.
			if err := caller.ask(t); err == nil && caller.rows > before {
				announce()
			}
			time.Sleep(2 * time.Millisecond)
		}
	})
	<-gaveMore

	watcher, err := fsnotify.NewWatcher()
	rig.Must(t, err)
	defer watcher.Close()
	rig.Must(t, watcher.Add(caller.offshoot.StateDir))
	for range nth {
		select {
		case <-watcher.Events:
		case <-ctx.Done():
			t.Fatal("the process gives or writes nothing new")
		}
	}
	caller.offshoot.Kill()
}

const betweenWrites = "just after a write"

// traceOfKill tells from the folder where a kill landed.
func traceOfKill(t *testing.T, dir string, inherited []string) string {
	t.Helper()
	for _, segment := range unnamedSegments(t, dir) {
		if !slices.Contains(inherited, segment) {
			return "while segments were written or removed"
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "head.new")); err == nil {
		return "while the head was written"
	}
	return betweenWrites
}

// unnamedSegments lists the segments of runs that the head does not have.
func unnamedSegments(t *testing.T, dir string) []string {
	t.Helper()
	head, err := os.ReadFile(filepath.Join(dir, "head"))
	rig.Must(t, err)
	segments, err := filepath.Glob(filepath.Join(dir, "*.seg"))
	rig.Must(t, err)
	return slices.DeleteFunc(segments, func(path string) bool {
		run, _, _ := strings.Cut(filepath.Base(path), "-")
		return strings.Contains(string(head), run)
	})
}

type branchRef struct{ repository, branch string }

type previewRow struct {
	Repository, Branch, SHA        string
	AppName, Namespace, BranchSlug string
	Cluster                        struct{ Name string }
}

// askPlugin makes the call that Argo CD makes.
func askPlugin(offshoot *rig.Offshoot, query string) ([]previewRow, error) {
	request := map[string]any{"applicationSetName": "previews", "input": map[string]any{"parameters": json.RawMessage(query)}}
	var answer struct {
		Output struct{ Parameters []previewRow }
	}
	err := offshoot.Call(http.MethodPost, "/api/v1/getparams.execute", request, &answer)
	return answer.Output.Parameters, err
}

// faithfulCaller holds each answer to all those before it. One goroutine at a time may use it.
type faithfulCaller struct {
	offshoot *rig.Offshoot
	team     *busyTeam
	given    map[branchRef]previewRow
	// answers and rows count all that there ever were.
	answers, rows int
}

// ask fails the test on an answer that takes something back, and returns an error when there is no answer.
func (c *faithfulCaller) ask(t *testing.T) error {
	rows, err := askPlugin(c.offshoot, crashQuery)
	if err != nil {
		return err
	}
	c.answers++
	answer := map[branchRef]previewRow{}
	for _, row := range rows {
		ref := branchRef{row.Repository, row.Branch}
		if _, known := c.given[ref]; !known {
			c.rows++
		}
		answer[ref] = row
	}
	for ref, before := range c.given {
		now, present := answer[ref]
		pushes, exists := c.team.pushes(ref)
		sameCommit := now
		sameCommit.SHA = before.SHA
		switch {
		case !exists:
		case !present:
			t.Errorf("%v was given as %s, and is missing", ref, before.AppName)
		case sameCommit != before:
			t.Errorf("%v was given as %+v, and is now %+v", ref, before, now)
		case slices.Index(pushes, now.SHA) < slices.Index(pushes, before.SHA):
			t.Errorf("%v went back from %s to %s", ref, before.SHA, now.SHA)
		}
	}
	c.given = answer
	return nil
}

// busyTeam makes, moves and deletes branches whose names look alike. It never uses a name twice.
type busyTeam struct {
	forge  *rig.StandIn
	random *rand.Rand
	// unused holds the look-alikes that are yet to be made.
	unused   []branchRef
	families int

	mu sync.Mutex
	// branches holds the commits pushed to each, oldest first.
	branches map[branchRef][]string
}

func newBusyTeam(forge *rig.StandIn) *busyTeam {
	for i := range 8 {
		forge.Create(fmt.Sprint("service-", i)).Push("main", nil)
	}
	return &busyTeam{forge: forge, random: rand.New(rand.NewPCG(crashSeed, 1)), branches: map[branchRef][]string{}}
}

func (b *busyTeam) pushes(ref branchRef) (shas []string, exists bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shas, exists = b.branches[ref]
	return shas, exists
}

// work sends a webhook for each change, as polling alone would write only once a second.
func (b *busyTeam) work(ctx context.Context, offshootURL string) {
	hooks := &http.Transport{}
	defer hooks.CloseIdleConnections()
	for ctx.Err() == nil {
		ref := b.change()
		delivery := b.forge.Repo(ref.repository).Delivery(scm.Event{Kind: scm.BranchChanged, Branch: ref.branch}, rig.WebhookSecret)
		if resp, err := hooks.RoundTrip(delivery.Request(ctx, offshootURL+"/webhooks/"+rig.Source)); err == nil {
			resp.Body.Close()
		}
		time.Sleep(3 * time.Millisecond)
	}
}

func (b *busyTeam) change() (ref branchRef) {
	const fewest, most = 20, 200
	b.mu.Lock()
	defer b.mu.Unlock()
	if n := len(b.branches); n < fewest || n < most && b.random.IntN(3) > 0 {
		ref = b.newBranch()
	} else {
		ref = slices.SortedFunc(maps.Keys(b.branches), func(x, y branchRef) int { return strings.Compare(x.branch, y.branch) })[b.random.IntN(n)]
		if b.random.IntN(2) == 0 {
			delete(b.branches, ref)
			b.forge.Repo(ref.repository).DeleteBranch(ref.branch)
			return ref
		}
	}
	b.branches[ref] = append(b.branches[ref], b.forge.Repo(ref.repository).Push(ref.branch, nil))
	return ref
}

// newBranch draws from a pool, so that look-alikes come in any order and some answers apart.
func (b *busyTeam) newBranch() branchRef {
	for repos := b.forge.Repos(); len(b.unused) < 30; b.families++ {
		for _, form := range []string{"feature-%d", "feature/%d", "Feature-%d"} {
			b.unused = append(b.unused, branchRef{repos[b.families%len(repos)].Path(), fmt.Sprintf(form, b.families)})
		}
	}
	i := b.random.IntN(len(b.unused))
	ref := b.unused[i]
	b.unused = slices.Delete(b.unused, i, i+1)
	return ref
}
