package generators

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/document"
	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

// repoFilter holds the keys that choose repositories.
type repoFilter struct {
	RepositoryMatch document.Regexp `key:"repositoryMatch"`
	PathMatch       document.Regexp `key:"pathMatch"`
	LabelMatch      document.Regexp `key:"labelMatch"`
	PathsExist      []repoPath      `key:"pathsExist"`
	PathsDoNotExist []repoPath      `key:"pathsDoNotExist"`
	IncludeArchived bool            `key:"includeArchived"`
}

// repoPath is a path inside a repository, with no slash at either end. The root is "".
type repoPath string

// UnmarshalNode implements document.Unmarshaler.
func (p *repoPath) UnmarshalNode(node *document.Node) error {
	var text string
	if err := document.Decode(node, &text); err != nil {
		return err
	}
	if slices.Contains(strings.Split(text, "/"), "..") {
		return fmt.Errorf("%q must stay inside the repository", text)
	}
	*p = repoPath(strings.TrimPrefix(path.Clean("/"+text), "/"))
	return nil
}

// cloneProtocol picks the row key url.
type cloneProtocol string

// UnmarshalNode implements document.Unmarshaler.
func (p *cloneProtocol) UnmarshalNode(node *document.Node) error {
	var text string
	if err := document.Decode(node, &text); err != nil {
		return err
	}
	if !slices.Contains([]string{"", "ssh", "https"}, text) {
		return fmt.Errorf("%q is neither ssh nor https", text)
	}
	*p = cloneProtocol(text)
	return nil
}

func (p cloneProtocol) url(repo *scm.Repository) string {
	if p == "https" && repo.HTTPSURL != "" || repo.SSHURL == "" {
		return repo.HTTPSURL
	}
	return repo.SSHURL
}

// mismatch refuses text that a key's expression does not match.
func mismatch(key string, re document.Regexp, text string) *refusal {
	if re.Regexp == nil || re.MatchString(text) {
		return nil
	}
	return refuse(codeFiltered, "%s %q does not match %q", key, re, text)
}

// refusePath judges a repository's path alone.
func (f *repoFilter) refusePath(repoPath string) *refusal {
	if why := mismatch("repositoryMatch", f.RepositoryMatch, path.Base(repoPath)); why != nil {
		return why
	}
	return mismatch("pathMatch", f.PathMatch, repoPath)
}

func (f *repoFilter) refuseLabels(repo *facts.Repo) *refusal {
	if f.LabelMatch.Regexp == nil || slices.ContainsFunc(repo.Labels, f.LabelMatch.MatchString) {
		return nil
	}
	if repo.Incomplete != "" && len(repo.Labels) == 0 {
		return refuse(codeUnreadable, "its topics are not known")
	}
	return refuse(codeFiltered, "labelMatch %q matches none of its topics %q", f.LabelMatch, repo.Labels)
}

// refuseRepo judges a repository by all that needs no look-up.
func (f *repoFilter) refuseRepo(repo *facts.Repo) *refusal {
	if repo.Unscanned {
		return refuse(codeNotScanned, "the source's include or exclude leaves it out")
	}
	if repo.Deleting {
		return refuse(codeDeleting, "the repository is marked for deletion")
	}
	if why := f.refusePath(repo.Path); why != nil {
		return why
	}
	if why := f.refuseLabels(repo); why != nil {
		return why
	}
	if repo.Archived && !f.IncludeArchived {
		return refuse(codeArchived, "the repository is archived, and includeArchived is not set")
	}
	return nil
}

// excludeRepo leaves out a repository that refuseRepo has refused.
func (r *run) excludeRepo(repo *facts.Repo, why *refusal) {
	if why.code == codeUnreadable {
		r.skipIncomplete(repo, "the topics of ")
	} else {
		r.exclude(repo.Path, "", why)
	}
}

func (r *run) skipIncomplete(repo *facts.Repo, what string) {
	r.skipped[repo.ID] = r.skip(repo, what+repo.Path, cmp.Or(repo.Fault, &facts.Fault{Text: repo.Incomplete}), repo.Founding)
}

// refuseFiles judges a commit by pathsExist and pathsDoNotExist. The code codeUnreadable means that it cannot tell.
func (r *run) refuseFiles(f *repoFilter, repo *facts.Repo, sha string) *refusal {
	var unread *refusal
	for i, p := range slices.Concat(f.PathsExist, f.PathsDoNotExist) {
		fact, why := r.lookup(facts.Need{Kind: facts.NeedPath, Repo: repo.ID, Ref: sha, Path: string(p)}, "path "+string(p)+" of "+repo.Path)
		switch wanted := i < len(f.PathsExist); {
		case fact == nil:
			unread = why
		case wanted && !fact.Exists:
			return refuse(codeFiltered, "pathsExist: commit %s has no %s", short(sha, 8), p)
		case !wanted && fact.Exists:
			return refuse(codeFiltered, "pathsDoNotExist: commit %s has %s", short(sha, 8), p)
		}
	}
	return unread
}

// lastGood settles a refusal for a candidate at a commit. When we cannot tell, a running row stays where it is.
func (c *candidate) lastGood(sha string, why *refusal) (string, *refusal) {
	if why == nil || why.code != codeUnreadable || !c.running() {
		return sha, why
	}
	return cmp.Or(c.lastGiven().SHA, sha), nil
}

// readable reports whether we have ever read the branches of a repository that the query matches.
func (r *run) readable(repo *facts.Repo) bool {
	if !repo.Read {
		r.skipped[repo.ID] = r.skip(repo, "repository "+repo.Path, repo.Fault, repo.Founding)
		return false
	}
	if repo.Incomplete != "" && repo.DefaultBranch == "" && len(repo.Branches) > 0 {
		r.skipIncomplete(repo, "the default branch of ")
		return false
	}
	r.warnStale(repo, "repository "+repo.Path, repo.Fault)
	if len(repo.Branches) == 0 {
		r.exclude(repo.Path, "", refuse(codeNoCode, "the repository is empty, or has its code switched off"))
	}
	return true
}

func (r *run) warnStale(repo *facts.Repo, what string, fault *facts.Fault) {
	switch {
	case !r.about(repo.Path, ""):
	case repo.Missing != nil:
		r.warn("repository %s has vanished from source %s, and its rows are held", repo.Path, r.source.Name)
	case fault != nil:
		r.warn("%s keeps its last good data: %s", what, fault.Text)
	}
}

// skip leaves out a repository that we have never read, and returns why. first says that it was there when our state
// was empty.
func (r *run) skip(repo *facts.Repo, what string, fault *facts.Fault, first bool) string {
	if fault == nil && repo.Missing != nil {
		fault = &facts.Fault{Text: "it has vanished from its source"}
	}
	why := r.neverRead(what, fault)
	if r.blind == "" && first && (fault == nil || fault.Passing) {
		r.blind = why.String()
	}
	r.exclude(repo.Path, "", why)
	return why.String()
}

// explainAbsence answers an explain about a subject of which the run had nothing to say.
func (r *run) explainAbsence() {
	if r.About == "" || len(r.given) > 0 || len(r.res.Excluded) > 0 {
		return
	}
	why := refuse(codeUnknownRepository, "source %s shows no such repository: check its path below the owner, and that the token can read it", r.source.Name)
	for _, repo := range r.source.Repos {
		switch {
		case !r.about(repo.Path, ""):
		case r.aboutPart != "" && repo.Branch(r.aboutPart) == nil:
			why = refuse(codeUnknownBranch, "%s has no branch of that name: it was deleted, or has not been pushed or read yet", repo.Path)
		default:
			why = refuse(codeNoPullRequest, "there is no open pull request for it")
		}
	}
	r.exclude(r.aboutName, r.aboutPart, why)
}
