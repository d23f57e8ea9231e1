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
	// fresh is set when the set has never had an answer from this source, as after a loss of state.
	fresh bool

	// byID holds the Applications that carry offshoot/id, and byName those that do not.
	byID, byName map[string]*facts.Application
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
		}
		if v.own == nil {
			v.claims = inherit(ledgers)
		}
	}
	if apps := snap.Apps[set]; apps != nil {
		v.byID, v.byName = make(map[string]*facts.Application, len(v.claims)), map[string]*facts.Application{}
		for _, app := range apps.ByKey.All() {
			index, key := v.byID, app.ID
			if key == "" {
				index, key = v.byName, app.Name
			}
			if other := index[key]; other == nil || compareApps(app, other) < 0 {
				index[key] = app
			}
		}
	}
	return v
}

// inherit merges a set's ledgers. The claim that was given last wins.
func inherit(ledgers *facts.Ledgers) map[string]*facts.Claim {
	claims := map[string]*facts.Claim{}
	for _, ledger := range slices.SortedFunc(maps.Values(ledgers.ByKey), func(a, b *facts.Ledger) int {
		return cmp.Or(a.Asked.Compare(b.Asked), strings.Compare(a.Key, b.Key))
	}) {
		maps.Copy(claims, ledger.Claims)
	}
	return claims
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
