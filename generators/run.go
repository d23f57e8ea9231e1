package generators

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

const maxWarnings = 100

// run is the working state of one generation.
type run struct {
	Input
	snap *facts.Snapshot
	// source is nil for the clusters generator.
	source *facts.Source
	set    setView
	names  allocator
	res    *Result

	aboutName, aboutPart string
	given                []givenRow
	warnings             map[string]bool
	needs                map[facts.Need]bool
	// skipped holds, by ID, why a repository that the query matches gave no rows: we have never read it.
	// skippedPulls holds the same for its list of pull requests.
	skipped, skippedPulls map[string]string
	// gap is the first thing met that we have never read, and blind the first of those that may be a passing fault.
	gap, blind string
	// pulls is set when the query reads pull requests, and placed when it reads clusters.
	pulls, placed bool
	// pullStacks is set when a pull request can make a stack, whose rows stand for branches.
	pullStacks bool
	// places and clusterRows are caches.
	places      map[string]bool
	clusterRows map[*facts.Cluster]*clusterRow
}

type givenRow struct {
	row   Row
	entry *Entry
}

// Generate answers a query. It changes none of its arguments.
func Generate(q *Query, in Input) (*Result, error) {
	source, err := q.Source(in.Snapshot)
	if err != nil {
		return nil, err
	}
	r := &run{
		Input: in, snap: in.Snapshot, source: source,
		placed:   q.Generator() != "branches" && q.Generator() != "pullRequests",
		warnings: map[string]bool{}, needs: map[facts.Need]bool{}, skipped: map[string]string{}, skippedPulls: map[string]string{},
	}
	r.aboutName, r.aboutPart, _ = strings.Cut(in.About, "@")
	r.set = newSetView(r.snap, in.Set, q.key, source)
	r.names = allocator{claimed: r.snap.Names}
	r.res = &Result{Claims: make(map[string]*facts.Claim, len(r.set.claims)), basis: basis{set: in.Set, status: in.Explain}}
	if source != nil {
		r.res.basis.source = source.Name
	}
	if r.ready() {
		q.keys.generate(r)
		r.account()
	}
	if want := q.keys.common().MinRows; len(r.res.Claims) < want {
		r.unknown("the answer has %d rows, and minRows is %d", len(r.res.Claims), want)
	}
	return r.finish(), nil
}

// ready reports whether the first sweep and the watches that the query depends on have ended.
func (r *run) ready() bool {
	if s := r.source; s != nil {
		switch {
		case !s.Swept && s.Fault != nil:
			r.unknown("source %s has never been read: %s", s.Name, s.Fault.Text)
		case !s.Swept:
			r.await("the first sweep of source %s has not ended", s.Name)
		case s.Fault != nil:
			r.warn("source %s keeps its last good data: %s", s.Name, s.Fault.Text)
		}
	}
	if argo := r.snap.Argo; argo != nil {
		cause := strings.Join(append([]string{""}, argo.Faults...), "; ")
		switch {
		case r.placed && !argo.ClustersSynced:
			r.await("Argo CD's clusters have not been read yet%s", cause)
		case !argo.AppsSynced && (r.placed || r.Set != ""):
			r.await("Argo CD's Applications have not been read yet%s", cause)
		}
		for _, fault := range argo.Faults {
			r.warn("%s", fault)
		}
	}
	return r.res.Unknown == ""
}

func (r *run) finish() *Result {
	res := r.res
	slices.SortFunc(r.given, func(a, b givenRow) int { return strings.Compare(a.row.order(), b.row.order()) })
	res.Rows = make([]Row, len(r.given))
	for i, g := range r.given {
		if res.Rows[i] = g.row; g.entry != nil {
			res.Entries = append(res.Entries, *g.entry)
		}
	}
	res.Warnings = append([]string{}, slices.Sorted(maps.Keys(r.warnings))...)
	if more := len(res.Warnings) - maxWarnings; more > 0 {
		res.Warnings = append(res.Warnings[:maxWarnings], fmt.Sprintf("and %d more warnings", more))
	}
	slices.SortFunc(res.Excluded, func(a, b Exclusion) int {
		return cmp.Or(strings.Compare(a.Subject, b.Subject), strings.Compare(a.Code, b.Code), strings.Compare(a.Reason, b.Reason))
	})
	res.Excluded = slices.Compact(res.Excluded)
	slices.SortFunc(res.Holds, func(a, b facts.Hold) int { return strings.Compare(a.ID, b.ID) })
	res.Holds = slices.CompactFunc(res.Holds, func(a, b facts.Hold) bool { return a.ID == b.ID })
	res.Names = r.names.fresh
	res.basis.everything = res.basis.everything || len(res.Names) > 0
	res.basis.versions = res.basis.in(r.snap)
	return res
}

// unknown withholds the answer. The first reason stands.
func (r *run) unknown(format string, args ...any) {
	if r.res.Unknown == "" {
		r.res.Unknown = fmt.Sprintf(format, args...)
	}
}

// await withholds the answer for something that is on its way.
func (r *run) await(format string, args ...any) {
	r.res.Pending = true
	r.unknown(format, args...)
}

func (r *run) warn(format string, args ...any) { r.warnings[fmt.Sprintf(format, args...)] = true }

// wake notes a moment at which the answer changes by itself.
func (r *run) wake(at time.Time) {
	if at.After(r.Now) && (r.res.Next.IsZero() || at.Before(r.res.Next)) {
		r.res.Next = at
	}
}

// watchStatus notes that the answer depends on the sync and health of the set's Applications.
func (r *run) watchStatus() { r.res.basis.status = true }

// hold reports whether a hold is in force, and lists it if so.
func (r *run) hold(h facts.Hold) bool {
	if r.snap.Ended.Get(h.ID) != nil || !h.Until.IsZero() && !r.Now.Before(h.Until) {
		return false
	}
	r.wake(h.Until)
	r.res.Holds = append(r.res.Holds, h)
	return true
}

// about reports whether a subject is within Input.About. An empty part stands for all of name.
func (r *run) about(name, part string) bool {
	return r.About == "" ||
		(strings.EqualFold(name, r.aboutName) || strings.EqualFold(path.Base(name), r.aboutName)) &&
			(part == "" || r.aboutPart == "" || part == r.aboutPart)
}

// give adds a row about name@part. describe is called only when entries are asked for.
func (r *run) give(id, name, part string, row Row, claim facts.Claim, describe func() Entry) {
	if r.res.Claims[id] != nil {
		r.unknown("two rows have the id %s", id)
	}
	old := r.set.claims[id]
	if old != nil {
		claim.Since = old.Since
	} else if claim.Since == 0 {
		claim.Since = facts.At(r.Now)
	}
	if old == nil || *old != claim {
		old = new(claim)
	}
	r.res.Claims[id] = old
	if !r.about(name, part) {
		return
	}
	g := givenRow{row: row}
	if r.Explain {
		g.entry = new(describe())
	}
	r.given = append(r.given, g)
}

// refusal is the reason for an exclusion. Its text is put together only for those who ask.
type refusal struct {
	code, format string
	args         []any
}

func refuse(code, format string, args ...any) *refusal { return &refusal{code, format, args} }

func (f *refusal) String() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf(f.format, f.args...)
}

// within says which environment the refusal is for.
func (f *refusal) within(environment string) *refusal {
	return refuse(f.code, "%s: %s", environment, f)
}

// exclude records why name@part has no row.
func (r *run) exclude(name, part string, why *refusal) {
	if !r.Explain || !r.about(name, part) {
		return
	}
	if part != "" {
		name += "@" + part
	}
	waiting := strings.HasPrefix(why.code, "waiting-") || why.code == codeQueued
	r.res.Excluded = append(r.res.Excluded, Exclusion{name, why.code, why.String(), waiting})
}

// need asks the inventory for a look-up in the query's source, and to keep it fresh.
func (r *run) need(n facts.Need) facts.Need {
	n.Source = r.source.Slot
	if !r.needs[n] {
		r.needs[n] = true
		r.res.Needs = append(r.res.Needs, n)
	}
	return n
}

// lookup returns the last good value of a look-up, or nil and why there is none. what names it in warnings.
func (r *run) lookup(n facts.Need, what string) (*facts.Fact, *refusal) {
	r.res.basis.facts = true
	fact := r.snap.Facts.Get(r.need(n))
	if fact == nil || !fact.Known {
		var fault *facts.Fault
		if fact != nil {
			fault = fact.Fault
		}
		why := r.neverRead(what, fault)
		if r.set.own == nil && (fault == nil || fault.Passing) {
			r.blind = cmp.Or(r.blind, why.String())
		}
		return nil, why
	}
	if fact.Fault != nil {
		r.warn("%s keeps its last good data: %s", what, fact.Fault.Text)
	}
	return fact, nil
}

// neverRead notes something of which we have no good value. Without a fault, its first read is on its way.
func (r *run) neverRead(what string, fault *facts.Fault) *refusal {
	var why *refusal
	if fault == nil {
		r.res.Pending = true
		why = refuse(codeUnreadable, "%s has not been read yet", what)
	} else {
		why = refuse(codeUnreadable, "%s cannot be read: %s", what, fault.Text)
		r.warn("%s", why)
	}
	if r.gap == "" {
		r.gap = why.String()
	}
	return why
}

// orEmpty keeps a null out of a row.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// noEntries is shared by rows, which nobody changes.
var noEntries = map[string]string{}

func orNoEntries(m map[string]string) map[string]string {
	if m == nil {
		return noEntries
	}
	return m
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func short(sha string, length int) string { return sha[:min(len(sha), length)] }
