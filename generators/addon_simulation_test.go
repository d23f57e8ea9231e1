package generators

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	addonSimNames    = "abcde"
	addonSimClusters = 50
	addonSimWaves    = 3
	addonSimSoak     = 2 * time.Minute
)

// addonSimSpec is a folder as the simulation knows it, apart from the generator's reading of it.
type addonSimSpec struct {
	needs    []string
	coreOnly bool
	broken   bool
}

type addonSimRow struct{ addon, cluster string }

func (r addonSimRow) app() string { return r.addon + "-" + r.cluster }

type addonSimCommit struct {
	addon  string
	commit int
}

// addonSim changes a fleet at random, and judges each answer by its own record of what happened.
type addonSim struct {
	*addonWorld
	random       *rand.Rand
	maxUnhealthy int
	specs        map[addonSimCommit]addonSimSpec
	wave         map[string]int
	edge         map[string]bool
	given        map[addonSimRow]int
	// passed holds the waves that have, at some time, been healthy with a commit for the soak time.
	passed map[addonSimCommit][addonSimWaves]bool
	// moves counts the rows given to a later wave, and leaves those withdrawn.
	moves, leaves int
}

func TestAddons_simulation(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newAddonSim(t, seed)
			for range 200 {
				s.disturb()
				s.step(0.85)
			}
			if len(s.wave) < addonSimClusters || s.moves < 250 || s.leaves == 0 {
				t.Errorf("with %d clusters, %d moves and %d removals the run shows little", len(s.wave), s.moves, s.leaves)
			}
			s.converge()
		})
	}
}

func newAddonSim(t *testing.T, seed uint64) *addonSim {
	s := &addonSim{
		random: rand.New(rand.NewPCG(seed, 1)), maxUnhealthy: int(seed % 2),
		specs: map[addonSimCommit]addonSimSpec{}, wave: map[string]int{}, edge: map[string]bool{},
		given: map[addonSimRow]int{}, passed: map[addonSimCommit][addonSimWaves]bool{},
	}
	s.addonWorld = newAddonWorld(t, fmt.Sprintf("rollout: [wave=0, wave=none, wave=1], soak: %s, maxUnhealthy: %d", addonSimSoak, s.maxUnhealthy))
	for i := range 40 {
		s.addCluster(min(i/3, addonSimWaves-1), i%3 == 2)
	}
	for _, name := range strings.Split(addonSimNames, "") {
		s.write(name, s.randomSpec(name))
	}
	return s
}

func (s *addonSim) addCluster(wave int, edge bool) {
	name := fmt.Sprintf("c%02d", len(s.wave))
	s.wave[name], s.edge[name] = wave, edge
	s.setCluster(fmt.Sprintf("%s wave=%d edge=%t", name, wave, edge))
}

// randomSpec depends only on earlier names, so there is no cycle.
func (s *addonSim) randomSpec(name string) addonSimSpec {
	spec := addonSimSpec{coreOnly: s.random.IntN(4) == 0}
	for _, other := range slices.Sorted(maps.Keys(s.heads)) {
		if other < name && s.random.IntN(2) == 0 {
			spec.needs = append(spec.needs, other)
		}
	}
	return spec
}

func (s *addonSim) write(name string, spec addonSimSpec) {
	text := "dependsOn: [" + strings.Join(spec.needs, ", ") + "]\n"
	if spec.coreOnly {
		text += "clusters: edge=false\n"
	}
	if spec.broken {
		text += "nonsense: 1\n"
	}
	s.specs[addonSimCommit{name, s.commit(name + ": " + text)}] = spec
}

// target returns the catalog's commit of an add-on, and whether that is fit to be rolled out.
func (s *addonSim) target(name string) (addonSimCommit, bool) {
	c := addonSimCommit{name, addonCommit(s.heads[name])}
	missing := func(name string) bool { return s.heads[name] == "" }
	return c, c.commit != 0 && !s.specs[c].broken && !slices.ContainsFunc(s.specs[c].needs, missing)
}

func (s *addonSim) selects(c addonSimCommit, cluster string) bool {
	return c.commit != 0 && (!s.specs[c].coreOnly || !s.edge[cluster])
}

func (s *addonSim) disturb() {
	name := string(addonSimNames[s.random.IntN(len(addonSimNames))])
	switch n := s.random.IntN(100); {
	case n < 8 || n < 25 && s.heads[name] == "":
		s.write(name, s.randomSpec(name))
	case n < 9:
		s.write(name, addonSimSpec{broken: true})
	case n < 12:
		// A revert, by a new commit or by a forced push.
		for commit := addonCommit(s.heads[name]) - 1; commit > 0; commit-- {
			if spec, ok := s.specs[addonSimCommit{name, commit}]; ok {
				if s.heads[name] = addonSHA(commit); n > 9 {
					s.write(name, spec)
				}
				break
			}
		}
	case n < 14:
		s.commit("-" + name)
	case n < 22 && len(s.wave) < addonSimClusters:
		s.addCluster(s.random.IntN(addonSimWaves), s.random.IntN(3) == 0)
	}
	for _, app := range slices.Sorted(maps.Keys(s.apps)) {
		if s.random.IntN(60) == 0 {
			s.sicken(app)
		}
	}
}

// step lets a minute pass. Argo CD acts on the answer, and each Application gets well, with the given chance.
func (s *addonSim) step(chance float64) {
	s.now = s.now.Add(time.Minute)
	s.notePassed()
	if res := s.answer(); res.Unknown != "" {
		s.t.Fatalf("no answer: %s", res.Unknown)
	}
	given := map[addonSimRow]int{}
	for _, row := range s.rows() {
		given[addonSimRow{row.Addon, row.Cluster.Name}] = addonCommit(row.Revision)
	}
	for row, commit := range given {
		// A row that comes back to an Application that is still there has not moved.
		if app := s.apps[row.app()]; s.given[row] != commit && (s.given[row] != 0 || app == nil || app.Deleting || app.SHA != addonSHA(commit)) {
			s.checkMove(row, addonSimCommit{row.addon, commit}, given)
		}
	}
	for row := range s.given {
		if given[row] == 0 {
			s.checkRemoval(row)
		}
	}
	s.given = given
	if s.random.Float64() < chance {
		s.apply()
	}
	for _, app := range slices.Sorted(maps.Keys(s.apps)) {
		if s.random.Float64() < chance {
			s.heal(app)
		}
	}
}

func (s *addonSim) healthy(row addonSimRow, commit int, soak time.Duration) bool {
	app := s.apps[row.app()]
	return app != nil && !app.Deleting && app.Status.Settled && app.TargetRevision == addonSHA(commit) && s.now.Sub(app.Status.SettledSince) >= soak
}

func (s *addonSim) notePassed() {
	for c := range s.specs {
		var concerned, healthy [addonSimWaves]int
		for cluster, wave := range s.wave {
			if s.selects(c, cluster) {
				concerned[wave]++
				if s.healthy(addonSimRow{c.addon, cluster}, c.commit, addonSimSoak) {
					healthy[wave]++
				}
			}
		}
		passed := s.passed[c]
		for wave := range passed {
			passed[wave] = passed[wave] || healthy[wave] >= concerned[wave]-s.maxUnhealthy
		}
		s.passed[c] = passed
	}
}

func (s *addonSim) checkMove(row addonSimRow, c addonSimCommit, given map[addonSimRow]int) {
	if s.specs[c].broken || !s.selects(c, row.cluster) {
		s.t.Fatalf("%v is given commit %d, which is not for it", row, c.commit)
	}
	for _, name := range s.specs[c].needs {
		dependency := addonSimRow{name, row.cluster}
		target, fit := s.target(name)
		selected := !fit || s.selects(target, row.cluster)
		switch commit := given[dependency]; {
		case commit != 0 && selected && fit && !s.healthy(dependency, commit, 0):
			s.t.Fatalf("%v is given commit %d while %s is not healthy at commit %d", row, c.commit, name, commit)
		case commit == 0 && selected && !s.edge[row.cluster]:
			// On an edge cluster it may be absent because the revision that its wave runs does not select it.
			s.t.Fatalf("%v is given commit %d before %s", row, c.commit, name)
		}
	}
	for wave := range s.wave[row.cluster] {
		if s.moves++; !s.passed[c][wave] {
			s.t.Fatalf("%v is given commit %d, which has not passed wave %d", row, c.commit, wave)
		}
	}
}

func (s *addonSim) checkRemoval(row addonSimRow) {
	s.leaves++
	target, fit := s.target(row.addon)
	if target.commit != 0 && (!fit || s.selects(target, row.cluster)) {
		s.t.Fatalf("%v is withdrawn, and the catalog does not say so", row)
	}
	if target.commit != 0 {
		return
	}
	var remaining [addonSimWaves]int
	for cluster, wave := range s.wave {
		if s.given[addonSimRow{row.addon, cluster}] != 0 {
			remaining[wave]++
		}
	}
	if slices.ContainsFunc(remaining[:s.wave[row.cluster]], func(n int) bool { return n > s.maxUnhealthy }) {
		s.t.Fatalf("%v is withdrawn while the waves still have %v", row, remaining)
	}
	for _, name := range strings.Split(addonSimNames, "") {
		app := s.apps[addonSimRow{name, row.cluster}.app()]
		if app != nil && slices.Contains(s.specs[addonSimCommit{name, addonCommit(app.TargetRevision)}].needs, row.addon) {
			s.t.Fatalf("%v is withdrawn before %s", row, app.Name)
		}
	}
}

// converge mends the catalog, and then wants every cluster on exactly what that says.
func (s *addonSim) converge() {
	want := map[addonSimRow]int{}
	for _, name := range slices.Sorted(maps.Keys(s.heads)) {
		if _, fit := s.target(name); !fit {
			s.write(name, s.randomSpec(name))
		}
		for cluster := range s.wave {
			if target, _ := s.target(name); s.selects(target, cluster) {
				want[addonSimRow{name, cluster}] = target.commit
			}
		}
	}
	for range 100 {
		if s.step(1); maps.Equal(s.given, want) {
			return
		}
	}
	s.t.Fatalf("a healthy fleet does not converge: %s\n%v", s.summary(), s.last.Excluded)
}
