package server_test

import (
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/internal/forgetest"
)

const spareQuery = `{"generator": "branches", "source": "acme", "repositoryMatch": "spare"}`

func (w *world) wantHolds(token string, subjects ...string) {
	w.t.Helper()
	if got := slices.Sorted(maps.Keys(w.holds(token))); !slices.Equal(got, subjects) {
		w.t.Errorf("the holds are %q, want %q", got, subjects)
	}
}

func TestRelease_takesAnAdminAndEndsAllOrNone(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		ofAcme, ofZenith, ofCluster := w.hold()
		w.release(reader, ofAcme).is(http.StatusForbidden, "admin: true")
		w.release(team, ofAcme).is(http.StatusForbidden, "admin: true")
		w.release(admin, ofAcme, "none").is(http.StatusNotFound, `"none"`)
		for body, cause := range map[string]string{
			"": "ids", `{"ids": []}`: "ids", `{"id": ["` + ofAcme + `"]}`: `nearest valid key is "ids"`, `["` + ofAcme + `"]`: "map", `{"ids": [{}]}`: "ids[0]",
		} {
			w.post(admin, "/holds/release", body).is(http.StatusBadRequest, cause)
		}
		w.wantHolds(admin, "cluster lima", "repository spare", "repository zenith-spare")
		w.ask(reader, "spare", spareQuery).gives("spare-main")
		w.ask(reader, "sites", clustersQuery).gives("lima", "oslo")

		w.release(admin, ofAcme, ofCluster).is(http.StatusOK).shows(ofAcme, ofCluster).hides(ofZenith)
		w.wantHolds(admin, "repository zenith-spare")
		w.ask(reader, "spare", spareQuery).gives()
		w.ask(reader, "sites", clustersQuery).gives("oslo")
		w.release(admin, ofAcme).is(http.StatusNotFound)
	})
}

func TestRelease_scopedAdminEndsOnlyItsOwn(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		ofAcme, ofZenith, ofCluster := w.hold()
		w.wantHolds(teamAdmin, "cluster lima", "repository spare")
		w.release(teamAdmin, ofAcme, ofZenith).is(http.StatusNotFound, "no hold")
		w.release(teamAdmin, ofAcme, ofCluster).is(http.StatusForbidden, "every source")
		w.wantHolds(admin, "cluster lima", "repository spare", "repository zenith-spare")
		w.release(teamAdmin, ofAcme).is(http.StatusOK)
		w.wantHolds(admin, "cluster lima", "repository zenith-spare")
	})
}

func TestRelease_borrowedSetNameEndsNoHoldOfAnotherSource(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.argo.SetApplication(&facts.Application{Namespace: "argocd", Name: "lost", UID: "1", Set: "theirs", ID: w.lostID()})
		w.ask(reader, "theirs", zenithBranches).is(http.StatusServiceUnavailable, "would delete Application lost")
		// Several queries, several times, so that the order in which they report their holds cannot hide one.
		for _, query := range []string{branchesQuery, pullsQuery, spareQuery, clustersQuery} {
			w.ask(teamAdmin, "theirs", query)
			for range 5 {
				for _, id := range w.holds(teamAdmin) {
					w.release(teamAdmin, id)
				}
			}
		}
		w.ask(reader, "theirs", zenithBranches).is(http.StatusServiceUnavailable, "would delete Application lost")
	})
}

// lostID is the ID of a row whose repository the source zenith does not show.
func (w *world) lostID() string {
	subject, _ := facts.ParseSubject(w.post(reader, "/params", zenithBranches).Parameters[0].ID)
	subject.Repo = "999"
	return subject.ID()
}

func TestRelease_thatCannotBeStoredIsNoSuccess(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		ofAcme, _, _ := w.hold()
		w.ask(reader, "spare", spareQuery).gives("spare-main")
		w.store.broken.Store(true)
		w.release(admin, ofAcme).is(http.StatusServiceUnavailable, "takes effect once it is stored")
		w.ask(reader, "spare", spareQuery).gives("spare-main")
		w.get(reader, "/status").shows("no space left")
		w.store.broken.Store(false)
		wait(time.Minute)
		w.ask(reader, "spare", spareQuery).gives()
	})
}

func TestStatus_followsAFaultAndItsRepair(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		healthy := func() {
			w.get(team, "/status").shows(`"version": "1.2.3"`, `"swept": true`, `"ageSeconds"`, `"intervalSeconds": 3600`, `"limit": 100000`,
				`"repositories": 3`, `"branches": 5`, `"error": ""`, `"stale": []`, `"holds": []`, `"synced": true`)
		}
		healthy()
		w.shop.Push("main", nil)
		w.acme.Break(forgetest.Fault{Repository: "shop", Status: http.StatusInternalServerError})
		w.sweep()
		w.get(team, "/status").shows(`"repository": "shop"`, "500")
		w.acme.Break(forgetest.Fault{Status: http.StatusBadGateway})
		w.sweep()
		w.get(team, "/status").shows("502")
		w.get("", "/readyz").is(http.StatusOK)
		w.post(team, "/params", branchesQuery).gives("shop-feature-login", "shop-hotfix", "shop-main").shows("keeps its last good data")
		w.acme.Repair()
		w.sweep()
		healthy()
	})
}
