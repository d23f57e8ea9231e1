package generators

import (
	"testing"
	"time"
)

func TestAddons_dependencyFailsOnOneCluster_onlyThatOneWaits(t *testing.T) {
	w := newAddonWorld(t, "", "dev", "prod")
	w.commit("istio-base", "istiod: dependsOn: [istio-base]")
	w.want("istio-base-dev@1 istio-base-prod@1")

	w.heal("istio-base-dev", "istio-base-prod")
	w.sicken("istio-base-prod")
	w.want("istio-base-dev@1 istio-base-prod@1 istiod-dev@1")
	w.wantReason("istiod@prod", "waiting-for-dependency: 00000001 waits for istio-base to be Synced and Healthy at 00000001: it is Synced and Degraded")

	w.heal("istio-base-prod")
	w.sicken("istio-base-dev")
	w.want("istio-base-dev@1 istio-base-prod@1 istiod-dev@1 istiod-prod@1")
}

func TestAddons_bothChangeInOneCommit_oldHealthOfTheDependencyDoesNotCount(t *testing.T) {
	w := newAddonWorld(t, "", "dev")
	w.commit("base", "app: dependsOn: base", "other")
	w.settle()
	w.commit("base", "app: dependsOn: base")
	w.want("app-dev@1 base-dev@2 other-dev@1")
	w.heal("base-dev")
	w.want("app-dev@2 base-dev@2 other-dev@1")
}

func TestAddons_bothChangeInOneCommit_dependantNeverOvertakes(t *testing.T) {
	w := newAddonWorld(t, "rollout: [env=canary]", "canary env=canary", "prod")
	w.commit("base", "app: dependsOn: base")
	w.settle()
	w.commit("base", "app: dependsOn: base")
	w.faults["addons/base@2"] = nil
	w.want("app-canary@1 app-prod@1 base-canary@1 base-prod@1")

	clear(w.faults)
	w.settle()
	w.want("app-canary@2 app-prod@2 base-canary@2 base-prod@2")
}

func TestAddons_dependencyNotSelectedOnACluster_isIgnoredThere(t *testing.T) {
	w := newAddonWorld(t, "", "edge tier=edge", "main")
	w.commit("certs: clusters: tier!=edge", "app: dependsOn: certs")
	w.want("app-edge@1 certs-main@1")
	w.wantReason("certs@edge", `filtered: clusters "tier!=edge"`)

	w.settle()
	w.commit("certs: clusters: tier=none")
	w.want("app-edge@1 app-main@1")
}

func TestAddons_removedInOneCommit_leaveInReverseOrder(t *testing.T) {
	w := newAddonWorld(t, "", "a", "b")
	w.commit("operator", "config: dependsOn: operator")
	w.settle()
	w.commit("-operator", "-config")
	w.want("operator-a@1 operator-b@1")
	w.wantReason("operator@a", "leaves once config has gone")

	w.heal("config-a")
	w.want("operator-b@1")
	w.heal("config-b")
	w.want("")
}

func TestAddons_dependencyDroppedAndRemoved_staysUntilTheDependantHasSynced(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("old", "app: dependsOn: old")
	w.settle()
	w.commit("-old", "app")
	w.want("app-a@2 old-a@1")
	w.heal("app-a")
	w.want("app-a@2")
}

func TestAddons_dependencyRemovedWhileStillNamed_stays(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("base", "app: dependsOn: base")
	w.settle()
	w.commit("-base")
	w.want("app-a@1 base-a@1")
	w.wantWarning(`the catalog has no "base"`)

	w.setCluster("new")
	w.want("app-a@1 base-a@1")
	w.wantReason("app@new", "waiting-for-dependency")
}

func TestAddons_revisionsThatDependOnEachOther_stillLeave(t *testing.T) {
	w := newAddonWorld(t, "", "c")
	w.commit("a: dependsOn: b", "b")
	w.settle()
	w.commit("a: kubernetes: '>=9'")
	w.commit("b: dependsOn: a")
	w.setCluster("c version=1.30")
	w.settle()
	w.want("a-c@1 b-c@3")
	w.commit("-a", "-b")
	w.want("")
}

func TestAddons_kubernetesRange_gatesAndNeverRemoves(t *testing.T) {
	w := newAddonWorld(t, "", "eks version=v1.34.2-eks-1", "old version=1.29+", "unknown")
	w.commit("a: kubernetes: '>=1.29'")
	w.want("a-eks@1 a-old@1 a-unknown@1")
	w.wantWarning("cluster unknown passes every kubernetes range")

	w.commit("a: kubernetes: '>=1.34.2'", "b: kubernetes: '>=1.30'")
	w.want("a-eks@2 a-old@1 a-unknown@2 b-eks@2 b-unknown@2")
	w.wantReason("b@old", "waiting-for-kubernetes: b at 00000002 needs Kubernetes >=1.30, and the cluster has 1.29")

	w.setCluster("eks version=1.20")
	w.setCluster("old version=1.35")
	w.want("a-eks@2 a-old@2 a-unknown@2 b-eks@2 b-old@2 b-unknown@2")
}

func TestAddons_clusterStopsMatching_isHeldUnchangedAndThenEmptiedInOrder(t *testing.T) {
	for name, tc := range map[string]struct{ query, spec string }{
		"by the query":  {"clusters: env=prod", ""},
		"by addon.yaml": {"", "clusters: env=prod"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newAddonWorld(t, tc.query, "a env=prod")
			w.commit("base: "+tc.spec, "app: {dependsOn: base, "+tc.spec+"}")
			w.folder("app").Files = []string{"Chart.yaml", "values/env=prod.yaml"}
			w.settle()

			w.setCluster("a")
			w.commit("base: "+tc.spec, "new: "+tc.spec)
			w.want("app-a@1 base-a@1")
			addonWantText(t, addonJSON(t, w.row("app-a").Source), "values/env=prod.yaml")
			if want := w.now.Add(10 * time.Minute); !w.last.Next.Equal(want) || len(w.last.Holds) != 1 {
				t.Fatalf("next = %v with holds %v, want %v with one", w.last.Next, w.last.Holds, want)
			}

			w.now = w.last.Next
			w.want("base-a@1")
			w.heal("app-a")
			w.want("")
		})
	}
}

func TestAddons_clusterVanishes_leavesWholeAfterTheGrace(t *testing.T) {
	w := newAddonWorld(t, "", "a", "b")
	w.commit("base", "app: dependsOn: base")
	w.settle()
	w.setCluster("b").Gone = true
	w.want("app-a@1 app-b@1 base-a@1 base-b@1")
	w.now = w.last.Next
	w.want("app-a@1 base-a@1")
}

func TestAddons_withoutArgoCD_givesAllRows(t *testing.T) {
	w := newAddonWorld(t, "rollout: [env=dev], soak: 1h", "dev env=dev", "prod")
	w.snap.Argo = nil
	w.commit("base", "app: dependsOn: base")
	w.want("app-dev@1 app-prod@1 base-dev@1 base-prod@1")
	w.wantWarning("no argocd section")

	w.commit("base: nonsense: 1", "app")
	w.want("app-dev@2 app-prod@2 base-dev@1 base-prod@1")
	w.commit("-base")
	w.want("app-dev@2 app-prod@2")
}

func TestAddons_withoutASet_nothingRuns(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("base", "app: dependsOn: base")
	w.settle()
	w.last = w.generate(Input{})
	if got := w.summary(); got != "base-a@1" {
		t.Errorf("rows = %s", got)
	}
	w.wantWarning("no ApplicationSet has asked")
}

func TestAddons_dependencyThatIsBeingDeleted_isNotHealthy(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("base")
	w.settle()
	w.apps["base-a"].Deleting = true
	w.commit("app: dependsOn: base")
	w.want("base-a@1")
	w.wantReason("app@a", "it is being deleted")
}

func TestAddons_revisionThatADependantHasYetToLeaveUnreadable_keepsTheDependency(t *testing.T) {
	w := newAddonWorld(t, "", "a")
	w.commit("old", "app: dependsOn: old")
	w.settle()
	w.commit("-old", "app")
	w.reconcile()
	w.loseState()
	w.faults["addons/app@1"] = outage
	w.want("app-a@2 old-a@1")
	w.heal("app-a")
	w.want("app-a@2")
}
