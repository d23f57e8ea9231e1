package generators

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/offshoot/offshoot/internal/document"
	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

type pullFilter struct {
	BranchMatch       document.Regexp `key:"branchMatch"`
	TargetBranchMatch document.Regexp `key:"targetBranchMatch"`
	TitleMatch        document.Regexp `key:"titleMatch"`
	Labels            []string        `key:"labels"`
	Drafts            *bool           `key:"drafts"`
	Forks             bool            `key:"forks"`
}

func (f *pullFilter) refuse(pull *facts.Pull) *refusal {
	var why *refusal
	switch missing := slices.IndexFunc(f.Labels, func(label string) bool { return !slices.Contains(pull.Labels, label) }); {
	case pull.Fork && !f.Forks:
		why = refuse(codeFiltered, "it comes from a fork, and forks is not set")
	case pull.Draft && f.Drafts != nil && !*f.Drafts:
		why = refuse(codeFiltered, "it is a draft, and drafts is false")
	case missing >= 0:
		why = refuse(codeFiltered, "labels: it lacks the label %q", f.Labels[missing])
	default:
		why = firstRefusal(
			mismatch("branchMatch", f.BranchMatch, pull.Branch),
			mismatch("targetBranchMatch", f.TargetBranchMatch, pull.TargetBranch),
			mismatch("titleMatch", f.TitleMatch, pull.Title))
	}
	if why == nil {
		return nil
	}
	return refuse(why.code, "pull request %d: %s", pull.Number, why)
}

func firstRefusal(refusals ...*refusal) *refusal {
	if i := slices.IndexFunc(refusals, func(why *refusal) bool { return why != nil }); i >= 0 {
		return refusals[i]
	}
	return nil
}

type pullsKeys struct {
	commonKeys
	repoFilter
	pullFilter
	CloneProtocol cloneProtocol `key:"cloneProtocol"`
}

type pullRow struct {
	ID               string   `json:"id"`
	AppName          string   `json:"appName"`
	Organization     string   `json:"organization"`
	Repository       string   `json:"repository"`
	RepositoryPath   string   `json:"repositoryPath"`
	URL              string   `json:"url"`
	WebURL           string   `json:"webUrl"`
	Number           string   `json:"number"`
	Title            string   `json:"title"`
	Author           string   `json:"author"`
	Labels           []string `json:"labels"`
	Branch           string   `json:"branch"`
	BranchSlug       string   `json:"branch_slug"`
	TargetBranch     string   `json:"target_branch"`
	TargetBranchSlug string   `json:"target_branch_slug"`
	HeadSHA          string   `json:"head_sha"`
	HeadShortSHA     string   `json:"head_short_sha"`
	HeadShortSHA7    string   `json:"head_short_sha_7"`
}

func (row *pullRow) order() string { return row.AppName }

func (*pullsKeys) validate() error { return nil }

func (*pullsKeys) bind(_ *facts.Snapshot, source *facts.Source) error {
	return needPullRequests(source)
}

func needPullRequests(source *facts.Source) error {
	if !source.HasPullRequests {
		return fmt.Errorf("pullRequests: source %s is plain Git, and has none", source.Name)
	}
	return nil
}

// openPulls returns the open pull requests of a repository that the query matches.
func (r *run) openPulls(repo *facts.Repo) []facts.Pull {
	r.pulls = true
	r.need(facts.Need{Kind: facts.NeedPulls, Repo: repo.ID})
	what := "the list of pull requests of " + repo.Path
	switch {
	case repo.Pulls == nil:
		r.skippedPulls[repo.ID] = r.skip(repo, what, nil, r.set.own == nil)
	case !repo.Pulls.Read:
		r.skippedPulls[repo.ID] = r.skip(repo, what, repo.Pulls.Fault, r.set.own == nil)
	default:
		r.warnStale(repo, what, repo.Pulls.Fault)
		return repo.Pulls.Open
	}
	return nil
}

// pullCandidate is named REPO-pr-NUMBER.
func (r *run) pullCandidate(repo *facts.Repo, pull *facts.Pull) candidate {
	subject := facts.Subject{Kind: facts.OfPull, Forge: r.source.Forge, Repo: repo.ID, Name: strconv.Itoa(pull.Number)}
	return candidate{
		subject: subject, id: subject.ID(), rank: rankVerbatim, ref: pull.Branch, head: pull.SHA,
		base: func() (string, string) { return naming.Label(repo.Path) + "-pr-" + subject.Name, "" },
	}
}

func (k *pullsKeys) generate(r *run) {
	type match struct {
		candidate
		repo *facts.Repo
		pull *facts.Pull
		sha  string
	}
	var found []*match
	var candidates []*candidate
	for _, repo := range r.source.Repos {
		if why := k.refuseRepo(repo); why != nil {
			r.excludeRepo(repo, why)
			continue
		}
		pulls := r.openPulls(repo)
		for i := range pulls {
			if why := k.refuse(&pulls[i]); why != nil {
				r.exclude(repo.Path, pulls[i].Branch, why)
				continue
			}
			m := &match{candidate: r.pullCandidate(repo, &pulls[i]), repo: repo, pull: &pulls[i]}
			found, candidates = append(found, m), append(candidates, &m.candidate)
		}
	}
	r.identify(candidates)

	candidates = candidates[:0]
	found = slices.DeleteFunc(found, func(m *match) bool {
		var why *refusal
		if m.sha, why = m.lastGood(m.head, r.refuseFiles(&k.repoFilter, m.repo, m.head)); why != nil {
			r.exclude(m.repo.Path, m.ref, why)
			return true
		}
		candidates = append(candidates, &m.candidate)
		return false
	})
	r.christen(candidates)
	for _, m := range found {
		repo, pull := m.repo, m.pull
		row := &pullRow{
			ID: m.id, AppName: m.name,
			Organization: repo.Organization, Repository: path.Base(repo.Path), RepositoryPath: repo.Path,
			URL: k.CloneProtocol.url(&repo.Repository), WebURL: pull.WebURL,
			Number: m.subject.Name, Title: pull.Title, Author: pull.Author, Labels: orEmpty(pull.Labels),
			Branch: pull.Branch, BranchSlug: naming.PullSlug(pull.Branch),
			TargetBranch: pull.TargetBranch, TargetBranchSlug: naming.PullSlug(pull.TargetBranch),
			HeadSHA: m.sha, HeadShortSHA: short(m.sha, 8), HeadShortSHA7: short(m.sha, 7),
		}
		r.give(m.id, repo.Path, pull.Branch, row, facts.Claim{SHA: m.sha}, func() Entry {
			return Entry{
				ID: m.id, AppName: m.name, Repository: repo.Path, Branch: pull.Branch, Number: row.Number, Title: pull.Title,
				WebURL: pull.WebURL, Revision: m.sha, App: m.app,
			}
		})
	}
	r.explainAbsence()
}
