package generators

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
)

// leaver is something that the set runs and the answer lacks. Argo CD would delete it.
type leaver struct {
	// id is empty for an Application that we cannot tie to a subject.
	id    string
	app   *facts.Application
	claim *facts.Claim
}

// account withholds the answer unless we can state why each running row that it lacks is leaving.
func (r *run) account() {
	if r.res.Unknown != "" {
		return
	}
	if r.snap.Argo == nil && r.blind != "" {
		r.unknown("%s, and without a view of Argo CD's Applications leaving it out might delete some", r.blind)
	}
	var unexplained []facts.Hold
	for _, l := range r.leavers() {
		if doubt := r.doubt(l); doubt != "" {
			if h := r.unexplained(l, doubt); r.hold(h) {
				unexplained = append(unexplained, h)
			}
		}
	}
	if len(unexplained) > 0 {
		first := slices.MinFunc(unexplained, func(a, b facts.Hold) int { return strings.Compare(a.Subject, b.Subject) })
		more := ""
		if len(unexplained) > 1 {
			more = fmt.Sprintf(" (and %d more)", len(unexplained)-1)
		}
		r.unknown("answering would delete %s%s: %s. If it is meant to go, release hold %s; /status lists all",
			first.Subject, more, first.Reason, first.ID)
	}
}

func (r *run) leavers() []leaver {
	var leavers []leaver
	matched := false
	for id, app := range r.set.byID {
		if r.res.Claims[id] != nil {
			matched = true
		} else if !app.Deleting {
			leavers = append(leavers, leaver{id: id, app: app})
		}
	}
	for name, app := range r.set.byName {
		id := ""
		for _, holder := range r.names.holdersOf(facts.ScopeApp, name) {
			if r.res.Claims[id] == nil {
				id = holder
			}
		}
		if r.res.Claims[id] != nil {
			matched = true
		} else if !app.Deleting {
			leavers = append(leavers, leaver{id: id, app: app})
		}
	}
	if r.source != nil && !matched && len(r.set.byID) == 0 && len(r.set.byName) > 0 && len(r.res.Claims) > 0 {
		r.warn("no Application of set %s matches a row: give its template the annotation offshoot/id: '{{ .id }}'", r.Set)
	}
	for id, claim := range r.set.claims {
		if r.res.Claims[id] == nil && r.set.byID[id] == nil && r.set.byName[r.names.of(facts.ScopeApp, id)] == nil {
			leavers = append(leavers, leaver{id: id, claim: claim})
		}
	}
	return leavers
}

func (r *run) unexplained(l leaver, doubt string) facts.Hold {
	// A name that another set claims may explain it.
	r.res.basis.everything = true
	h := facts.Hold{Reason: doubt}
	// Any token may ask under any set's name, so an admin of one source must not arrive at the ID of another's hold.
	slot := ""
	if r.source != nil {
		h.Source, slot = r.source.Name, r.source.Slot
	}
	if l.app != nil {
		h.ID, h.Subject = facts.HoldID("unexplained", slot, l.app.Namespace, l.app.Name, l.app.UID), l.app.Name
	} else {
		h.ID = facts.HoldID("unexplained", slot, r.Set, l.id, strconv.FormatInt(int64(l.claim.Since), 10))
		h.Subject = cmp.Or(r.names.of(facts.ScopeApp, l.id), l.id)
	}
	h.Subject = "Application " + h.Subject + " of set " + r.Set
	return h
}

// doubt says why we cannot tell that a leaver is meant to go, or is empty when we can.
func (r *run) doubt(l leaver) string {
	subject, ok := facts.ParseSubject(l.id)
	switch {
	case !ok && l.app != nil:
		return r.doubtAnonymous(l.app)
	case !ok || r.source == nil:
		return ""
	}
	var repo *facts.Repo
	if subject.Forge == r.source.Forge {
		repo = r.source.Repo(subject.Repo)
	}
	if repo == nil {
		return r.doubtElsewhere(subject)
	}
	if why := r.skipped[repo.ID]; why != "" {
		return why
	}
	ofPull := subject.Kind == facts.OfPull || r.pullStacks && subject.Kind == facts.OfBranch && repo.Branch(subject.Name) != nil
	if why := r.skippedPulls[repo.ID]; why != "" && ofPull {
		return why
	}
	if l.app == nil || r.snap.Names.Of(facts.ScopeApp, l.id) != nil {
		// We knew it, so the inventory or the generator has had evidence.
		return ""
	}
	if r.placed && r.destination(l.app) == nil {
		return lostCluster(l.app)
	}
	if subject.Kind != facts.OfBranch && subject.Kind != facts.OfPull || !repo.Read {
		return ""
	}
	return r.confirmGone(subject, repo)
}

// doubtElsewhere judges a leaver whose repository the query's source does not have.
func (r *run) doubtElsewhere(subject facts.Subject) string {
	r.res.basis.everything = true
	repo, swept := r.snap.FindRepo(subject.Forge, subject.Repo)
	if repo != nil || r.snap.Ended.Get(facts.EndedRepo(subject.Forge, subject.Repo)) != nil {
		return ""
	}
	r.res.Pending = r.res.Pending || !swept
	return fmt.Sprintf("no source shows its repository (ID %s), which may only be hidden from the token", subject.Repo)
}

// confirmGone asks for a direct read of a branch or pull request that only a paged list says is gone.
func (r *run) confirmGone(subject facts.Subject, repo *facts.Repo) string {
	need := facts.Need{Kind: facts.NeedBranch, Repo: repo.ID, Ref: subject.Name}
	listed := repo.HasBranchKey(subject.Name)
	if subject.Kind == facts.OfPull {
		number, _ := strconv.Atoi(subject.Name)
		need.Kind, listed = facts.NeedPull, !r.pulls || repo.Pulls == nil || repo.Pulls.Get(number) != nil
	}
	if listed {
		return ""
	}
	_, why := r.lookup(need, fmt.Sprintf("%s %s of %s", need.Kind, subject.Name, repo.Path))
	return why.String()
}

// doubtAnonymous judges an Application with neither our annotation nor a name of ours. Once the set has had an
// answer, such a one comes from a template that names its own, from another generator, or from a query of the set
// that has yet to get its first.
func (r *run) doubtAnonymous(app *facts.Application) string {
	if !r.set.fresh {
		if r.set.own == nil {
			return r.skippedAt(facts.Place(app.RepoURL))
		}
		return ""
	}
	if r.placed && r.destination(app) == nil {
		return cmp.Or(r.gap, lostCluster(app))
	}
	if r.source == nil {
		return ""
	}
	place := facts.Place(app.RepoURL)
	if r.source.Home != "" && strings.HasPrefix(place, r.source.Home+"/") && !r.knowsPlace(place) {
		return fmt.Sprintf("source %s does not show its repository %s, which may only be hidden from the token", r.source.Name, place)
	}
	return r.gap
}

// skippedAt says why the repository at a place gave no rows, if that is because we have never read it.
func (r *run) skippedAt(place string) string {
	for _, skipped := range []map[string]string{r.skipped, r.skippedPulls} {
		for id, why := range skipped {
			if repo := r.source.Repo(id); place != "" && (place == facts.Place(repo.HTTPSURL) || place == facts.Place(repo.SSHURL)) {
				return why
			}
		}
	}
	return ""
}

func (r *run) knowsPlace(place string) bool {
	if r.places == nil {
		r.places = map[string]bool{}
		for _, repo := range r.source.Repos {
			r.places[facts.Place(repo.HTTPSURL)], r.places[facts.Place(repo.SSHURL)] = true, true
		}
	}
	return r.places[place]
}

// strand withholds the answer for a running row that we lack the facts to make, until its hold is released.
func (r *run) strand(c *candidate, doubt string) {
	l := leaver{id: c.id, app: c.app, claim: c.claim}
	if h := r.unexplained(l, doubt); r.hold(h) {
		r.unknown("answering would delete %s: %s. If it is meant to go, release hold %s", h.Subject, doubt, h.ID)
	}
}

func lostCluster(app *facts.Application) string {
	return fmt.Sprintf("its cluster %s is not among those that we see", cmp.Or(app.DestName, app.DestServer))
}
