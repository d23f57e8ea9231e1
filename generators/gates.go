package generators

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

// gate moves a row to the newest commit seen whose CI passed and whose image exists. Gates admit and advance, and
// never remove: a running row that finds nothing newer stays as it is.
func (r *run) gate(d *deployment, files *repoFilter) {
	u := d.rule
	if d.why != nil || d.motion == nil || u.Image == nil && !u.RequireChecks {
		return
	}
	last := d.lastGiven()
	if d.sha != d.head && last != nil {
		// The path keys could not be judged at the head.
		d.image = last.Image
		return
	}
	commits := append([]string{d.head}, d.motion.Earlier...)
	if last != nil && last.SHA != "" {
		if i := slices.Index(commits, last.SHA); i >= 0 {
			commits = commits[:i]
		}
		if last.Branch == "" || last.Branch == d.branch || last.SHA == d.head {
			commits = append(commits, last.SHA)
		}
	}

	var blocker *refusal
	for _, sha := range commits {
		image, why := r.pass(d, sha, last)
		if why == nil && sha != d.head && (last == nil || sha != last.SHA) {
			// So far the path keys have judged only the head.
			why = r.refuseFiles(files, d.repo, sha)
		}
		if why == nil {
			d.sha, d.image, d.waiting = sha, image, blocker.String()
			return
		}
		blocker = cmp.Or(blocker, why)
	}
	switch {
	case last == nil:
		d.why = blocker
	case last.SHA == "" || d.claim == nil && u.Image != nil && last.Image.Digest == "":
		d.why = blocker
		r.strand(&d.candidate, blocker.String()+", and the Application does not tell which commit and image it runs")
	default:
		d.branch, d.sha, d.image, d.waiting = cmp.Or(last.Branch, d.branch), last.SHA, last.Image, blocker.String()
	}
}

// pass puts one commit through the gates.
func (r *run) pass(d *deployment, sha string, last *facts.Claim) (facts.Image, *refusal) {
	// What runs has been admitted, whatever a later run of its CI says.
	admitted := last != nil && last.SHA == sha
	if d.rule.RequireChecks && !admitted {
		if why := r.refuseChecks(d.repo, sha); why != nil {
			return facts.Image{}, why
		}
	}
	if d.rule.Image == nil {
		return facts.Image{}, nil
	}
	var running facts.Image
	if last != nil {
		running = last.Image
	}
	return r.findImage(d, sha, running)
}

func (r *run) refuseChecks(repo *facts.Repo, sha string) *refusal {
	fact, why := r.lookup(facts.Need{Kind: facts.NeedChecks, Repo: repo.ID, Ref: sha}, "the CI result of "+repo.Path)
	if fact == nil {
		return refuse(codeWaitingChecks, "%s", why)
	}
	checks := ""
	if len(fact.Checks.Blocking) > 0 {
		checks = ": " + strings.Join(fact.Checks.Blocking, ", ")
	}
	switch fact.Checks.State {
	case scm.ChecksPassed:
		return nil
	case scm.ChecksFailed:
		return refuse(codeWaitingChecks, "CI failed for commit %s%s", short(sha, 8), checks)
	case scm.ChecksPending:
		return refuse(codeWaitingChecks, "CI is still running for commit %s%s", short(sha, 8), checks)
	}
	return refuse(codeWaitingChecks, "no CI has reported on commit %s", short(sha, 8))
}

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// lastGiven returns what a running row was given: its claim, or else as much as its Application tells. It is nil for
// a row that is not running.
func (c *candidate) lastGiven() *facts.Claim {
	if c.claim != nil || !c.running() {
		return c.claim
	}
	last := &facts.Claim{Since: facts.At(c.app.Created), SHA: c.app.SHA, Image: parseImage(c.app.Image)}
	if last.SHA == "" && commitID.MatchString(c.app.TargetRevision) {
		last.SHA = c.app.TargetRevision
	}
	return last
}
