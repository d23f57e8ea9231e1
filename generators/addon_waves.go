package generators

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

// maxBlockers bounds how many clusters a reason names.
const maxBlockers = 5

// addonVerdict is how one cluster fares with a change.
type addonVerdict struct {
	cluster string
	// since is when it became healthy with the change, unless trouble says why it is not.
	since   time.Time
	trouble string
}

// waveOf returns a cluster's place in the rollout, from 0.
func (k *addonsKeys) waveOf(labels map[string]string, local bool) int {
	if wave := slices.IndexFunc(k.Rollout, func(s selector) bool { return s.matches(labels, local) }); wave >= 0 {
		return wave
	}
	return len(k.Rollout)
}

// judgeWaves finds how far the catalog's wish for an add-on may go: up to the first wave that has not passed it.
func (p *addonPlan) judgeWaves(a *addon) {
	a.standing = make([]*addonStanding, len(p.waves))
	if a.fault != nil {
		a.blocked = a.fault
		return
	}
	for a.reach = 1; a.reach < len(p.waves); a.reach++ {
		if !p.gated() {
			continue
		}
		if a.blocked = p.refuseWave(a, a.reach-1); a.blocked != nil {
			return
		}
	}
}

func (p *addonPlan) soakEnd(since time.Time) time.Time { return since.Add(time.Duration(p.keys.Soak)) }

func (p *addonPlan) soaked(since time.Time) bool {
	return p.keys.Soak == 0 || !p.Now.Before(p.soakEnd(since))
}

// refuseWave says why a change may not go beyond a wave yet.
func (p *addonPlan) refuseWave(a *addon, wave int) *refusal {
	verdicts := p.verdicts(a, wave)
	if len(verdicts) == 0 {
		return nil
	}
	var healthy []time.Time
	for _, v := range verdicts {
		if v.trouble == "" {
			healthy = append(healthy, v.since)
		}
	}
	// One cluster always must be healthy, or maxUnhealthy would skip a small wave.
	if quorum := max(1, len(verdicts)-p.keys.MaxUnhealthy); len(healthy) >= quorum {
		slices.SortFunc(healthy, time.Time.Compare)
		if p.soaked(healthy[quorum-1]) {
			return nil
		}
		p.wake(p.soakEnd(healthy[quorum-1]))
	}
	change := "the removal"
	if a.target != nil {
		change = a.target.String()
	}
	return refuse(codeWaitingWave, "%s waits for wave %d (%s): %s", change, wave+1, p.keys.Rollout[wave], p.blockers(verdicts))
}

func (p *addonPlan) blockers(verdicts []addonVerdict) string {
	if !p.Explain {
		return ""
	}
	var ill, soaking []string
	for _, v := range verdicts {
		if v.trouble != "" {
			ill = append(ill, v.cluster+" "+v.trouble)
		} else if !p.soaked(v.since) {
			soaking = append(soaking, v.cluster+" soaks until "+timestamp(p.soakEnd(v.since)))
		}
	}
	blockers := append(ill, soaking...)
	if more := len(blockers) - maxBlockers; more > 0 {
		blockers = append(blockers[:maxBlockers], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(blockers, "; ")
}

// verdicts judges the clusters of a wave that a change concerns. Those whose Kubernetes version cannot take it count
// only when they run the add-on and no other cluster of the wave can try the change.
func (p *addonPlan) verdicts(a *addon, wave int) []addonVerdict {
	var verdicts, misfits []addonVerdict
	left := p.lastLeft(a, wave)
	for _, site := range p.waves[wave] {
		s, v := site.slot(a), addonVerdict{cluster: site.cluster.Name}
		switch {
		case !s.wanted:
			if !slices.ContainsFunc(a.inUse, func(v *addonRevision) bool { return v.fault == nil && v.selects(site.cluster) }) {
				continue
			}
			v.since, v.trouble = s.healthWithout(left)
		case s.ran == a.target && s.healthyAt(a.target):
			v.since = s.app.Status.SettledSince
		case s.ran == a.target:
			v.trouble = s.state(a.target)
		case p.refuseVersion(s) == nil:
			v.trouble = "has not got it yet"
		default:
			if s.ran != nil {
				misfits = append(misfits, addonVerdict{cluster: v.cluster, trouble: "cannot get it: " + s.misfit.String()})
			}
			continue
		}
		verdicts = append(verdicts, v)
	}
	for _, site := range p.sites {
		if s := site.slot(a); p.heldIn(s, wave) {
			v := addonVerdict{cluster: site.cluster.Name, trouble: "is held, as it vanished or its labels no longer match"}
			if s.ran == a.target && s.healthyAt(a.target) {
				v.since, v.trouble = s.app.Status.SettledSince, ""
			}
			verdicts = append(verdicts, v)
		}
	}
	if len(verdicts) == 0 {
		return misfits
	}
	return verdicts
}

// heldIn reports whether a slot's cluster is within its grace period, and was in a wave before. It still counts
// there, or a canary lost by accident would let through the change that it had stopped.
func (p *addonPlan) heldIn(s *addonSlot, wave int) bool {
	site, cluster, v := s.site, s.site.cluster, cmp.Or(s.ran, s.addon.target)
	if len(cluster.Past) == 0 || s.wanted || v == nil || site.member && (s.ran == nil || v.selects(cluster)) {
		return false
	}
	past := p.lastSelecting(v, cluster)
	return past != nil && p.keys.waveOf(past.Labels, past.Local) == wave &&
		slices.ContainsFunc(site.slots, func(other addonSlot) bool { return other.ran != nil }) && p.keeps(v, cluster)
}

// healthWithout judges a cluster by the removal of the slot's add-on: its Application is gone, and the add-ons that
// stay are healthy. left is when the row was withdrawn.
func (s *addonSlot) healthWithout(left time.Time) (since time.Time, trouble string) {
	if s.present() {
		return since, "still has it"
	}
	since = left
	for i := range s.site.slots {
		switch other := &s.site.slots[i]; {
		case !other.wanted || other.ran == nil:
		case !other.healthyAt(other.ran):
			return since, "has " + other.addon.name + ", which " + other.state(other.ran)
		case other.app.Status.SettledSince.After(since):
			since = other.app.Status.SettledSince
		}
	}
	return since, ""
}

// lastLeft returns when the add-on last left a cluster of a wave, or zero. A withdrawn row has no claim, so the rows
// of later waves remember it. The earliest of their times is the one that no later wave has overwritten.
func (p *addonPlan) lastLeft(a *addon, wave int) time.Time {
	var left facts.Instant
	for _, later := range p.waves[wave+1:] {
		for _, site := range later {
			if at := site.slot(a).memory.Left; at != 0 && (left == 0 || at < left) {
				left = at
			}
		}
	}
	return left.Time()
}

// addonStanding is what a wave gives to clusters that are new to an add-on, until the target reaches it.
type addonStanding struct {
	// own is what the wave runs. borrowed is what a later wave runs, or else what the wave before has proven.
	own, borrowed *addonRevision
}

// standingRevision returns nil for a new folder. A slot that the catalog does not ask for borrows nothing: its wave
// may run none because the removal has been there.
func (p *addonPlan) standingRevision(s *addonSlot) *addonRevision {
	a, wave := s.addon, s.site.wave
	if a.standing[wave] == nil {
		standing := &addonStanding{own: p.waveRevision(a, wave)}
		for later := wave + 1; standing.borrowed == nil && later < len(p.waves); later++ {
			standing.borrowed = p.waveRevision(a, later)
		}
		if standing.own == nil && standing.borrowed == nil {
			standing.borrowed = p.provenBefore(a, wave)
		}
		a.standing[wave] = standing
	}
	if s.wanted || a.fault != nil {
		return cmp.Or(a.standing[wave].own, a.standing[wave].borrowed)
	}
	return a.standing[wave].own
}

// speaksForWave reports whether a slot's revision was let through for its wave, and not brought along from an earlier one.
func (s *addonSlot) speaksForWave() bool {
	return s.ran != nil && (s.memory.Wave == 0 || int(s.memory.Wave) > s.site.wave)
}

// waveRevision returns the revision that most clusters of a wave run. A cluster that has fallen behind has no say.
func (p *addonPlan) waveRevision(a *addon, wave int) *addonRevision {
	votes := map[*addonRevision]int{}
	for _, site := range p.waves[wave] {
		if s := site.slot(a); s.speaksForWave() && !s.memory.Behind {
			votes[s.ran]++
		}
	}
	return a.elect(votes)
}

// provenBefore returns the revision that last passed the nearest earlier wave that the add-on concerns.
func (p *addonPlan) provenBefore(a *addon, wave int) *addonRevision {
	for _, earlier := range slices.Backward(p.waves[:wave]) {
		votes, concerned := map[*addonRevision]int{}, false
		for _, site := range earlier {
			s := site.slot(a)
			concerned = concerned || s.ran != nil || s.wanted && p.refuseVersion(s) == nil
			if s.speaksForWave() && s.memory.Proven != "" {
				votes[p.revision(addonRevisionKey{s.ran.repo, s.ran.folder, s.memory.Proven})]++
			}
		}
		if concerned {
			return a.elect(votes)
		}
	}
	return nil
}

// elect returns the usable revision with the most votes, or nil. A tie goes against the target.
func (a *addon) elect(votes map[*addonRevision]int) *addonRevision {
	score := func(v *addonRevision) int {
		if v == a.target {
			return 2*votes[v] - 1
		}
		return 2 * votes[v]
	}
	var best *addonRevision
	for v := range votes {
		if v.fault == nil && (best == nil ||
			cmp.Or(cmp.Compare(score(v), score(best)), cmp.Compare(v.sha, best.sha), cmp.Compare(v.folder, best.folder)) > 0) {
			best = v
		}
	}
	return best
}

// remember returns what the next run must know of a row. firstLeft is the earliest wave that the add-on leaves a
// cluster of with this answer.
func (p *addonPlan) remember(s *addonSlot, firstLeft int) facts.AddonClaim {
	m := facts.AddonClaim{Repo: s.given.repo, Folder: s.given.folder}
	stays, onTarget := s.given == s.ran, s.given == s.addon.target
	m.Behind = stays && !onTarget && (s.memory.Behind || s.reached())
	if len(p.keys.Rollout) == 0 {
		return m
	}
	if m.Wave = s.memory.Wave; !stays || onTarget && s.reached() {
		m.Wave = int32(s.site.wave + 1)
	}
	switch {
	case onTarget && s.site.member && s.site.wave+1 < s.addon.reach:
		m.Proven = s.given.sha
	case m.Wave == s.memory.Wave && m.Repo == s.memory.Repo && m.Folder == s.memory.Folder:
		m.Proven = s.memory.Proven
	}
	if !onTarget {
		if m.Left = s.memory.Left; s.site.wave > firstLeft {
			m.Left = facts.At(p.Now)
		}
	}
	return m
}

// atRest reports whether health has no bearing on a decided slot: it is as the catalog wishes, and its claim has
// noted that its wave has passed.
func (p *addonPlan) atRest(s *addonSlot) bool {
	if !s.wanted {
		return s.ran == nil && s.addon.fault == nil
	}
	return s.ran == s.addon.target && (s.site.wave == len(p.keys.Rollout) || s.memory.Proven == s.ran.sha)
}

// firstLeft returns the earliest wave in which this answer withdraws an add-on because the catalog says so, or a
// number beyond the last.
func (p *addonPlan) firstLeft(a *addon) int {
	for wave, sites := range p.waves {
		for _, site := range sites {
			if s := site.slot(a); s.ran != nil && s.given == nil && s.ran.selects(site.cluster) {
				return wave
			}
		}
	}
	return len(p.waves)
}
