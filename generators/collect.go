package generators

import (
	"cmp"
	"maps"
	"slices"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/naming"
)

// collector pairs the rules of a query with repositories, branches, pull requests and clusters.
type collector struct {
	r    *run
	keys *environmentsKeys
	// matching holds the clusters that each rule selects now, and possible those that it may still run on.
	matching, possible map[*rule][]*facts.Cluster
	// fixedIn holds the IDs of the repositories in which the set may have a fixed environment.
	fixedIn map[string]bool

	environments []*environment
	// stacks are by branch name.
	stacks  map[string]*stack
	matched []*facts.Repo
}

// stack is a branch name that a stack rule takes, and the pull requests by which it does.
type stack struct {
	// rule is the rule's place in the query.
	rule  int
	pulls map[*facts.Repo]*facts.Pull
}

func newCollector(r *run, keys *environmentsKeys) *collector {
	c := &collector{
		r: r, keys: keys, fixedIn: map[string]bool{}, stacks: map[string]*stack{},
		matching: map[*rule][]*facts.Cluster{}, possible: map[*rule][]*facts.Cluster{},
	}
	for i := range keys.Environments {
		u := &keys.Environments[i]
		r.pullStacks = r.pullStacks || u.Stack && u.PullRequests != nil
		for _, cluster := range r.snap.Clusters {
			matches := r.selects(u.Clusters, cluster, false)
			if matches {
				c.matching[u] = append(c.matching[u], cluster)
			}
			if matches || len(cluster.Past) > 0 {
				c.possible[u] = append(c.possible[u], cluster)
			}
		}
	}
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(r.set.claims)), maps.Keys(r.set.byID)) {
		if facts.KindOf(id) == facts.OfFixed {
			subject, _ := facts.ParseSubject(id)
			c.fixedIn[subject.Repo] = true
		}
	}
	return c
}

func (c *collector) collect() []*environment {
	r := c.r
	for _, repo := range r.source.Repos {
		why := c.keys.refuseRepo(repo)
		if why != nil {
			r.excludeRepo(repo, why)
			if c.fixedIn[repo.ID] || r.set.fresh && len(r.set.byName) > 0 && (repo.Archived || repo.Deleting) {
				c.collectFixed(repo, false)
			}
			continue
		}
		if !r.readable(repo) {
			continue
		}
		c.matched = append(c.matched, repo)
		c.collectFixed(repo, true)
		c.collectPulls(repo)
	}
	// A pull request in any repository may have made a stack of a branch name, so branches come after all of those.
	for _, repo := range c.matched {
		c.collectBranches(repo)
	}
	for _, branch := range slices.SortedFunc(maps.Keys(c.stacks), func(a, b string) int {
		return cmp.Or(cmp.Compare(branchRank(a), branchRank(b)), cmp.Compare(a, b))
	}) {
		c.collectStack(branch)
	}
	return c.environments
}

// collectFixed also takes environments whose branch is gone or whose repository is refused, as they may be held.
func (c *collector) collectFixed(repo *facts.Repo, matched bool) {
	for i := range c.keys.Environments {
		u := &c.keys.Environments[i]
		if u.preview() {
			continue
		}
		d := deployment{rule: u, repo: repo, branch: cmp.Or(u.Branch, repo.DefaultBranch)}
		d.subject = facts.Subject{Kind: facts.OfFixed, Forge: c.r.source.Forge, Repo: repo.ID, Name: u.Name}
		d.rank, d.ref = rankFixed, d.branch
		d.base = func() (string, string) { return naming.Label(repo.Path) + "-" + u.Name, "" }
		if branch := repo.Branch(d.branch); branch != nil && matched {
			d.head, d.motion = branch.SHA, &branch.Motion
		}
		c.add(d)
	}
}

func (c *collector) collectBranches(repo *facts.Repo) {
	for i := range repo.Branches {
		branch := &repo.Branches[i]
		at := slices.IndexFunc(c.keys.Environments, func(u rule) bool {
			return u.BranchMatch.Regexp != nil && u.BranchMatch.MatchString(branch.Name)
		})
		if s := c.stacks[branch.Name]; s != nil && (at < 0 || s.rule <= at) {
			continue
		}
		if at < 0 {
			c.explainUnmatched(repo, branch.Name)
			continue
		}
		u := &c.keys.Environments[at]
		if u.Stack {
			c.joinStack(at, branch.Name)
			continue
		}
		// A stack's rows and this preview are the same subjects, and the earlier rule has them.
		delete(c.stacks, branch.Name)
		d := deployment{candidate: c.r.branchCandidate(repo, branch.Key(), branch.Name), rule: u, repo: repo}
		d.branch, d.head, d.motion = branch.Name, branch.SHA, &branch.Motion
		c.add(d)
	}
}

func (c *collector) collectPulls(repo *facts.Repo) {
	if !slices.ContainsFunc(c.keys.Environments, func(u rule) bool { return u.PullRequests != nil }) {
		return
	}
	pulls := c.r.openPulls(repo)
	for i := range pulls {
		pull := &pulls[i]
		at, why := c.ruleFor(pull)
		switch {
		case why != nil:
			c.r.exclude(repo.Path, pull.Branch, why)
		case !c.keys.Environments[at].Stack:
			d := deployment{candidate: c.r.pullCandidate(repo, pull), rule: &c.keys.Environments[at], repo: repo}
			d.branch, d.motion, d.pull = pull.Branch, &pull.Motion, pull
			c.add(d)
		case repo.Branch(pull.Branch) != nil:
			s := c.joinStack(at, pull.Branch)
			s.pulls[repo] = cmp.Or(s.pulls[repo], pull)
		}
	}
}

// ruleFor returns the place of the first rule that takes a pull request, or why none does.
func (c *collector) ruleFor(pull *facts.Pull) (at int, why *refusal) {
	for i := range c.keys.Environments {
		if u := &c.keys.Environments[i]; u.PullRequests != nil {
			refused := u.PullRequests.refuse(pull)
			if refused == nil {
				return i, nil
			}
			why = either(why, refused.within(u.Name))
		}
	}
	return 0, why
}

// explainUnmatched says why no rule takes a branch, unless it has a fixed environment or a pull request to speak for it.
func (c *collector) explainUnmatched(repo *facts.Repo, branch string) {
	if !c.r.Explain || !c.r.about(repo.Path, branch) {
		return
	}
	var why *refusal
	for i := range c.keys.Environments {
		var refused *refusal
		switch u := &c.keys.Environments[i]; {
		case u.PullRequests != nil:
			if repo.Pulls != nil && slices.ContainsFunc(repo.Pulls.Open, func(p facts.Pull) bool { return p.Branch == branch && !p.Fork }) {
				return
			}
			refused = refuse(codeNoPullRequest, "the branch has no open pull request")
		case u.preview():
			refused = mismatch("branchMatch", u.BranchMatch, branch)
		case cmp.Or(u.Branch, repo.DefaultBranch) == branch:
			return
		default:
			continue
		}
		why = either(why, refused.within(c.keys.Environments[i].Name))
	}
	c.r.exclude(repo.Path, branch, cmp.Or(why, refuse(codeFiltered, "no rule names this branch, and none makes previews")))
}

// add makes an environment of one deployment: with placement all, of a copy on each cluster.
func (c *collector) add(d deployment) {
	e := &environment{rule: d.rule, key: d.subject.ID()}
	if d.motion != nil {
		e.born = d.motion.Born
	}
	if d.rule.Placement == placeOne || len(c.possible[d.rule]) == 0 {
		c.join(e, d)
	} else {
		for _, cluster := range c.possible[d.rule] {
			d.cluster, d.subject.Cluster = cluster, cluster.Key
			c.join(e, d)
		}
	}
	c.environments = append(c.environments, e)
}

// join gives a deployment its ID, and the name that the rule asks for.
func (c *collector) join(e *environment, d deployment) {
	u, plain := d.rule, d.base
	if u.AppName.set() {
		d.subject.Variant = u.variant(u.AppName)
	}
	if d.cluster == nil && u.AppName.Uses(varCluster) {
		d.cluster = spread(e.key, c.matching[u])
	}
	d.id = d.subject.ID()
	d.base = func() (base, suffix string) {
		if base, _ = plain(); u.AppName.set() {
			base = naming.Label(c.r.expand(u.AppName, &d))
		}
		if d.subject.Cluster != "" && !u.AppName.Uses(varCluster) {
			suffix = naming.Label(d.cluster.Name)
		}
		return base, suffix
	}
	e.members = append(e.members, &d)
}

// variant stands for a pattern in an ID, so that another pattern gives another name and not the claimed one.
func (u *rule) variant(p pattern) string {
	if p.Uses(varEnvironment) {
		return naming.Hash(p.String(), u.Name)
	}
	return naming.Hash(p.String())
}

// joinStack notes that a rule takes a branch name. Several may, through different pull requests: the first has it.
func (c *collector) joinStack(rule int, branch string) *stack {
	s := c.stacks[branch]
	if s == nil {
		s = &stack{rule, map[*facts.Repo]*facts.Pull{}}
		c.stacks[branch] = s
	}
	s.rule = min(s.rule, rule)
	return s
}

// collectStack gives every matching repository a row, at its default branch where it lacks the stack's.
func (c *collector) collectStack(name string) {
	s := c.stacks[name]
	e := &environment{rule: &c.keys.Environments[s.rule], key: "stack/" + name}
	for _, repo := range c.matched {
		branch := repo.Branch(name)
		if branch != nil && (e.born == 0 || branch.Born < e.born) {
			e.born = branch.Born
		}
		if branch = cmp.Or(branch, repo.Branch(repo.DefaultBranch)); branch == nil {
			continue
		}
		d := deployment{candidate: c.r.branchCandidate(repo, name, name), rule: e.rule, repo: repo}
		d.stack, d.pull = name, s.pulls[repo]
		d.branch, d.head, d.motion = branch.Name, branch.SHA, &branch.Motion
		c.join(e, d)
	}
	c.environments = append(c.environments, e)
}
