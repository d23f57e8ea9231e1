package generators

import (
	"cmp"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

// identify finds each candidate's claim, name and Application. Where the state has no name for a live Application,
// the name is taken back from it.
func (r *run) identify(candidates []*candidate) {
	var stamped, nameless []*candidate
	for _, c := range candidates {
		c.name, c.claim, c.app = r.names.of(facts.ScopeApp, c.id), r.set.claims[c.id], r.set.byID[c.id]
		switch {
		case c.name != "" && c.app == nil:
			c.app = r.set.byName[c.name]
		case c.name == "" && c.app != nil:
			stamped = append(stamped, c)
		case c.name == "" && len(r.set.byName) > 0:
			nameless = append(nameless, c)
		}
		c.lost = c.app != nil && c.claim == nil && (c.name == "" || r.set.fresh)
	}

	slices.SortFunc(stamped, compareCandidates)
	seen := make([]sighting, len(stamped))
	for i, c := range stamped {
		seen[i] = sighting{c.wish(), c.app.Name}
	}
	for i, name := range undecorate(seen) {
		r.takeBack(stamped[i], stamped[i].app, name)
	}

	// A hashed name fits only one candidate, so those go first and leave the plain name to its true owner.
	slices.SortFunc(nameless, compareCandidates)
	for _, choice := range []int{1, 0} {
		for _, c := range nameless {
			if name := c.wish().Choice(choice); c.name == "" && r.set.byName[name] != nil {
				r.takeBack(c, r.set.byName[name], name)
			}
		}
	}
}

func (r *run) takeBack(c *candidate, app *facts.Application, name string) {
	if name != "" && !r.names.taken(facts.ScopeApp, name) {
		c.app, c.lost = app, c.claim == nil
		c.name = r.names.claim(facts.Name{Scope: facts.ScopeApp, Owner: c.id, Value: name})
	}
}

// takeBackSlug restores the slug of a branch that, by its Application's plain name, came before any look-alike.
func (r *run) takeBackSlug(c *candidate, repo *facts.Repo, branch string) {
	if c.lost && c.name == c.wish().Choice(0) {
		r.slug(repo.ID, branch, nil)
	}
}

// sighting is a name that we would give, and what a live Application has in its place.
type sighting struct {
	wish naming.Wish
	live string
}

// undecorate returns the names that we must have given for the live ones to come out, and "" where none can be told.
// A template may put text around our name, as in "{{ .appName }}-db". Were that text taken for part of the name, it
// would be added twice and the Application made anew. It is whatever most Applications of the set have in common.
func undecorate(seen []sighting) []string {
	type frame struct{ before, after string }
	votes := map[frame]int{}
	for _, s := range seen {
		for _, choice := range []int{1, 0} {
			if before, after, ok := strings.Cut(s.live, s.wish.Choice(choice)); ok {
				votes[frame{before, after}]++
				break
			}
		}
	}
	var best frame
	for f, n := range votes {
		if cmp.Or(cmp.Compare(votes[best], n), strings.Compare(f.before+"/"+f.after, best.before+"/"+best.after)) < 0 &&
			n > votes[frame{}] {
			best = f
		}
	}
	names := make([]string, len(seen))
	for i, s := range seen {
		name := strings.TrimSuffix(strings.TrimPrefix(s.live, best.before), best.after)
		if naming.Valid(name, s.wish.Limit) {
			names[i] = name
		}
	}
	return names
}
