package generators

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

// deployment is one possible row of the environments generator: a rule, applied to a repository, on a cluster.
type deployment struct {
	candidate
	rule *rule
	repo *facts.Repo
	// branch is what is deployed, and motion the history of its head. motion is nil when the branch is gone.
	branch string
	motion *facts.Motion
	pull   *facts.Pull
	// stack is the name of the branch that a stack is for.
	stack   string
	cluster *facts.Cluster
	// why is set once it is known to get no row.
	why *refusal

	// What the row is given.
	sha           string
	image         facts.Image
	clock, held   facts.Instant
	expires       time.Time
	waiting       string
	slug, space   string
	matchedAsPath string
}

// environment is what is admitted, counted and placed as a whole: a fixed environment, a preview or a stack.
type environment struct {
	rule *rule
	// key seeds its place among clusters and in the queue.
	key     string
	members []*deployment
	// born is when its branch or pull request appeared.
	born facts.Instant
}

func (e *environment) running() bool {
	return slices.ContainsFunc(e.members, func(d *deployment) bool { return d.why == nil && d.running() })
}

func (e *environment) alive() bool {
	return slices.ContainsFunc(e.members, func(d *deployment) bool { return d.why == nil })
}

func (e *environment) refuse(why *refusal) {
	for _, d := range e.members {
		d.why = cmp.Or(d.why, why)
	}
}

// generate takes every possible row through the steps that may refuse it, and makes rows of the rest.
func (k *environmentsKeys) generate(r *run) {
	r.noteBadSecrets()
	c := newCollector(r, k)
	environments := c.collect()
	var all []*deployment
	for _, e := range environments {
		all = append(all, e.members...)
	}
	r.identify(candidatesOf(all))
	r.resume(all)
	for _, d := range all {
		if d.stack != "" {
			r.takeBackSlug(&d.candidate, "")
		} else {
			r.takeBackSlug(&d.candidate, d.repo.ID)
		}
	}

	for _, e := range environments {
		// This comes first, so that abandoned branches cost no look-ups.
		r.expire(e)
		for _, d := range e.members {
			k.judgeFiles(r, d)
		}
		r.place(e, c.matching[e.rule])
		for _, d := range e.members {
			if !e.rule.preview() {
				k.holdFixed(r, d)
			}
			r.gate(d, &k.repoFilter)
		}
		e.admitWhole()
	}
	r.limit(environments)

	var absent []*deployment
	all = slices.DeleteFunc(all, func(d *deployment) bool {
		if d.why != nil && !d.rule.preview() {
			absent = append(absent, d)
		}
		if d.why != nil && d.why != unmentioned {
			r.exclude(d.repo.Path, d.part(), d.why.within(d.rule.Name))
		}
		return d.why != nil
	})
	r.christen(candidatesOf(all))
	r.assignNamespaces(all, absent)
	k.giveRows(r, all)
	r.explainAbsence()
}

func candidatesOf(deployments []*deployment) []*candidate {
	candidates := make([]*candidate, len(deployments))
	for i, d := range deployments {
		candidates[i] = &d.candidate
	}
	return candidates
}

// unmentioned refuses a row that nobody would miss, or whose repository has already been explained.
var unmentioned = refuse(codeFiltered, "")

// part is the branch under which the row is explained.
func (d *deployment) part() string { return cmp.Or(d.stack, d.branch) }

func (d *deployment) fork() bool { return d.pull != nil && d.pull.Fork }

func (d *deployment) hasStackBranch() bool { return d.repo.Branch(d.stack) != nil }

// judgeFiles applies the path keys. A row that stays on its last good commit passes no further gate.
func (k *environmentsKeys) judgeFiles(r *run, d *deployment) {
	if d.why != nil || d.motion == nil {
		return
	}
	why := r.refuseFiles(&k.repoFilter, d.repo, d.head)
	if d.sha, d.why = d.lastGood(d.head, why); d.why == nil && why != nil {
		d.waiting = why.String()
	}
}

// admitWhole keeps a new stack back until every service in it can start.
func (e *environment) admitWhole() {
	if !e.rule.Stack || !e.alive() {
		return
	}
	if !slices.ContainsFunc(e.members, func(d *deployment) bool { return d.hasStackBranch() && (d.why == nil || d.why.code != codeFiltered) }) {
		// The default branches alone make no stack.
		d := e.members[slices.IndexFunc(e.members, (*deployment).hasStackBranch)]
		e.refuse(refuse(d.why.code, "%s: %s", d.repo.Path, d.why))
	}
	if e.running() {
		return
	}
	for _, d := range e.members {
		if d.why != nil && d.why.code != codeFiltered {
			e.refuse(refuse(d.why.code, "the stack waits for %s: %s", d.repo.Path, d.why))
			return
		}
	}
}

// slugOf returns the value of {branch}.
func (r *run) slugOf(d *deployment) string {
	switch {
	case d.slug != "":
	case d.stack != "":
		d.slug = r.slug(r.slugOwner("", d.stack), d.stack, nil)
	case d.fork():
		// A stranger chooses a fork's branch name, and must not get the host or namespace of one of ours by it.
		owner := facts.Subject{Kind: facts.OfPull, Forge: r.source.Forge, Repo: d.repo.ID, Name: d.subject.Name}
		d.slug = r.slug(owner, "pr-"+owner.Name, d.repo)
	default:
		d.slug = r.branchSlug(d.repo, d.branch)
	}
	return d.slug
}

// expand fills in a pattern for a row.
func (r *run) expand(p pattern, d *deployment) string {
	return p.Expand(func(name string) string { return r.variable(name, d) })
}

func (r *run) variable(name string, d *deployment) string {
	switch name {
	case varRepository:
		return naming.Label(d.repo.Path)
	case varRepositoryPath:
		return d.repo.Path
	case varBranch:
		return r.slugOf(d)
	case varEnvironment:
		return d.rule.Name
	case varCluster:
		if d.cluster != nil {
			return naming.Label(d.cluster.Name)
		}
	case varNumber:
		if d.pull != nil {
			return strconv.Itoa(d.pull.Number)
		}
	}
	return ""
}
