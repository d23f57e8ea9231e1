package generators

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

// identify finds each candidate's claim, name and Application. Where the state has no name for a live Application,
// the name is taken back from it.
func (r *run) identify(candidates []*candidate) {
	var stamped, unknown []*candidate
	for _, c := range candidates {
		c.name, c.claim, c.app = r.names.of(facts.ScopeApp, c.id), r.set.claims[c.id], r.set.byID[c.id]
		switch {
		case c.name != "" && c.app == nil:
			c.app = r.set.byName[c.name]
		case c.name == "" && c.app != nil:
			stamped = append(stamped, c)
		case c.name == "":
			unknown = append(unknown, c)
		}
		if len(r.set.later) > 0 && c.claim != nil {
			r.set.catchUp(c)
		}
		c.lost = c.app != nil && c.claim == nil && (c.name == "" || r.set.fresh)
	}
	stamped = append(stamped, r.adopt(unknown, stamped)...)

	slices.SortFunc(stamped, compareCandidates)
	seen := make([]sighting, len(stamped))
	for i, c := range stamped {
		seen[i] = sighting{c.wish(), c.app.Name, c.app.RowName}
	}
	for i, name := range undecorate(seen) {
		r.takeBack(stamped[i], stamped[i].app, name)
	}
	if len(r.set.byName) > 0 {
		r.matchByName(unknown)
	}
}

// resume finds what runs of the deployments that have no claim, when the set's query has been edited.
func (r *run) resume(deployments []*deployment) {
	if len(r.set.later) == 0 && (r.set.own != nil || len(r.set.claims) == 0) {
		return
	}
	// earlier is by an ID without its variant.
	var earlier map[string][]string
	for _, d := range deployments {
		if d.claim == nil && d.motion != nil && len(r.set.later) > 0 {
			r.resumeAdmitted(d)
		}
		if d.running() {
			continue
		}
		if earlier == nil {
			earlier = r.set.variants()
		}
		plain := d.subject
		plain.Variant = ""
		ids := earlier[plain.ID()]
		if d.subject.Variant != "" {
			ids = append(slices.Clip(ids), plain.ID())
		}
		// Another appName pattern gives another ID. Where it gives the same name, it is the same Application.
		for _, id := range ids {
			name := r.names.of(facts.ScopeApp, id)
			was := candidate{claim: r.set.claims[id], app: cmp.Or(r.set.byID[id], r.set.byName[name])}
			if was.running() && name != "" && (name == d.name || d.name == "" && name == d.wish().Choice(0)) {
				d.claim, d.app = was.claim, was.app
				break
			}
		}
	}
}

// resumeAdmitted takes over a row that another query of the set has admitted since this one was answered.
func (r *run) resumeAdmitted(d *deployment) {
	if r.snap.Argo != nil {
		r.set.catchUp(&d.candidate)
		return
	}
	// No Application tells what runs, and a row with another image may be that of a query beside this one.
	d.claim = r.set.givenSince(d.id, func(claim *facts.Claim) bool {
		return d.rule.Image == nil || claim.Image.Name == r.imageName(d)
	})
}

// variants lists, sorted, the IDs with a variant that the set has claims or Applications of, by the ID without.
func (v *setView) variants() map[string][]string {
	variants := map[string][]string{}
	add := func(id string) {
		if plain, ok := facts.WithoutVariant(id); ok && !slices.Contains(variants[plain], id) {
			variants[plain] = append(variants[plain], id)
			slices.Sort(variants[plain])
		}
	}
	for id := range v.claims {
		add(id)
	}
	for id := range v.byID {
		add(id)
	}
	return variants
}

// matchByName finds the Applications that have no offshoot/id. Look-alikes want one plain name, so the surer matches
// go first: a hashed name, which fits only one candidate, then a plain one on the candidate's branch or commit.
func (r *run) matchByName(candidates []*candidate) {
	slices.SortFunc(candidates, compareCandidates)
	for _, pass := range []struct {
		choice   int
		deployed bool
	}{{1, false}, {0, true}, {0, false}} {
		for _, c := range candidates {
			if c.name != "" {
				continue
			}
			name := c.wish().Choice(pass.choice)
			if app := r.set.byName[name]; app != nil && (!pass.deployed || c.deployedBy(app)) {
				r.takeBack(c, app, name)
			}
		}
	}
}

// adopt gives unknown candidates the Applications that carry an earlier ID of theirs, and returns those candidates.
// An ID holds the first name of a cluster or a default branch, which only our state ties to the present one.
func (r *run) adopt(unknown, stamped []*candidate) (adopted []*candidate) {
	if len(unknown) == 0 {
		return nil
	}
	matched := make(map[string]bool, len(stamped))
	for _, c := range stamped {
		matched[c.id] = true
	}
	orphans := map[string]*facts.Application{}
	for id, app := range r.set.byID {
		if matched[id] || app.Deleting || r.names.of(facts.ScopeApp, id) != "" {
			continue
		}
		if now := r.presentID(app); orphans[now] == nil || compareApps(app, orphans[now]) < 0 {
			orphans[now] = app
		}
	}
	for _, c := range unknown {
		if app := orphans[c.id]; app != nil {
			c.app, adopted = app, append(adopted, c)
		}
	}
	return adopted
}

// presentID returns the ID that an Application's row has now, if its cluster or default branch has been renamed.
func (r *run) presentID(app *facts.Application) string {
	subject, ok := facts.ParseSubject(app.ID)
	if !ok {
		return ""
	}
	if subject.Cluster != "" && r.cluster(subject.Cluster) == nil {
		if cluster := r.destination(app); cluster != nil {
			subject.Cluster = cluster.Key
		}
	}
	if repo := r.source.Repo(subject.Repo); repo != nil && subject.Kind == facts.OfBranch && !repo.HasBranchKey(subject.Name) {
		if b := repo.Branch(repo.DefaultBranch); b != nil && (app.TargetRevision == b.Name || cmp.Or(app.SHA, app.TargetRevision) == b.SHA) {
			subject.Name = b.Key()
		}
	}
	return subject.ID()
}

func (r *run) takeBack(c *candidate, app *facts.Application, name string) {
	if name != "" && !r.names.taken(facts.ScopeApp, name) {
		c.app, c.lost = app, c.claim == nil
		c.name = r.names.claim(facts.Name{Scope: facts.ScopeApp, Owner: c.id, Value: name})
	}
}

// takeBackFromOtherSets names candidates after the Applications that other sets have of them. A subject has one name
// in all sets, so after a loss of state the set that asks first must not rename what the others run.
func (r *run) takeBackFromOtherSets(candidates []*candidate) {
	owners, seen := map[string][]*candidate{}, map[string][]sighting{}
	for _, c := range candidates {
		if c.name != "" {
			continue
		}
		for _, app := range r.fleet().byID[c.id] {
			owners[app.Set], seen[app.Set] = append(owners[app.Set], c), append(seen[app.Set], sighting{c.wish(), app.Name, app.RowName})
		}
	}
	for _, set := range slices.Sorted(maps.Keys(seen)) {
		for i, name := range undecorate(seen[set]) {
			if c := owners[set][i]; c.name == "" && name != "" && !r.names.taken(facts.ScopeApp, name) {
				c.name = r.names.claim(facts.Name{Scope: facts.ScopeApp, Owner: c.id, Value: name})
			}
		}
	}
}

// takeBackSlug restores the slug of a branch, or with an empty repo of a stack, as far as its Application's name tells
// whether it came before or after a look-alike. Hosts are made of slugs.
func (r *run) takeBackSlug(c *candidate, repo string) {
	if !c.lost || c.subject.Kind != facts.OfBranch {
		return
	}
	owner, wish := r.slugOwner(repo, c.ref), c.wish()
	scope, slug := slugScope(owner), slugWish(c.ref)
	switch {
	case r.names.of(scope, owner.ID()) != "":
	case strings.HasSuffix(c.name, "-"+slug.Base) || !wish.Cut() && c.name == wish.Choice(0):
		r.slug(owner, c.ref, nil)
	case !wish.Cut() && c.name == wish.Choice(1) && !r.names.taken(facts.ScopeApp, wish.Choice(0)) &&
		len(r.fleet().byName[wish.Choice(0)]) == 0 && !r.names.taken(scope, slug.Choice(1)):
		// The look-alike has gone since.
		r.names.claim(facts.Name{Scope: scope, Owner: owner.ID(), Value: slug.Choice(1)})
	}
}

// sighting is a name that we would give, and what a live Application has in its place.
type sighting struct {
	wish naming.Wish
	live string
	// stamp is our name as its annotation has it, which leaves nothing to guess.
	stamp string
}

// undecorate returns the names that we must have given for the live ones to come out, and "" where none can be told.
// A template may put text around our name, as in "{{ .appName }}-db". Were that text taken for part of the name, it
// would be added twice and the Application made anew. It is what every Application of the set has around its name:
// text that only some have comes from a repository's earlier name.
func undecorate(seen []sighting) []string {
	type frame struct{ before, after string }
	frames := map[frame]bool{}
	for _, s := range seen {
		for _, choice := range []int{1, 0} {
			if before, after, ok := strings.Cut(s.live, s.wish.Choice(choice)); ok {
				frames[frame{before, after}] = true
				break
			}
		}
	}
	var best frame
	for _, f := range slices.SortedFunc(maps.Keys(frames), func(a, b frame) int {
		return cmp.Or(cmp.Compare(len(a.before+a.after), len(b.before+b.after)), strings.Compare(a.before, b.before), strings.Compare(a.after, b.after))
	}) {
		if !slices.ContainsFunc(seen, func(s sighting) bool {
			return !strings.HasPrefix(s.live, f.before) || !strings.HasSuffix(s.live, f.after)
		}) {
			best = f
			break
		}
	}
	names := make([]string, len(seen))
	for i, s := range seen {
		name := cmp.Or(s.stamp, strings.TrimSuffix(strings.TrimPrefix(s.live, best.before), best.after))
		if naming.Valid(name, s.wish.Limit) {
			names[i] = name
		}
	}
	return names
}
