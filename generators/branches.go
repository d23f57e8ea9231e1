package generators

import (
	"path"
	"strings"

	"github.com/offshoot/offshoot/internal/document"
	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

type branchFilter struct {
	repoFilter
	BranchMatch document.Regexp `key:"branchMatch"`
	AllBranches bool            `key:"allBranches"`
}

func (f *branchFilter) beyondDefault() bool { return f.AllBranches || f.BranchMatch.Regexp != nil }

type branchesKeys struct {
	commonKeys
	branchFilter
	CloneProtocol cloneProtocol  `key:"cloneProtocol"`
	Filters       []branchFilter `key:"filters"`
}

type branchRow struct {
	ID               string `json:"id"`
	AppName          string `json:"appName"`
	Organization     string `json:"organization"`
	Repository       string `json:"repository"`
	RepositoryID     string `json:"repository_id"`
	RepositoryPath   string `json:"repositoryPath"`
	URL              string `json:"url"`
	WebURL           string `json:"webUrl"`
	Labels           string `json:"labels"`
	Branch           string `json:"branch"`
	BranchNormalized string `json:"branchNormalized"`
	BranchSlug       string `json:"branchSlug"`
	RefSlug          string `json:"refSlug"`
	SHA              string `json:"sha"`
	ShortSHA         string `json:"short_sha"`
	ShortSHA7        string `json:"short_sha_7"`
}

func (row *branchRow) order() string { return row.AppName }

func newBranchRow(c *candidate, repo *facts.Repo, protocol cloneProtocol, branch, slug, sha string) branchRow {
	return branchRow{
		ID: c.id, AppName: c.name,
		Organization: repo.Organization, Repository: path.Base(repo.Path), RepositoryID: repo.ID, RepositoryPath: repo.Path,
		URL: protocol.url(&repo.Repository), WebURL: repo.WebURL, Labels: strings.Join(repo.Labels, ","),
		Branch: branch, BranchNormalized: naming.Normalized(branch), BranchSlug: slug, RefSlug: naming.RefSlug(branch),
		SHA: sha, ShortSHA: short(sha, 8), ShortSHA7: short(sha, 7),
	}
}

// validate folds the keys outside filters into one shape: they must hold, and so must one of at least one filter.
func (k *branchesKeys) validate() error {
	if len(k.Filters) == 0 {
		k.Filters = []branchFilter{{}}
	}
	archived := k.IncludeArchived
	for i := range k.Filters {
		f := &k.Filters[i]
		f.AllBranches = f.beyondDefault() || k.beyondDefault()
		f.IncludeArchived = f.IncludeArchived || archived
		k.IncludeArchived = k.IncludeArchived || f.IncludeArchived
	}
	return nil
}

type branchCandidate struct {
	candidate
	repo *facts.Repo
	// why is what the path keys say of its head.
	why *refusal
	sha string
}

func (k *branchesKeys) generate(r *run) {
	var found []*branchCandidate
	var candidates []*candidate
	for _, repo := range r.source.Repos {
		filters, why := k.filtersFor(repo)
		if len(filters) == 0 || why != nil && why.code == codeUnreadable {
			r.excludeRepo(repo, why)
		}
		if len(filters) == 0 || !r.readable(repo) {
			continue
		}
		for i := range repo.Branches {
			branch := &repo.Branches[i]
			named, why := k.judge(r, filters, repo, branch)
			if !named {
				r.exclude(repo.Path, branch.Name, why)
				continue
			}
			b := &branchCandidate{candidate: r.branchCandidate(repo, branch.Key(), branch.Name), repo: repo, why: why}
			b.head = branch.SHA
			found, candidates = append(found, b), append(candidates, &b.candidate)
		}
	}
	r.identify(candidates)

	candidates = candidates[:0]
	for _, b := range found {
		r.takeBackSlug(&b.candidate, b.repo.ID)
		if b.sha, b.why = b.lastGood(b.head, b.why); b.why == nil {
			candidates = append(candidates, &b.candidate)
		} else {
			r.exclude(b.repo.Path, b.ref, b.why)
		}
	}
	r.christen(candidates)
	for _, b := range found {
		if b.why != nil {
			continue
		}
		row := newBranchRow(&b.candidate, b.repo, k.CloneProtocol, b.ref, r.branchSlug(b.repo, b.ref), b.sha)
		r.give(b.id, b.repo.Path, b.ref, &row, facts.Claim{SHA: b.sha}, func() Entry {
			return Entry{ID: b.id, AppName: b.name, Repository: b.repo.Path, Branch: b.ref, WebURL: b.repo.WebURL, Revision: b.sha, App: b.app}
		})
	}
	r.explainAbsence()
}

// branchCandidate is named REPO-BRANCH.
func (r *run) branchCandidate(repo *facts.Repo, key, branch string) candidate {
	subject := facts.Subject{Kind: facts.OfBranch, Forge: r.source.Forge, Repo: repo.ID, Name: key}
	return candidate{
		subject: subject, id: subject.ID(), rank: branchRank(branch), ref: branch,
		base: func() (string, string) { return naming.Label(repo.Path) + "-" + naming.Label(branch), "" },
	}
}

// filtersFor returns the filters that a repository passes, and why it fails the others.
func (k *branchesKeys) filtersFor(repo *facts.Repo) (passed []*branchFilter, why *refusal) {
	if why = k.refuseRepo(repo); why != nil {
		return nil, why
	}
	for i := range k.Filters {
		if refused := k.Filters[i].refuseRepo(repo); refused == nil {
			passed = append(passed, &k.Filters[i])
		} else {
			why = either(why, refused)
		}
	}
	return passed, why
}

var notDefault = refuse(codeFiltered, "it is not the default branch, and neither branchMatch nor allBranches is set")

// judge reports whether a filter takes a branch by its name, and why the branch is refused or in doubt all the same.
func (k *branchesKeys) judge(r *run, filters []*branchFilter, repo *facts.Repo, branch *facts.Branch) (named bool, why *refusal) {
	if k.BranchMatch.Regexp != nil && !k.BranchMatch.MatchString(branch.Name) {
		if !r.Explain {
			// Most branches end here, and nobody reads why.
			return false, notDefault
		}
		return false, mismatch("branchMatch", k.BranchMatch, branch.Name)
	}
	for _, f := range filters {
		refused := mismatch("branchMatch", f.BranchMatch, branch.Name)
		if !f.AllBranches && branch.Name != repo.DefaultBranch {
			refused = notDefault
		}
		if refused == nil {
			named, refused = true, r.refuseFiles(&f.repoFilter, repo, branch.SHA)
		}
		if why = either(why, refused); why == nil {
			break
		}
	}
	if named && (why == nil || why.code == codeUnreadable) {
		if refused := r.refuseFiles(&k.repoFilter, repo, branch.SHA); refused != nil {
			why = refused
		}
	}
	return named, why
}

// either adds the verdict of one more alternative to the refusals of those before it. One that passes lets the
// subject in, and one in doubt leaves it in doubt.
func either(before, next *refusal) *refusal {
	switch {
	case before == nil || next == nil || next.code == codeUnreadable:
		return next
	case before.code == codeUnreadable:
		return before
	}
	return refuse(before.code, "%s; %s", before, next)
}
