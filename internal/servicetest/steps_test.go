package servicetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
)

// These branch names collide in every way once they are labels.
var modelBranches = []string{"main", "develop", "feature/x", "feature-x", "Feature_X", "feature/y", "feature-y", "feature+z", "prod-dev"}

func pick[T any](m *model, from []T) T { return from[m.rng.IntN(len(from))] }

func (m *model) step() {
	steps := []struct {
		weight int
		do     func()
	}{
		{22, m.push}, {8, m.deleteBranch}, {12, m.build}, {3, m.createRepo}, {3, m.renameRepo}, {3, m.archiveRepo}, {4, m.hideRepo},
		{1, m.deleteRepo}, {7, m.breakForge}, {5, m.mend}, {3, m.shiftPages}, {1, m.breakOthers}, {4, m.deliverLate},
		{2, m.toggleCluster}, {1, m.releaseHolds}, {12, m.idle}, {3, m.jump}, {1, m.loseState}, {3, m.calm},
	}
	total := 0
	for _, s := range steps {
		total += s.weight
	}
	n := m.rng.IntN(total)
	for _, s := range steps {
		if n -= s.weight; n < 0 {
			s.do()
			break
		}
	}
	m.wait(time.Duration(m.rng.IntN(3000)) * time.Millisecond)
}

func (m *model) living() []*modelRepo {
	return slices.DeleteFunc(slices.Clone(m.repos), func(r *modelRepo) bool { return r.State().Deleted })
}

func (m *model) commit(repo *modelRepo, branch string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	sha := repo.Push(branch, nil)
	m.commits[sha] = &commit{order: len(m.commits), pushed: time.Now()}
	return sha
}

func (m *model) createRepo() {
	if len(m.living()) >= 8 {
		return
	}
	m.serial++
	repo := &modelRepo{Repo: m.forge.Create(fmt.Sprint("svc", m.serial)), deleted: map[string]*trouble{}}
	repo.id = repo.ID()
	m.edit(func() { m.repos = append(m.repos, repo) })
	m.note("create %s (%s)", repo.Path(), repo.id)
	m.commit(repo, "main")
	for range 4 {
		m.commit(repo, pick(m, modelBranches))
	}
	m.announce(repo, pushed("main"))
}

func (m *model) push() {
	repo, branch := pick(m, m.living()), pick(m, modelBranches)
	sha := m.commit(repo, branch)
	m.note("push %s@%s %s", repo.Path(), branch, sha)
	if m.rng.IntN(2) == 0 {
		m.pass(repo, sha, true, true)
	}
	m.announce(repo, pushed(branch))
}

func (m *model) pass(repo *modelRepo, sha string, image, checks bool) {
	m.edit(func() {
		if c := m.commits[sha]; image {
			c.built, c.present = true, true
			m.registry.push("acme/app", sha)
		}
		if checks {
			m.commits[sha].green = true
			repo.SetCheck(sha, "build", scm.ChecksPassed)
		}
	})
}

func (m *model) build() {
	repo := pick(m, m.living())
	if sha := repo.State().Branches[pick(m, modelBranches)]; sha != "" {
		m.note("build %s", sha)
		m.pass(repo, sha, m.rng.IntN(4) > 0, m.rng.IntN(4) > 0)
	}
}

func (m *model) remove(repo *modelRepo, branch string) bool {
	if state := repo.State(); state.Branches[branch] == "" || branch == "main" || state.Deleted {
		return false
	}
	m.note("delete %s@%s", repo.Path(), branch)
	m.edit(func() {
		if repo.deleted[branch] == nil {
			repo.deleted[branch] = &trouble{since: time.Now()}
		}
		repo.DeleteBranch(branch)
	})
	return true
}

func (m *model) deleteBranch() {
	if repo, branch := pick(m, m.living()), pick(m, modelBranches); m.remove(repo, branch) {
		m.announce(repo, pushed(branch))
	}
}

func (m *model) renameRepo() {
	m.serial++
	repo, path := pick(m, m.living()), fmt.Sprint(pick(m, []string{"svc", "svc", "attic"}), m.serial)
	m.note("rename %s to %s", repo.Path(), path)
	if path[0] == 'a' {
		m.edit(repo.unmatched.begin)
	}
	repo.Rename(path)
	m.announce(repo, scm.Event{Kind: scm.RepositoryChanged})
}

func (m *model) archiveRepo() {
	repo := pick(m, m.living())
	on := !repo.State().Archived && m.rng.IntN(2) == 0
	if m.note("archive %s: %v", repo.Path(), on); on {
		m.edit(repo.unmatched.begin)
	}
	repo.SetArchived(on)
	m.announce(repo, scm.Event{Kind: scm.RepositoryChanged})
}

// hideRepo takes one repository, or all, from the token's sight, or gives all back.
func (m *model) hideRepo() {
	repos, on := m.living(), m.rng.IntN(2) == 0
	if on && m.rng.IntN(5) > 0 {
		repos = []*modelRepo{pick(m, repos)}
	}
	for _, repo := range repos {
		if m.note("hide %s: %v", repo.Path(), on); on {
			m.edit(repo.missing.begin)
		}
		repo.SetHidden(on)
	}
}

func (m *model) deleteRepo() {
	if len(m.living()) < 3 {
		return
	}
	repo, told := pick(m, m.living()), m.rng.IntN(2) == 0
	m.note("delete %s, told: %v", repo.Path(), told)
	m.edit(func() {
		repo.missing.begin()
		repo.missing.released = repo.missing.released || told
	})
	if repo.Delete(); told {
		m.announce(repo, scm.Event{Kind: scm.RepositoryDeleted})
	}
}

func (m *model) breakForge() {
	name := pick(m, append(slices.Sorted(maps.Keys(faults)), "quota"))
	fault := faults[name]
	if name == "quota" {
		fault.QuotaSpentUntil = time.Now().Add(10 * time.Minute)
	}
	switch m.rng.IntN(5) {
	case 0:
		fault.Repository = pick(m, m.living()).Path()
	case 1:
		fault.Page = 2
	case 2:
		fault.Op = pick(m, []forgetest.Op{forgetest.OpList, forgetest.OpRepository, forgetest.OpBranches, forgetest.OpBranch, forgetest.OpChecks})
	case 3:
		fault.Times = 1 + m.rng.IntN(8)
	}
	m.note("break with %s: op %q, repository %q, page %d, times %d", name, fault.Op, fault.Repository, fault.Page, fault.Times)
	m.forge.Break(fault)
}

func (m *model) mend() {
	m.note("mend")
	m.forge.Repair()
	m.registry.setDown(false)
	m.store.broken.Store(false)
}

// shiftPages deletes an early branch between two pages of a list that it has filled, which makes the second skip an entry.
func (m *model) shiftPages() {
	repo := pick(m, m.living())
	for _, branch := range modelBranches[:modelPage+2] {
		if repo.State().Branches[branch] == "" {
			m.note("push %s@%s %s", repo.Path(), branch, m.commit(repo, branch))
		}
	}
	m.sweep()
	path := repo.Path()
	var once sync.Once
	m.forge.AfterCall(func(call forgetest.Call) {
		if call.Op == forgetest.OpBranches && call.Repository == path && call.Page == 1 {
			once.Do(func() {
				if branches := slices.Sorted(maps.Keys(repo.State().Branches)); len(branches) > 0 {
					m.remove(repo, branches[0])
				}
			})
		}
	})
	m.sweep()
}

func (m *model) breakOthers() {
	switch n := m.rng.IntN(4); n {
	case 0:
		m.note("the registry is down")
		m.registry.setDown(true)
	case 1:
		m.note("the registry cleans up")
		m.edit(func() {
			for _, c := range m.commits {
				c.present = false
			}
			m.registry.clean()
		})
	case 2:
		m.note("the store fails")
		m.store.broken.Store(true)
	case 3:
		m.note("restart")
		m.restart()
	}
}

func (m *model) deliverLate() {
	if len(m.pending) > 0 {
		i := m.rng.IntN(len(m.pending))
		m.note("a late webhook")
		m.deliver(m.pending[i])
		m.pending = slices.Delete(m.pending, i, i+1)
	}
}

func (m *model) toggleCluster() {
	if len(m.argo.clusters) == 1 {
		m.note("cluster spare is back")
		m.argo.setClusters(cluster("dev", "dev"), cluster("spare", "dev"))
		return
	}
	m.note("cluster spare vanishes")
	m.edit(m.clusterTrouble.begin)
	m.argo.setClusters(cluster("dev", "dev"))
}

func (m *model) idle() { m.wait(time.Duration(m.rng.Int64N(int64(2 * m.interval)))) }

// jump restarts the service after a gap that may outlast every hold and ttl.
func (m *model) jump() {
	gap := pick(m, []time.Duration{0, time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour})
	m.note("stop for %s", gap)
	m.stop()
	m.wait(gap)
	m.start()
}

func (m *model) loseState() {
	m.note("lose the state")
	m.stop()
	m.wait(time.Second)
	m.edit(func() {
		for set := range modelQueries {
			m.wiped[set] = true
		}
		maps.DeleteFunc(m.names, func(key string, r row) bool { return m.given[strings.TrimSuffix(key, r.ID)][r.ID].ID == "" })
	})
	m.wipe()
}
