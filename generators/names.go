package generators

import (
	"cmp"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

// allocator lays the names that one run hands out over those that are claimed.
type allocator struct {
	claimed facts.Names
	fresh   []*facts.Name
	byOwner map[facts.Scoped]string
	holders map[facts.Scoped][]string
	fleet   *fleetView
}

// of returns the owner's name, or "".
func (a *allocator) of(scope, owner string) string {
	if name := a.claimed.Of(scope, owner); name != nil {
		return name.Value
	}
	return a.byOwner[facts.Scoped{Scope: scope, Text: owner}]
}

func (a *allocator) holdersOf(scope, value string) []string {
	holders := slices.Clip(a.holders[facts.Scoped{Scope: scope, Text: value}])
	for _, use := range a.claimed.Uses(scope, value) {
		holders = append(holders, use.Holder)
	}
	return holders
}

func (a *allocator) taken(scope, value string) bool { return len(a.holdersOf(scope, value)) > 0 }

func (a *allocator) claim(name facts.Name) string {
	if a.byOwner == nil {
		a.byOwner, a.holders = map[facts.Scoped]string{}, map[facts.Scoped][]string{}
	}
	a.fresh = append(a.fresh, &name)
	a.byOwner[facts.Scoped{Scope: name.Scope, Text: name.Owner}] = name.Value
	if key := (facts.Scoped{Scope: name.Scope, Text: name.Value}); !slices.Contains(a.holders[key], name.Holder()) {
		a.holders[key] = append(a.holders[key], name.Holder())
	}
	return name.Value
}

// firstFree returns the first choice of a wish that free accepts.
func firstFree(wish naming.Wish, free func(name string) bool) string {
	for n := 0; ; n++ {
		if name := wish.Choice(n); free(name) {
			return name
		}
	}
}

// candidate is a subject that may get a row.
type candidate struct {
	subject facts.Subject
	id      string
	// base returns the name that it would like, and the cluster's name where that is to follow.
	base func() (base, suffix string)
	// rank puts a candidate behind others that want the same name.
	rank int
	// ref and head are its branch and commit, by which an Application without offshoot/id may show as its own.
	ref, head string

	// These are set by identify. name is also set by christen.
	name  string
	claim *facts.Claim
	app   *facts.Application
	// lost is set when it has an Application that our state does not account for.
	lost bool
}

// Among new names a fixed environment goes first, then a branch whose name needed no change.
const (
	rankFixed = iota
	rankVerbatim
	rankOther
)

func branchRank(branch string) int {
	if naming.Label(branch) == branch {
		return rankVerbatim
	}
	return rankOther
}

// running reports whether the row is in the set's last answer, or has an Application that is not being deleted.
func (c *candidate) running() bool { return c.claim != nil || c.app != nil && !c.app.Deleting }

func (c *candidate) wish() naming.Wish {
	base, suffix := c.base()
	return naming.Wish{Base: base, Suffix: suffix, Seed: c.id, Limit: naming.MaxApp}
}

func compareCandidates(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(len(a.id), len(b.id)), strings.Compare(a.id, b.id))
}

// christen gives a name to each candidate that has none. It follows identify, and takes only those that get a row.
func (r *run) christen(candidates []*candidate) {
	r.takeBackFromOtherSets(candidates)
	var nameless []*candidate
	for _, c := range candidates {
		if c.name == "" {
			nameless = append(nameless, c)
		}
	}
	slices.SortFunc(nameless, compareCandidates)
	for _, c := range nameless {
		name := firstFree(c.wish(), func(name string) bool {
			return !slices.ContainsFunc(r.names.holdersOf(facts.ScopeApp, name), c.differsFrom) &&
				!slices.ContainsFunc(r.fleet().byName[name], r.foreignTo(c))
		})
		c.name = r.names.claim(facts.Name{Scope: facts.ScopeApp, Owner: c.id, Value: name})
	}
}

// differsFrom reports whether an ID is of another subject. A new appName pattern changes only the variant, and must
// not make an Application anew when it gives the name that this has.
func (c *candidate) differsFrom(id string) bool {
	other, _ := facts.ParseSubject(id)
	other.Variant = c.subject.Variant
	return id != c.id && other != c.subject
}

// foreignTo tells the Applications that stand for something else than c. Argo CD would overwrite one whose name a
// row took, and delete it with the row.
func (r *run) foreignTo(c *candidate) func(*facts.Application) bool {
	return func(app *facts.Application) bool {
		switch {
		case app == c.app:
			return false
		case app.ID != "":
			return c.differsFrom(app.ID)
		}
		// Without an asking set, any set's Application may be the row's own.
		mine := r.Set == "" && app.Set != ""
		return !mine && !c.deployedBy(app)
	}
}

// deployedBy reports whether an Application is on the candidate's branch or commit.
func (c *candidate) deployedBy(app *facts.Application) bool {
	return app.TargetRevision != "" && (app.TargetRevision == c.ref || app.TargetRevision == c.head)
}

// branchSlug returns a branch's slug, which is unique in its repository.
func (r *run) branchSlug(repo *facts.Repo, branch string) string {
	return r.slug(r.slugOwner(repo.ID, branch), branch, repo)
}

// slugOwner stands for a branch of one repository or, with an empty repo, for a stack.
func (r *run) slugOwner(repo, branch string) facts.Subject {
	return facts.Subject{Kind: facts.OfBranch, Forge: r.source.Forge, Repo: repo, Name: branch}
}

func slugScope(owner facts.Subject) string { return "slug/" + owner.Forge + "/" + owner.Repo }

func slugWish(text string) naming.Wish {
	return naming.Wish{Base: naming.Label(text), Seed: text, Limit: naming.MaxLabel}
}

// slug returns the owner's slug, made of text. A branch whose name is a label is its own slug and needs no claim,
// unless another had that slug first. So a new slug keeps clear of the names of the other branches of repo, if given.
func (r *run) slug(owner facts.Subject, text string, repo *facts.Repo) string {
	scope, id := slugScope(owner), owner.ID()
	if slug := r.names.of(scope, id); slug != "" {
		return slug
	}
	own := func(slug string) bool { return owner.Kind == facts.OfBranch && owner.Repo != "" && slug == owner.Name }
	slug := firstFree(slugWish(text), func(slug string) bool {
		return !r.names.taken(scope, slug) && (own(slug) || repo == nil || repo.Branch(slug) == nil)
	})
	if own(slug) {
		return slug
	}
	return r.names.claim(facts.Name{Scope: scope, Owner: id, Value: slug})
}

// sharedNamespace is the holder of every namespace that an operator chose, and that no branch name had a part in.
const sharedNamespace = "operator"

// reserveNamespace keeps previews out of a namespace that a row uses by the operator's choice.
func (r *run) reserveNamespace(subject facts.Subject, namespace string) {
	subject.Variant = naming.Hash(namespace)
	if owner := subject.ID(); r.names.of(facts.ScopeNamespace, owner) == "" {
		r.names.claim(facts.Name{Scope: facts.ScopeNamespace, Owner: owner, Value: namespace, Share: sharedNamespace})
	}
}
