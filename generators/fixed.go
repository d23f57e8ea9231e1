package generators

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/offshoot/offshoot/internal/facts"
)

// holdFixed keeps a fixed environment that has lost its branch or repository by what may be an accident.
func (k *environmentsKeys) holdFixed(r *run, d *deployment) {
	if d.why != nil || d.motion != nil {
		return
	}
	refused := k.refuseRepo(d.repo)
	if d.why = unmentioned; refused == nil && len(d.repo.Branches) > 0 {
		d.why = refuse(codeUnknownBranch, "the repository has no such branch")
	}
	last := d.lastGiven()
	if last == nil || !d.lost && d.claim == nil {
		return
	}
	if refused != nil && r.matchedElsewhere(d, last) {
		return
	}
	reason := k.accident(d, last, refused)
	if reason == "" {
		return
	}
	if last.SHA == "" {
		r.strand(&d.candidate, reason+", and its Application does not tell which commit it runs")
		return
	}
	held := cmp.Or(last.Held, facts.At(r.Now))
	h := facts.Hold{
		ID:      facts.HoldID("environment", r.Set, d.id, last.SHA, strconv.FormatInt(int64(last.Since), 10)),
		Subject: fmt.Sprintf("environment %s of %s", cmp.Or(d.name, d.rule.Name), d.repo.Path),
		Reason:  reason, Since: held.Time(), Until: r.source.HoldUntil(held.Time()), Source: r.source.Name,
	}
	if !r.hold(h) {
		return
	}
	d.why, d.held, d.waiting = nil, held, "held: "+reason
	d.branch, d.sha, d.image, d.matchedAsPath = cmp.Or(last.Branch, d.branch), last.SHA, last.Image, last.Path
	r.warn("%s is held: %s", h.Subject, reason)
}

// matchedElsewhere reports whether another query of the set gives a fixed environment whose repository this one
// refuses. Holding it too would give the set two rows of one name.
func (r *run) matchedElsewhere(d *deployment, last *facts.Claim) bool {
	if last.Path == "" {
		// After a loss of state each query holds those of the others, until they have asked too.
		return r.givenElsewhere(d.id, func(claim *facts.Claim) bool { return claim.Path != "" })
	}
	return last.Path != d.repo.Path &&
		r.set.givenSince(d.id, func(claim *facts.Claim) bool { return claim.Path == d.repo.Path && claim.Held == 0 }) != nil
}

// accident says what befell a fixed environment, or is empty when it leaves because the query says so.
func (k *environmentsKeys) accident(d *deployment, last *facts.Claim, refused *refusal) string {
	repo := d.repo
	switch {
	case refused == nil && d.rule.Branch != "" && last.Branch != "" && last.Branch != d.rule.Branch:
		// A mistyped branch in the query looks no more intended than a deleted one.
		return fmt.Sprintf("the rule now names the branch %s, which does not exist", d.branch)
	case refused == nil:
		return fmt.Sprintf("its branch %s is gone", cmp.Or(last.Branch, d.branch))
	case last.Path != "" && k.refusePath(last.Path) != nil, !repo.Unscanned && k.refuseLabels(repo) != nil:
		return ""
	case repo.Deleting:
		return "its repository is marked for deletion"
	case refused.code == codeArchived:
		return "its repository is archived"
	case last.Path == "":
		return "the query does not match its repository, which may have been renamed"
	case last.Path != repo.Path:
		return fmt.Sprintf("its repository was renamed from %s, and is no longer matched", last.Path)
	}
	return ""
}
