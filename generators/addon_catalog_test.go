package generators

import (
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
)

func TestAddonCatalog_badFolder_keepsItsRowsWhileTheRestMovesOn(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, warning string
		fault         *facts.Fault
	}{
		"unknown key":        {spec: "namespce: x", warning: `line 1: unknown key "namespce"; the nearest valid key is "namespace"`},
		"no YAML":            {spec: "a: [", warning: "add-on bad at 00000002 is not rolled out: addon.yaml"},
		"unknown dependency": {spec: "dependsOn: god", warning: `the catalog has no "god"; the nearest is "good"`},
		"needs itself":       {spec: "dependsOn: bad", warning: "bad -> bad is a cycle"},
		"cycle":              {spec: "dependsOn: user", warning: "bad -> user -> bad is a cycle"},
		"unreadable":         {fault: &facts.Fault{Text: "503", Passing: true}, warning: "add-on bad at 00000002 cannot be read: 503"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newAddonWorld(t, "", "a")
			w.commit("bad", "good", "user: dependsOn: bad")
			w.settle()
			w.commit("bad: "+tc.spec, "good")
			if tc.fault != nil {
				w.faults["addons/bad@2"] = tc.fault
			}
			w.want("bad-a@1 good-a@2 user-a@1")
			w.wantWarning(tc.warning)

			w.setCluster("new")
			w.settle()
			w.want("bad-a@1 bad-new@1 good-a@2 good-new@2 user-a@1 user-new@1")

			w.commit("bad")
			w.want("bad-a@3 bad-new@3 good-a@2 good-new@2 user-a@1 user-new@1")
		})
	}
}

func TestAddonCatalog_folderThatWasNeverGood_isSkippedWithItsDependants(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("bad: namespace: No_Label", "good", "user: dependsOn: bad")
	w.want("good-a@1")
	w.wantReason("bad@a", "invalid-addon")
	w.wantReason("user@a", "waits for bad, which is not installed yet")
}

func TestAddonCatalog_neverRead_givesNoAnswer(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("x")
	w.faults["addons"] = nil
	if w.wantNoAnswer("catalog fleet/addons has not been read yet"); !w.last.Pending {
		t.Error("not pending")
	}
	w.faults["addons"] = &facts.Fault{Text: "does not exist"}
	w.wantNoAnswer("catalog fleet/addons cannot be read: does not exist")
	w.repo.Unscanned = true
	w.wantNoAnswer("leaves out the catalog's repository fleet")
	w.setQuery("repository: flet")
	w.wantNoAnswer("shows no repository flet")
}

func TestAddonCatalog_accident_keepsEveryRow(t *testing.T) {
	for warning, befall := range map[string]func(w *addonWorld){
		"keeps its last good data": func(w *addonWorld) { w.faults["addons"] = &facts.Fault{Text: "does not exist"} },
		"is now platform":          func(w *addonWorld) { w.source().Repos[0] = addonRepo("7", "platform") },
		"archived":                 func(w *addonWorld) { w.repo.Archived = true },
		"marked for deletion":      func(w *addonWorld) { w.repo.Deleting, w.repo.Path = true, "fleet-deletion_scheduled-7" },
		"leaves out":               func(w *addonWorld) { w.repo.Unscanned = true },
		"has vanished":             func(w *addonWorld) { w.repo.Missing = &facts.Missing{} },
		"no longer shows":          func(w *addonWorld) { w.source().Repos = nil },
	} {
		t.Run(warning, func(t *testing.T) {
			w := newAddonWorld(t, "", "a")
			w.commit("base", "app: dependsOn: base")
			w.settle()
			befall(w)
			w.want("app-a@1 base-a@1")
			w.wantWarning(warning)
		})
	}
}

func TestAddonCatalog_mistypedEditOfTheQuery_givesNoAnswer(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("x")
	w.settle()
	w.setQuery("repository: flet, path: addons")
	w.wantNoAnswer("shows no repository flet")
}

func TestAddonCatalog_movesToAnotherRepositoryAndPath_byWavesAndUnderTheSameNames(t *testing.T) {
	w := newAddonFleet(t, "")
	id := w.row("x-prod").ID
	w.repo = addonRepo("8", "platform")
	w.source().Repos = append(w.source().Repos, w.repo)
	w.commit("x")
	w.setQuery("repository: platform, path: catalog, rollout: [env=canary], cloneProtocol: https")
	w.want("x-canary@2 x-prod@1")
	addonWantText(t, addonJSON(t, w.row("x-canary").Source), `acme/platform.git","path":"catalog/x"`)
	addonWantText(t, addonJSON(t, w.row("x-prod").Source), `acme/fleet.git","path":"addons/x"`)

	w.settle()
	w.loseState()
	if w.want("x-canary@2 x-prod@2"); w.row("x-prod").ID != id {
		t.Errorf("id = %s, was %s", w.row("x-prod").ID, id)
	}
}

func TestAddonCatalog_secondQueryOfASet_doesNotTakeOverTheRowsOfTheFirst(t *testing.T) {
	for name, tc := range map[string]struct{ keys, want string }{
		"other clusters": {"path: addons, clusters: env=prod", "base-b@1"},
		"other catalog":  {"path: extras, clusters: env=dev", "extra-a@2"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newAddonWorld(t, "clusters: env=dev", "a env=dev", "b env=prod")
			w.commit("base", "app: dependsOn: base")
			w.settle()
			if name == "other catalog" {
				w.commit("-base", "-app", "extra")
			}
			w.setQuery("repository: fleet, " + tc.keys)
			for range 2 {
				if res := w.answer(); res.Unknown != "" || w.summary() != tc.want {
					t.Fatalf("rows = %s %s, want %s", w.summary(), res.Unknown, tc.want)
				}
			}
		})
	}
}

func TestAddonCatalog_stateLost_carriesOnFromTheApplications(t *testing.T) {
	w := newAddonFleet(t, "")
	w.commit("operator", "config: dependsOn: operator")
	w.settle()
	w.commit("x", "-operator", "-config")
	const midway = "config-prod@2 operator-canary@2 operator-prod@2 x-canary@3 x-prod@1"
	w.want(midway)

	w.loseState()
	w.source().Repos[0] = addonRepo("7", "renamed")
	w.snap.Clusters[1].Key = "prod-renamed"
	w.want(midway)
	w.settle()
	w.want("x-canary@3 x-prod@3")
}

func TestAddonCatalog_stateLostAndRunningRevisionUnreadable_givesNoAnswer(t *testing.T) {
	w := newAddonFleet(t, "")
	w.commit("x")
	w.reconcile()
	w.loseState()

	w.faults["addons/x@1"] = nil
	if w.wantNoAnswer("add-on x at 00000001 has not been read yet"); !w.last.Pending {
		t.Error("not pending")
	}
	w.faults["addons/x@1"] = &facts.Fault{Text: "does not exist"}
	w.wantNoAnswer("answering would delete Application x-prod")

	w.heal("x-canary")
	w.want("x-canary@2 x-prod@2")
}
