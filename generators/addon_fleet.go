package generators

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
	"github.com/offshoot/offshoot/scm"
)

// addonSite is a cluster with a slot for each add-on.
type addonSite struct {
	cluster *facts.Cluster
	// member is set while the query selects the cluster, and wave is then its place in the rollout, from 0.
	member bool
	wave   int
	// version is nil when it is unknown.
	version *semver.Version
	slots   []addonSlot
}

func (s *addonSite) slot(a *addon) *addonSlot { return &s.slots[a.index] }

// addonSlot is one possible row of the addons generator: an add-on on a cluster.
type addonSlot struct {
	candidate
	addon *addon
	site  *addonSite
	// ran is the revision that it ran before this answer, or nil, and memory the rest of its claim.
	ran    *addonRevision
	memory facts.AddonClaim
	// wanted is set when the add-on's target selects the cluster.
	wanted bool
	// misfit caches refuseVersion.
	misfit       *refusal
	fitnessKnown bool

	// The rest is set by decide. why says what keeps it from the catalog's wish, whether or not it is given a revision.
	decided bool
	given   *addonRevision
	why     *refusal
	// spare is set when dependants may do without it, as it is not selected on this cluster.
	spare bool
}

// present reports whether it has a row or an Application, even one that is being deleted.
func (s *addonSlot) present() bool { return s.claim != nil || s.app != nil }

// healthyAt reports whether its Application is Synced and Healthy at a revision. Health alone is not enough: just
// after a change it is still that of the old revision.
func (s *addonSlot) healthyAt(v *addonRevision) bool {
	return v != nil && s.app != nil && !s.app.Deleting && s.app.Status.Settled && s.app.TargetRevision == v.sha
}

// state says how the Application stands towards a revision at which it is not healthy.
func (s *addonSlot) state(v *addonRevision) string {
	switch app := s.app; {
	case app == nil:
		return "has no Application yet"
	case app.Deleting:
		return "is being deleted"
	case app.TargetRevision != v.sha:
		return "is still on " + short(app.TargetRevision, 8)
	case app.Status.Sync == "Synced" && app.Status.Health == "Healthy":
		return "has a sync under way, failed or yet to be compared"
	default:
		return "is " + cmp.Or(app.Status.Sync, "Unknown") + " and " + cmp.Or(app.Status.Health, "Unknown")
	}
}

// addonTrace is an add-on's row that the set was given, or has an Application of.
type addonTrace struct {
	id      string
	subject facts.Subject
	claim   *facts.Claim
	// cluster is nil when we no longer see it.
	cluster *facts.Cluster
}

func (p *addonPlan) traces() []addonTrace {
	traces := make([]addonTrace, 0, len(p.set.claims))
	for id, claim := range p.set.claims {
		if subject, ok := facts.ParseSubject(id); ok && subject.Kind == facts.OfAddon {
			traces = append(traces, addonTrace{id, subject, claim, p.cluster(claim.Cluster)})
		}
	}
	for id, app := range p.set.byID {
		if p.set.claims[id] != nil {
			continue
		}
		if subject, ok := facts.ParseSubject(id); ok && subject.Kind == facts.OfAddon {
			cluster := p.cluster(subject.Cluster)
			if cluster == nil {
				// The key of a renamed cluster is lost with the state.
				cluster = p.destination(app)
			}
			traces = append(traces, addonTrace{id, subject, nil, cluster})
		}
	}
	return traces
}

// foreign reports whether a trace is of an add-on that only another catalog has had. It has not left this one, and
// its name may be of a source that the caller cannot read.
func (p *addonPlan) foreign(t addonTrace) bool {
	sameForge := t.subject.Forge == p.source.Forge
	switch catalog := &p.catalog.Repository; {
	case p.byName[t.subject.Name] != nil:
		return false
	case t.claim != nil:
		return p.set.own == nil && (t.claim.Addon.Repo != catalog.ID || !sameForge && t.claim.Path != p.keys.Repository)
	default:
		return (!sameForge || t.subject.Repo != catalog.ID) && !p.fromCatalog(p.set.byID[t.id])
	}
}

func (p *addonPlan) fromCatalog(app *facts.Application) bool {
	return facts.Place(app.RepoURL) == facts.Place(p.keys.CloneProtocol.url(&p.catalog.Repository))
}

// layOut builds the table, and finds what each slot runs.
func (p *addonPlan) layOut(traces []addonTrace) {
	traced := map[*facts.Cluster]bool{}
	for _, t := range traces {
		traced[t.cluster] = true
		if p.byName[t.subject.Name] == nil {
			p.byName[t.subject.Name] = &addon{name: t.subject.Name}
		}
	}
	p.addons = slices.SortedFunc(maps.Values(p.byName), func(a, b *addon) int { return strings.Compare(a.name, b.name) })
	for i, a := range p.addons {
		a.index = i
	}

	p.waves = make([][]*addonSite, len(p.keys.Rollout)+1)
	sites := map[*facts.Cluster]*addonSite{}
	for _, cluster := range p.snap.Clusters {
		member := !cluster.Gone && p.keys.Clusters.matches(cluster.Labels, cluster.Local)
		if member || traced[cluster] || len(cluster.Past) > 0 {
			sites[cluster] = p.addSite(cluster, member)
		}
	}
	// A row keeps its ID, and so its name and Application, when the catalog moves to another repository.
	for _, t := range traces {
		if site := sites[t.cluster]; site != nil {
			if s := site.slot(p.byName[t.subject.Name]); s.id == "" || t.precedes(s) {
				s.id, s.subject, s.claim = t.id, t.subject, t.claim
			}
		}
	}

	candidates := make([]*candidate, 0, len(p.sites)*len(p.addons))
	for s := range p.slots {
		if s.id == "" {
			s.subject = facts.Subject{
				Kind: facts.OfAddon, Forge: p.source.Forge, Repo: p.catalog.Repository.ID, Name: s.addon.name, Cluster: s.site.cluster.Key,
			}
			s.id = s.subject.ID()
		}
		candidates = append(candidates, &s.candidate)
	}
	p.identify(candidates)
	for s := range p.slots {
		p.recall(s)
	}
}

// slots yields the whole table, cluster by cluster.
func (p *addonPlan) slots(yield func(*addonSlot) bool) {
	for _, site := range p.sites {
		for i := range site.slots {
			if !yield(&site.slots[i]) {
				return
			}
		}
	}
}

// precedes settles which of two traces a slot continues: the one that was given, and else the same one each time.
func (t addonTrace) precedes(s *addonSlot) bool {
	if (t.claim == nil) != (s.claim == nil) {
		return t.claim != nil
	}
	return t.id < s.id
}

func (p *addonPlan) addSite(cluster *facts.Cluster, member bool) *addonSite {
	site := &addonSite{
		cluster: cluster, member: member, version: kubernetesVersion(cluster.Labels[versionLabel]), slots: make([]addonSlot, len(p.addons)),
	}
	p.sites = append(p.sites, site)
	if member {
		site.wave = p.keys.waveOf(cluster.Labels, cluster.Local)
		p.waves[site.wave] = append(p.waves[site.wave], site)
	}
	for i, a := range p.addons {
		s := &site.slots[i]
		s.addon, s.site, s.rank = a, site, rankFixed
		s.base = func() (string, string) { return naming.Label(a.name), naming.Label(cluster.Name) }
		if a.target != nil {
			s.head, s.wanted = a.target.sha, member && a.target.selects(cluster)
		}
	}
	return site
}

// recall finds the revision that a slot runs: by its claim or, where there is none, by its Application.
func (p *addonPlan) recall(s *addonSlot) {
	a := s.addon
	if s.claim != nil {
		s.memory = s.claim.Addon
	}
	if !s.running() || p.disowned(s) {
		return
	}
	s.ran = p.revisionOf(s, s.lastGiven().SHA)
	if !slices.Contains(a.inUse, s.ran) {
		a.inUse = append(a.inUse, s.ran)
	}
}

// disowned reports whether a running row that the catalog does not ask for is no longer this query's to keep. It has
// been withdrawn already, or it comes from another query of the set, which may still give it.
func (p *addonPlan) disowned(s *addonSlot) bool {
	switch {
	case s.wanted || s.addon.fault != nil && s.site.member:
		return false
	case s.claim == nil:
		return !s.lost || s.addon.removed() && s.subject.Repo != p.catalog.Repository.ID
	case len(p.set.later) > 0 && p.gated() && len(p.set.byName) == 0 && (s.app == nil || s.app.Deleting):
		// The query that ran in this one's place has withdrawn it. Rows that a cluster's grace may hold are left to that.
		return s.site.member && (s.addon.removed() || len(s.site.cluster.Past) == 0)
	}
	return p.set.own == nil && s.addon.removed() &&
		(s.memory.Repo != p.catalog.Repository.ID || path.Dir(s.memory.Folder) != path.Dir(p.folderOf(s.addon)))
}

// revisionOf returns a slot's folder at a commit that it was given, or that its Application shows.
func (p *addonPlan) revisionOf(s *addonSlot, sha string) *addonRevision {
	if s.claim != nil {
		return p.claimedRevision(addonRevisionKey{s.memory.Repo, s.memory.Folder, sha})
	}
	if sha == "" && commitID.MatchString(s.app.Status.Revision) {
		// An Application that followed a branch before it became ours.
		sha = s.app.Status.Revision
	}
	repo := s.subject.Repo
	if repo != p.catalog.Repository.ID && p.fromCatalog(s.app) {
		repo = p.catalog.Repository.ID
	}
	return p.revision(addonRevisionKey{repo, p.folderOf(s.addon), sha})
}

// claimedRevision looks in the catalog's repository for a commit that its former one cannot show: a mirror has it.
func (p *addonPlan) claimedRevision(key addonRevisionKey) *addonRevision {
	v := p.revision(key)
	if v.fault != nil && !v.passing && key.repo != p.catalog.Repository.ID {
		key.repo = p.catalog.Repository.ID
		if mirrored := p.revision(key); mirrored.fault == nil || mirrored.passing {
			return mirrored
		}
	}
	return v
}

// formerRepository lets rows stay on a repository of the catalog that is gone: what we have read of it is stored, and
// an Application has its URL. Else the set would get no answer, and the rollout could never lead away. It may be nil.
func (p *addonPlan) formerRepository(key addonRevisionKey) *scm.Repository {
	for s := range p.slots {
		if s.claim == nil || s.claim.Addon.Repo != key.repo || s.app == nil || s.app.TargetRevision != s.claim.SHA || s.app.RepoURL == "" {
			continue
		}
		if _, stored := p.claimedFolder(s.claim); stored {
			return &scm.Repository{HTTPSURL: s.app.RepoURL}
		}
	}
	return nil
}

// keepFolders keeps what rows run in the stored state while there is no answer. It may never be readable again.
func (p *addonPlan) keepFolders(traces []addonTrace) {
	for _, t := range traces {
		if t.claim == nil {
			continue
		}
		if need, stored := p.claimedFolder(t.claim); stored {
			p.need(need)
		}
	}
}

func (p *addonPlan) claimedFolder(claim *facts.Claim) (need facts.Need, stored bool) {
	need = facts.Need{Kind: facts.NeedFolder, Source: p.source.Slot, Repo: claim.Addon.Repo, Ref: claim.SHA, Path: claim.Addon.Folder}
	fact := p.snap.Facts.Get(need)
	return need, fact != nil && fact.Known
}
