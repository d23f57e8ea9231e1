package generators

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/offshoot/offshoot/internal/facts"
)

// setView is what the asking ApplicationSet has been given, and what it runs.
type setView struct {
	// own is the ledger of this very query, or nil.
	own *facts.Ledger
	// claims are those of own. A new query, as after an edit, takes over those of the set's other queries.
	claims map[string]*facts.Claim
	// later lists the set's ledgers that were written after own. They are of the queries beside it in a matrix or a
	// merge or, when an edit is reverted, of the one that ran in its place.
	later []*facts.Ledger
	// fresh is set when the set has never had an answer from this source, as after a loss of state.
	fresh bool

	// byID holds the Applications that carry offshoot/id, and byName those that do not.
	byID, byName map[string]*facts.Application
	// several holds the IDs that more than one Application carries.
	several map[string]bool
}

func newSetView(snap *facts.Snapshot, set, key string, source *facts.Source) setView {
	v := setView{own: snap.Ledger(set, key), fresh: true}
	if set == "" {
		return v
	}
	if v.own != nil {
		v.claims = v.own.Claims
	}
	if ledgers := snap.Ledgers.Get(set); ledgers != nil {
		slot := ""
		if source != nil {
			slot = source.Slot
		}
		for _, ledger := range ledgers.ByKey {
			v.fresh = v.fresh && ledger.Source != slot
			if v.own != nil && ledger.Asked.After(v.own.Asked) {
				v.later = append(v.later, ledger)
			}
		}
		if v.own == nil {
			v.claims = inherit(ledgers)
		}
	}
	if apps := snap.Apps[set]; apps != nil {
		v.byID, v.byName = make(map[string]*facts.Application, len(v.claims)), map[string]*facts.Application{}
		v.several = map[string]bool{}
		for _, app := range apps.ByKey.All() {
			index, key := v.byID, app.ID
			if key == "" {
				index, key = v.byName, app.Name
			}
			other := index[key]
			if other == nil || compareApps(app, other) < 0 {
				index[key] = app
			}
			if other != nil && app.ID != "" {
				v.several[app.ID] = true
			}
		}
	}
	return v
}

// inherit merges a set's ledgers. The claim that was given last wins.
func inherit(ledgers *facts.Ledgers) map[string]*facts.Claim {
	claims := map[string]*facts.Claim{}
	for _, ledger := range slices.SortedFunc(maps.Values(ledgers.ByKey), compareLedgers) {
		maps.Copy(claims, ledger.Claims)
	}
	return claims
}

// givenSince returns the newest claim on a row that fits, among those of the later ledgers, or nil.
func (v *setView) givenSince(id string, fits func(*facts.Claim) bool) *facts.Claim {
	var newest *facts.Ledger
	for _, ledger := range v.later {
		if claim := ledger.Claims[id]; claim != nil && (newest == nil || compareLedgers(ledger, newest) > 0) && fits(claim) {
			newest = ledger
		}
	}
	if newest == nil {
		return nil
	}
	return newest.Claims[id]
}

// catchUp replaces a row's claim when its Application runs what another query of the set has given it since. Only the
// Application tells a reverted edit, which must roll nothing back, from a query beside this one, which opens no gate.
func (v *setView) catchUp(c *candidate) {
	app := c.app
	if app == nil || app.Deleting || v.several[c.id] {
		return
	}
	runs := func(claim *facts.Claim) bool {
		return claim != nil && claim.SHA == cmp.Or(app.SHA, app.TargetRevision) && (app.Image == "" || claim.Image == parseImage(app.Image))
	}
	if !runs(c.claim) {
		c.claim = cmp.Or(v.givenSince(c.id, runs), c.claim)
	}
}

// givenElsewhere reports whether another query of the set has a claim that fits on a row.
func (r *run) givenElsewhere(id string, fits func(*facts.Claim) bool) bool {
	if ledgers := r.snap.Ledgers.Get(r.Set); ledgers != nil {
		for _, ledger := range ledgers.ByKey {
			if claim := ledger.Claims[id]; claim != nil && ledger != r.set.own && fits(claim) {
				return true
			}
		}
	}
	return false
}

func compareLedgers(a, b *facts.Ledger) int {
	return cmp.Or(a.Asked.Compare(b.Asked), strings.Compare(a.Key, b.Key))
}

// compareApps puts first, among Applications of one row, the one that stays.
func compareApps(a, b *facts.Application) int {
	if a.Deleting != b.Deleting {
		if a.Deleting {
			return 1
		}
		return -1
	}
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace))
}

// fleetView indexes the Applications of all sets, and of none.
type fleetView struct {
	// byID has only those of other sets whose name our state lacks.
	byID, byName, byNamespace map[string][]*facts.Application
}

// fleet builds that index on first use: only a new name needs it.
func (r *run) fleet() *fleetView {
	if r.names.fleet == nil {
		r.res.basis.everything = true
		f := &fleetView{map[string][]*facts.Application{}, map[string][]*facts.Application{}, map[string][]*facts.Application{}}
		for _, apps := range r.snap.Apps {
			for _, app := range apps.ByKey.All() {
				if app.ID != "" && app.Set != r.Set && r.snap.Names.Of(facts.ScopeApp, app.ID) == nil {
					f.byID[app.ID] = append(f.byID[app.ID], app)
				}
				f.byName[app.Name] = append(f.byName[app.Name], app)
				f.byNamespace[app.DestNamespace] = append(f.byNamespace[app.DestNamespace], app)
			}
		}
		r.names.fleet = f
	}
	return r.names.fleet
}
