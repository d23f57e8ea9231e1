package generators

import (
	"cmp"
	"slices"

	"github.com/offshoot/offshoot/internal/facts"
)

// decide settles what a slot is given, after deciding those on its cluster that it depends on.
func (p *addonPlan) decide(s *addonSlot) {
	if s.decided {
		return
	}
	// Revisions of different age may depend on each other. Met again on the way, a slot has no revision, and is waited for.
	s.decided = true
	if s.ran == nil {
		p.install(s)
		return
	}
	p.carryOn(s)
	if s.given != nil && s.given.fault != nil {
		p.cannotKeep(s)
	}
}

// reached reports whether the catalog's wish for the add-on may be carried out on the slot's cluster.
func (s *addonSlot) reached() bool { return s.site.member && s.site.wave < s.addon.reach }

// install decides a slot that does not run.
func (p *addonPlan) install(s *addonSlot) {
	a := s.addon
	if !s.site.member {
		s.why, s.spare = p.refuseSite(s), true
		return
	}
	v := a.target
	if !s.reached() {
		v = p.standingRevision(s)
	}
	switch {
	case v != nil && v.selects(s.site.cluster):
		if s.why = p.refuseMove(s, v); s.why == nil {
			s.given = v
		}
		if s.given != nil && v != a.target {
			s.why = a.blocked
		}
	case s.wanted || a.fault != nil:
		s.why, s.spare = a.blocked, v != nil
	default:
		s.why, s.spare = s.unwanted(), !a.removed()
	}
}

// carryOn decides a slot that runs. Unless it moves on or is meant to leave, it keeps its revision.
func (p *addonPlan) carryOn(s *addonSlot) {
	a, cluster := s.addon, s.site.cluster
	switch {
	case !s.site.member || !s.wanted && !s.ran.selects(cluster):
		p.evict(s)
	case s.ran == a.target:
		s.given = s.ran
	case !s.reached():
		s.given, s.why = s.ran, a.blocked
	case !s.wanted:
		p.withdraw(s, s.unwanted())
	default:
		if s.why = p.refuseMove(s, a.target); s.why == nil {
			s.given = a.target
		} else {
			s.given = s.ran
		}
	}
}

var addonInGrace = refuse(codeFiltered, "held: the cluster vanished, or its labels no longer match")

// evict decides a slot that its cluster's labels, or the query, no longer select. That is no change of the catalog,
// so it does not go by waves.
func (p *addonPlan) evict(s *addonSlot) {
	cluster := s.site.cluster
	switch {
	case p.keeps(s.ran, cluster):
		s.given, s.why = s.ran, addonInGrace
	case s.site.member:
		p.withdraw(s, s.ran.refuseCluster())
	case cluster.Gone || p.set.own == nil || p.givenElsewhere(s.id, func(*facts.Claim) bool { return true }):
		// Applications on a vanished cluster may never go, and the rows of another query are not ours to keep.
		s.why = p.refuseSite(s)
	default:
		p.withdraw(s, p.refuseSite(s))
	}
}

// keeps reports whether a revision that runs may stay on a cluster, by its labels or within their grace period.
func (p *addonPlan) keeps(v *addonRevision, cluster *facts.Cluster) bool {
	return p.selects(p.keys.Clusters, cluster, true) && p.selects(v.spec.Clusters, cluster, true)
}

// lastSelecting returns the newest of a cluster's past labels that both the query and a revision select, or nil.
func (p *addonPlan) lastSelecting(v *addonRevision, cluster *facts.Cluster) *facts.PastLabels {
	for i, past := range cluster.Past {
		if p.keys.Clusters.matches(past.Labels, past.Local) && v.spec.Clusters.matches(past.Labels, past.Local) {
			return &cluster.Past[i]
		}
	}
	return nil
}

func (p *addonPlan) refuseSite(s *addonSlot) *refusal {
	if s.site.cluster.Gone {
		return refuse(codeNoCluster, "the cluster has vanished")
	}
	return p.keys.refuseCluster()
}

func (v *addonRevision) refuseCluster() *refusal {
	return refuse(codeFiltered, "clusters %q in %s at %s does not match the cluster's labels", v.spec.Clusters, addonFile, v)
}

var addonRemoved = refuse(codeRemoved, "its folder has left the catalog")

// unwanted says why the catalog does not ask for the slot.
func (s *addonSlot) unwanted() *refusal {
	if s.addon.removed() {
		return addonRemoved
	}
	return s.addon.target.refuseCluster()
}

// withdraw takes a running row out of the answer, once nothing on its cluster depends on it.
func (p *addonPlan) withdraw(s *addonSlot, why *refusal) {
	s.why, s.spare = why, !s.addon.removed()
	if d := p.dependant(s); d != nil {
		s.given, s.why = s.ran, refuse(why.code, "leaves once %s has gone or no longer depends on it: %s", d.addon.name, why)
	}
}

// cannotKeep settles a slot that should stay on a revision of which we cannot make a row.
func (p *addonPlan) cannotKeep(s *addonSlot) {
	v := s.given
	s.given, s.why = nil, v.fault
	switch {
	case v.pending:
		p.await("%s", v.fault)
	case v.passing || !s.addon.removed():
		p.strand(&s.candidate, v.fault.String())
	}
}

// refuseMove says why a slot cannot be given a revision that it does not run yet.
func (p *addonPlan) refuseMove(s *addonSlot, v *addonRevision) *refusal {
	if why := s.refuseRange(v); why != nil || !p.gated() {
		return why
	}
	for _, name := range v.spec.DependsOn {
		a := p.byName[name]
		if a == nil {
			return refuse(codeWaitingDependency, "%s waits for %s, which has left the catalog", v, name)
		}
		d := s.site.slot(a)
		switch p.decide(d); {
		case d.spare:
		case d.given == nil:
			return refuse(codeWaitingDependency, "%s waits for %s, which is not installed yet", v, name)
		case v == s.addon.target && d.owes(d.given, v):
			return refuse(codeWaitingDependency, "%s waits for %s, which the same commit changed", v, name)
		case !d.healthyAt(d.given):
			return refuse(codeWaitingDependency, "%s waits for %s to be Synced and Healthy at %s: it %s", v, name, d.given, d.state(d.given))
		}
	}
	return nil
}

// owes reports whether a dependency on the revision at lacks a change that was committed together with its
// dependant's. Were that to go first, as after a blip in the dependency's soak, a cluster would run a pair that no
// canary has tried.
func (s *addonSlot) owes(at, dependant *addonRevision) bool {
	return s.addon.commit == dependant.sha && at.sha != dependant.sha
}

func (s *addonSlot) refuseRange(v *addonRevision) *refusal {
	if v.spec.Kubernetes.admits(s.site.version) {
		return nil
	}
	return refuse(codeWaitingKubernetes, "%s at %s needs Kubernetes %s, and the cluster has %s",
		s.addon.name, v, v.spec.Kubernetes.text, s.site.version.Original())
}

// refuseVersion says why the cluster's Kubernetes version keeps a wanted slot from its target, directly or by
// keeping out a dependency.
func (p *addonPlan) refuseVersion(s *addonSlot) *refusal {
	if s.fitnessKnown || s.ran == s.addon.target {
		return s.misfit
	}
	s.fitnessKnown, s.misfit = true, s.refuseRange(s.addon.target)
	for _, name := range s.addon.target.spec.DependsOn {
		if d := s.site.slot(p.byName[name]); d.wanted && (d.ran == nil || d.owes(d.ran, s.addon.target)) {
			s.misfit = cmp.Or(s.misfit, p.refuseVersion(d))
		}
	}
	return s.misfit
}

// dependant returns an add-on on the slot's cluster that must leave, or move on, before the slot may leave.
func (p *addonPlan) dependant(s *addonSlot) *addonSlot {
	if !p.gated() {
		return nil
	}
	ranOn := func(name string) []string {
		if a := p.byName[name]; a != nil && s.site.slot(a).ran != nil {
			return s.site.slot(a).ran.spec.DependsOn
		}
		return nil
	}
	for i := range s.site.slots {
		switch d := &s.site.slots[i]; {
		case d == s || !d.present():
		case d.wanted && d.addon.target.needs(s.addon):
			// It stays, and a dependency that is not selected on a cluster is ignored there.
		case !slices.ContainsFunc(p.deployed(d), func(v *addonRevision) bool { return v.passing || v.needs(s.addon) }):
		case d.ran != nil && dependencyPath(s.addon.name, d.addon.name, ranOn, map[string]bool{}) != nil:
			// Revisions of different age that depend on each other would both wait for ever.
		default:
			return d
		}
	}
	return nil
}

// deployed returns the revisions of which a slot may have resources on its cluster: the one that it was given, and
// those that its Application has yet to leave.
func (p *addonPlan) deployed(s *addonSlot) []*addonRevision {
	var revisions []*addonRevision
	if s.ran != nil {
		revisions = append(revisions, s.ran)
	}
	if s.app == nil || s.healthyAt(s.ran) {
		return revisions
	}
	for _, sha := range []string{s.app.TargetRevision, s.app.Status.Revision} {
		if commitID.MatchString(sha) {
			revisions = append(revisions, p.revisionOf(s, sha))
		}
	}
	return revisions
}
