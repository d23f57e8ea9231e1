package servicetest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

var (
	modelSteps = flag.Int("model.steps", 1500, "steps of the model test, over all its runs")
	modelSeed  = flag.Int("model.seed", 0, "seed of the model test's first run")
	modelLog   = flag.Int("model.log", 40, "steps that a failed run of the model test shows")
)

const (
	stepsPerRun = 250
	modelTTL    = 5 * time.Hour
	modelLimit  = 4
	modelPage   = 4
)

var modelQueries = map[string]string{
	"branches": `{"generator": "branches", "repositoryMatch": "^svc", "allBranches": true}`,
	"environments": fmt.Sprintf(`{"generator": "environments", "repositoryMatch": "^svc", "environments": [
		{"name": "prod", "clusters": "env=dev"},
		{"name": "stage", "branch": "develop", "clusters": "env=dev"},
		{"name": "preview", "branchMatch": "(?i)^feature", "ttl": %q, "limit": %d, "requireChecks": true,
		 "image": {"name": "%s/acme/app", "tag": "{sha}"}}]}`, modelTTL, modelLimit, registryHost),
}

// TestModel drives the service through random changes, faults, clock jumps and restarts, with Argo CD asking
// throughout. Every answer is checked against what was given before, and each calm moment against the truth.
func TestModel(t *testing.T) {
	answers, calms := 0, 0
	for seed := *modelSeed; seed < *modelSeed+*modelSteps/stepsPerRun; seed++ {
		kind := forges[seed%len(forges)]
		t.Run(fmt.Sprintf("seed=%d/%s", seed, kind), func(t *testing.T) {
			inWorld(t, kind, func(t *testing.T, w *world) {
				m := newModel(w, seed)
				for range stepsPerRun {
					if m.step(); t.Failed() {
						break
					}
				}
				if !t.Failed() {
					m.calm()
				}
				m.edit(func() { answers, calms = answers+m.answers, calms+m.calms })
				if t.Failed() {
					t.Logf("the last steps:\n%s", strings.Join(m.log[max(0, len(m.log)-*modelLog):], "\n"))
				}
			})
		})
	}
	if t.Logf("%d answers and %d calm moments were checked", answers, calms); answers == 0 {
		t.Error("no answer was checked")
	}
}

// model knows the truth, and what each set was last given.
type model struct {
	*world
	rng     *rand.Rand
	sets    map[string]*appSet
	pending []forgetest.Delivery
	serial  int

	// mu guards the rest, which Argo CD's and the forge's goroutines use too.
	mu      sync.Mutex
	log     []string
	repos   []*modelRepo
	commits map[string]*commit
	// given holds each set's last answer by ID, and names every name that may not change.
	given map[string]map[string]row
	names map[string]row
	// wiped holds the sets that have had no answer since the state was lost.
	wiped map[string]bool
	// released holds the subjects of the holds that were released since their set's last answer.
	released map[string]bool
	// clusterTrouble is since when the cluster "spare" has been away.
	clusterTrouble trouble
	answers, calms int
}

// trouble is when something first went wrong since the last calm moment. The service cannot know of it any sooner,
// and may still believe it after it is mended.
type trouble struct {
	since    time.Time
	released bool
}

func (t *trouble) begin() {
	if t.since.IsZero() {
		t.since = time.Now()
	}
}

func (t *trouble) begun() bool { return !t.since.IsZero() }

func (t *trouble) outlasted(hold time.Duration) bool {
	return t.begun() && (t.released || time.Since(t.since.Truncate(time.Millisecond)) >= hold)
}

type modelRepo struct {
	*forgetest.Repo
	id string
	// missing is for a repository that is hidden or deleted, and unmatched for one that is archived or renamed away.
	missing, unmatched trouble
	// deleted holds the same for branches.
	deleted map[string]*trouble
}

type commit struct {
	order        int
	pushed       time.Time
	built, green bool
	// present is set while its image is in the registry.
	present bool
}

// mayHaveExpired allows for a clock that starts at the commit's date, which forges give to the second.
func (c *commit) mayHaveExpired() bool { return time.Since(c.pushed.Truncate(time.Second)) >= modelTTL }

func newModel(w *world, seed int) *model {
	m := &model{
		world: w, rng: rand.New(rand.NewPCG(uint64(seed), 1)), sets: map[string]*appSet{},
		commits: map[string]*commit{}, given: map[string]map[string]row{}, names: map[string]row{}, wiped: map[string]bool{}, released: map[string]bool{},
	}
	w.interval, w.argo.onAnswer = 3*time.Minute, m.check
	w.forge.SetPageCap(modelPage)
	w.forge.SetBranchCache(true)
	w.argo.setClusters(cluster("dev", "dev"), cluster("spare", "dev"))
	for range 5 {
		m.createRepo()
	}
	w.start()
	for _, name := range slices.Sorted(maps.Keys(modelQueries)) {
		// Both make an Application of one name for a branch, so each has a namespace of its own.
		m.sets[name] = w.argo.applyIn(name, name, modelQueries[name])
	}
	w.wait(time.Second)
	return m
}

func (m *model) edit(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
}

func (m *model) note(format string, args ...any) {
	m.edit(func() { m.log = append(m.log, time.Now().Format("02 15:04:05.000 ")+fmt.Sprintf(format, args...)) })
}

// check judges one 2xx answer.
func (m *model) check(set string, rows []row) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.answers++
	fail := func(format string, args ...any) {
		m.t.Errorf("%s set %s: %s", time.Now().Format("02 15:04:05.000"), set, fmt.Sprintf(format, args...))
	}
	before, now, owners, previews := m.given[set], map[string]row{}, map[string]string{}, 0
	for _, r := range rows {
		if now[r.ID] = r; owners[r.AppName] != "" {
			fail("%s and %s are both named %s", owners[r.AppName], r.ID, r.AppName)
		}
		owners[r.AppName] = r.ID
		if old, ok := m.names[set+r.ID]; ok && (old.AppName != r.AppName || old.Namespace != r.Namespace) {
			fail("%s was %s in %q, and is now %s in %q", r.ID, old.AppName, old.Namespace, r.AppName, r.Namespace)
		}
		m.names[set+r.ID] = r
		// The first list after a loss of state may come from the forge's cache.
		if old, ok := before[r.ID]; ok && !m.wiped[set] && m.commits[r.SHA].order < m.commits[old.SHA].order {
			fail("%s went back from %s to %s", r.AppName, old.SHA, r.SHA)
		}
		if r.Environment != "preview" {
			continue
		}
		if previews++; !m.commits[r.SHA].built || !m.commits[r.SHA].green || r.Image.Tag != r.SHA {
			fail("%s got past a gate with %s", r.AppName, r.SHA)
		}
		if old, ok := before[r.ID]; ok && old.Cluster != r.Cluster && !m.clusterTrouble.outlasted(grace) {
			fail("%s moved from %s to %s", r.AppName, old.Cluster.Name, r.Cluster.Name)
		}
	}
	if previews > modelLimit {
		fail("%d previews run", previews)
	}
	for id, r := range before {
		if _, ok := now[id]; !ok && !m.mayLeave(r) && !m.released["Application "+r.AppName+" of set "+set] {
			fail("%s left without a reason: %+v", r.AppName, r)
		}
	}
	m.given[set] = now
	// A name is free once its subject and its Application are gone. After a loss of state only the rows that stay
	// have theirs taken back.
	for key, r := range m.names {
		if _, ok := now[r.ID]; !ok && key == set+r.ID && (m.mayBeGone(r) || m.wiped[set]) {
			delete(m.names, key)
		}
	}
	delete(m.wiped, set)
	maps.DeleteFunc(m.released, func(subject string, _ bool) bool { return strings.HasSuffix(subject, " of set "+set) })
}

func (m *model) repoOf(r row) *modelRepo {
	return m.repos[slices.IndexFunc(m.repos, func(repo *modelRepo) bool { return repo.id == r.RepositoryID })]
}

func (r row) fixed() bool { return r.Environment == "prod" || r.Environment == "stage" }

// mayBeGone reports whether the service may rightly believe that a row's subject no longer exists.
func (m *model) mayBeGone(r row) bool {
	repo := m.repoOf(r)
	if r.fixed() {
		return repo.missing.outlasted(holdMissing) || r.Cluster.Name == "spare" && m.clusterTrouble.outlasted(grace)
	}
	return repo.missing.outlasted(holdMissing) || repo.deleted[r.Branch] != nil
}

func (m *model) mayLeave(r row) bool {
	switch repo := m.repoOf(r); {
	case m.mayBeGone(r):
		return true
	case r.fixed():
		return repo.unmatched.outlasted(holdMissing) || repo.deleted[r.Branch] != nil && repo.deleted[r.Branch].outlasted(holdMissing)
	case repo.unmatched.begun():
		return true
	}
	return r.Environment == "preview" && m.commits[r.HeadSHA].mayHaveExpired()
}

// calm ends every fault and hold, after which the answers must be the truth, and stand still.
func (m *model) calm() {
	m.note("calm")
	m.forge.Repair()
	m.forge.AfterCall(nil)
	m.registry.setDown(false)
	m.store.broken.Store(false)
	m.wait(30 * time.Minute)
	// A released repository may uncover one more hold.
	for range 2 {
		m.releaseHolds()
		m.wait(10 * time.Second)
	}
	m.wait(5 * time.Minute)

	for set, query := range modelQueries {
		first := m.ask(set, query)
		if first.code != http.StatusOK {
			m.t.Errorf("set %s got %d %s", set, first.code, first.Message)
			return
		}
		if apps := slices.Sorted(maps.Keys(m.argo.look(m.sets[set]).apps)); !slices.Equal(apps, first.names()) {
			m.t.Errorf("set %s has %q, and its answer is %q", set, apps, first.names())
		}
		if again := m.ask(set, query); again.body != first.body {
			m.t.Errorf("set %s flaps between %s and %s", set, first.body, again.body)
		}
		m.checkTruth(set, first.Parameters)
	}
	m.edit(func() {
		m.calms++
		for _, repo := range m.repos {
			state := repo.State()
			if !state.Hidden && !state.Deleted {
				repo.missing = trouble{}
				maps.DeleteFunc(repo.deleted, func(branch string, _ *trouble) bool { return state.Branches[branch] != "" })
			}
			if matched(state) {
				repo.unmatched = trouble{}
			}
		}
		if len(m.argo.clusters) == 2 {
			m.clusterTrouble = trouble{}
		}
	})
}

func matched(state forgetest.State) bool {
	return !state.Hidden && !state.Deleted && !state.Archived && strings.HasPrefix(state.Path, "svc")
}

func (m *model) checkTruth(set string, rows []row) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var got, want, ready []string
	previews := map[string]row{}
	for _, r := range rows {
		if r.Environment == "preview" {
			previews[r.RepositoryPath+"@"+r.Branch] = r
		} else {
			got = append(got, fmt.Sprint(r.RepositoryPath, "@", r.Branch, " ", r.SHA, " ", r.Cluster.Name))
		}
	}
	full := len(previews) == modelLimit
	for _, repo := range m.repos {
		state := repo.State()
		if !matched(state) {
			continue
		}
		for branch, sha := range state.Branches {
			subject := state.Path + "@" + branch
			switch c := m.commits[sha]; {
			case set == "branches":
				want = append(want, subject+" "+sha+" ")
			case branch == "main" || branch == "develop":
				for _, cluster := range m.argo.clusters {
					want = append(want, subject+" "+sha+" "+cluster.Name)
				}
			case strings.HasPrefix(strings.ToLower(branch), "feature"):
				r, given := previews[subject]
				if c.present && c.green && !c.mayHaveExpired() && (given && r.SHA != sha || !given && !full) || given && r.HeadSHA != sha {
					ready = append(ready, subject)
				}
				delete(previews, subject)
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) || len(ready) > 0 || len(previews) > 0 {
		m.t.Errorf("set %s:\n got %q\nwant %q\npreviews that lag: %q\npreviews of nothing: %v", set, got, want, ready, previews)
	}
}

func (m *model) releaseHolds() {
	m.note("release")
	holds := m.status().Holds
	m.edit(func() {
		for _, h := range holds {
			m.released[h.Subject] = true
		}
		m.clusterTrouble.released = m.clusterTrouble.begun()
		for _, repo := range m.repos {
			repo.missing.released, repo.unmatched.released = repo.missing.begun(), repo.unmatched.begun()
			for _, t := range repo.deleted {
				t.released = true
			}
		}
	})
	m.releaseAll(holds)
}

// announce sends an event's webhook now, late, twice or never.
func (m *model) announce(repo *modelRepo, event scm.Event) {
	delivery := repo.Delivery(event, secret)
	n := m.rng.IntN(4)
	if n < 2 {
		m.deliver(delivery)
	}
	if n == 1 || n == 2 {
		m.pending = append(m.pending, delivery)
	}
}
