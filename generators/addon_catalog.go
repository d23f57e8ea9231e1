package generators

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/document"
	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

// addon is a folder of the catalog, or one that was.
type addon struct {
	name string
	// index is its place in addonPlan.addons, and among the slots of each site.
	index int
	// commit is the last that changed its folder, and target the revision there. Without a target the folder has a
	// fault or, without that, is removed.
	commit string
	target *addonRevision
	fault  *refusal
	// inUse lists the revisions that its rows ran before this answer.
	inUse []*addonRevision

	// reach is the number of waves that the target, or the removal, may enter, and blocked says why no more.
	reach   int
	blocked *refusal
	// standing is by wave, and filled on demand.
	standing []*addonStanding
}

func (a *addon) removed() bool { return a.target == nil && a.fault == nil }

type addonRevisionKey struct{ repo, folder, sha string }

// addonRevision is an add-on's folder at one commit. A run has one for each key, so they compare as pointers.
type addonRevision struct {
	addonRevisionKey
	// fault says why no row can be made of it. pending is set while it has not been read, and passing while
	// reading it may yet work.
	fault            *refusal
	pending, passing bool

	spec addonSpec
	*addonLayout
}

func (v *addonRevision) String() string { return short(v.sha, 8) }

func (v *addonRevision) selects(c *facts.Cluster) bool {
	return v.spec.Clusters.matches(c.Labels, c.Local)
}

func (v *addonRevision) needs(a *addon) bool { return slices.Contains(v.spec.DependsOn, a.name) }

// readCatalog lists the catalog's add-ons. When it has never been read there is no answer: an empty one would say
// that every add-on was removed.
func (p *addonPlan) readCatalog(traces []addonTrace) bool {
	k := p.keys
	repoID := p.findCatalog(traces)
	if repoID == "" {
		return false
	}
	what := "catalog " + path.Join(k.Repository, string(k.Path))
	fact, why := p.lookup(facts.Need{Kind: facts.NeedCatalog, Repo: repoID, Ref: k.Branch, Path: string(k.Path)}, what)
	if fact == nil {
		p.unknown("%s", why)
		return false
	}
	if repo := p.source.Repo(repoID); repo != nil && p.set.own == nil && fact.Fault == nil {
		// A catalog that no query used was not kept fresh. It would roll back, or withdraw, what runs.
		if branch := repo.Branch(cmp.Or(k.Branch, repo.DefaultBranch)); branch != nil && branch.SHA != fact.Catalog.Head {
			p.res.Pending = true
		}
	}
	p.catalog = fact.Catalog
	for _, folder := range p.catalog.Folders {
		p.byName[folder.Name] = p.readAddon(folder)
	}
	p.checkDependencies()
	return true
}

// findCatalog returns the ID of the repository that the query names or, when none has that path now, named before.
func (p *addonPlan) findCatalog(traces []addonTrace) string {
	name := p.keys.Repository
	var repo *facts.Repo
	for _, other := range p.source.Repos {
		if strings.EqualFold(other.Path, name) && (repo == nil || other.Missing == nil && (repo.Missing != nil || other.Path == name)) {
			repo = other
		}
	}
	former := ""
	if repo == nil || repo.Unscanned {
		former = p.formerCatalog(traces)
	}
	if repo == nil && former != "" {
		if repo = p.source.Repo(former); repo == nil {
			p.warn("source %s no longer shows the catalog's repository %s, and its rows stay as they are", p.source.Name, name)
			return former
		}
		p.warn("the catalog's repository %s is now %s: change the query", name, repo.Path)
	}
	switch {
	case repo == nil:
		p.unknown("source %s shows no repository %s: check its path below the owner, and that the token can read it", p.source.Name, name)
		return ""
	case repo.Unscanned && former != repo.ID:
		p.unknown("the include or exclude of source %s leaves out the catalog's repository %s", p.source.Name, repo.Path)
		return ""
	case repo.Unscanned:
		p.warn("the include or exclude of source %s leaves out the catalog's repository %s, and its rows stay as they are", p.source.Name, repo.Path)
	case repo.Missing != nil:
		p.warn("the catalog's repository %s has vanished from source %s, and its rows stay as they are", repo.Path, p.source.Name)
	case repo.Archived || repo.Deleting:
		p.warn("the catalog's repository %s is archived or marked for deletion, and its rows stay", repo.Path)
	}
	return repo.ID
}

// formerCatalog returns the repository from which the set was given rows under the query's name for it or, when the
// state is lost, the one that its Applications tell. It is empty unless there is exactly one.
func (p *addonPlan) formerCatalog(traces []addonTrace) string {
	former := ""
	for _, t := range traces {
		id := t.subject.Repo
		switch {
		case t.claim != nil && t.claim.Path == p.keys.Repository:
			id = t.claim.Addon.Repo
		case t.claim != nil || !p.set.fresh || t.subject.Forge != p.source.Forge:
			continue
		}
		if former != "" && id != former {
			return ""
		}
		former = id
	}
	return former
}

func (p *addonPlan) readAddon(folder facts.CatalogFolder) *addon {
	a := &addon{name: folder.Name, commit: folder.Revision}
	if folder.Revision == "" {
		a.fault = p.neverRead("add-on "+a.name, &facts.Fault{Text: cmp.Or(folder.Fault, "no commit is known to have changed it")})
		return a
	}
	if folder.Fault != "" {
		p.warn("add-on %s keeps its last good data: %s", a.name, folder.Fault)
	}
	target := p.revision(addonRevisionKey{p.catalog.Repository.ID, p.folderOf(a), folder.Revision})
	if a.fault = target.fault; a.fault == nil {
		a.target = target
	}
	return a
}

func (p *addonPlan) folderOf(a *addon) string { return path.Join(string(p.keys.Path), a.name) }

// revision reads a folder at a commit, once in a run. Asking for it also keeps it in the stored state.
func (p *addonPlan) revision(key addonRevisionKey) *addonRevision {
	if v := p.revisions[key]; v != nil {
		return v
	}
	v := &addonRevision{addonRevisionKey: key}
	p.revisions[key] = v
	name := path.Base(key.folder)
	repo := p.repository(key.repo)
	if repo == nil {
		repo = p.formerRepository(key)
	}
	if repo == nil || key.sha == "" {
		v.fault = refuse(codeUnreadable, "it does not run a commit of the catalog's repository")
		return v
	}
	what := fmt.Sprintf("add-on %s at %s", name, v)
	need := p.need(facts.Need{Kind: facts.NeedFolder, Repo: key.repo, Ref: key.sha, Path: key.folder})
	fact, why := p.lookup(need, what)
	if fact == nil {
		tried := p.snap.Facts.Get(need)
		v.fault, v.pending = why, tried == nil || tried.Fault == nil
		v.passing = v.pending || tried.Fault.Passing
		return v
	}
	spec, err := parseAddonSpec(name, fact.Folder.Spec)
	if err != nil {
		v.fault = p.invalid(what, "%v", err)
		return v
	}
	v.spec = spec
	v.addonLayout = newAddonLayout(v, p.keys.CloneProtocol.url(repo), fact.Folder.Files)
	return v
}

// repository returns the catalog's repository, or one in which the catalog was before. It may be nil.
func (p *addonPlan) repository(id string) *scm.Repository {
	if repo := p.source.Repo(id); repo != nil {
		return &repo.Repository
	}
	if id == p.catalog.Repository.ID {
		return &p.catalog.Repository
	}
	return nil
}

func (p *addonPlan) invalid(what, format string, args ...any) *refusal {
	why := refuse(codeInvalidAddon, "%s is not rolled out: %s: %s", what, addonFile, fmt.Sprintf(format, args...))
	p.warn("%s", why)
	return why
}

// checkDependencies gives a fault to each add-on whose target names an unknown dependency, or lies on a cycle.
func (p *addonPlan) checkDependencies() {
	names := slices.Sorted(maps.Keys(p.byName))
	dependencies := func(name string) []string {
		if a := p.byName[name]; a != nil && a.target != nil {
			return a.target.spec.DependsOn
		}
		return nil
	}
	for _, name := range names {
		a, needed := p.byName[name], dependencies(name)
		if i := slices.IndexFunc(needed, func(name string) bool { return p.byName[name] == nil }); i >= 0 {
			a.fault = p.invalid(fmt.Sprintf("add-on %s at %s", name, a.target),
				"dependsOn: the catalog has no %q; the nearest is %q", needed[i], document.Nearest(needed[i], names))
		} else if cycle := dependencyPath(name, name, dependencies, map[string]bool{}); cycle != nil {
			a.fault = p.invalid(fmt.Sprintf("add-on %s at %s", name, a.target), "dependsOn: %s is a cycle", strings.Join(cycle, " -> "))
		}
	}
	for _, a := range p.byName {
		if a.fault != nil {
			a.target = nil
		}
	}
}

// dependencyPath returns a chain of at least one step by which from depends on to, or nil.
func dependencyPath(from, to string, dependencies func(string) []string, seen map[string]bool) []string {
	seen[from] = true
	for _, next := range dependencies(from) {
		if next == to {
			return []string{from, to}
		}
		if seen[next] {
			continue
		}
		if rest := dependencyPath(next, to, dependencies, seen); rest != nil {
			return append([]string{from}, rest...)
		}
	}
	return nil
}
