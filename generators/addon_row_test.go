package generators

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
)

func TestAddonRow_holdsEveryKey(t *testing.T) {
	w := newAddonWorld(t, "", "dev")
	w.commit("Cert_Manager")
	w.want("cert-manager-dev@1")
	want := `{"id":"addon/forge/7/Cert_Manager/dev","appName":"cert-manager-dev","addon":"Cert_Manager","namespace":"cert-manager",` +
		`"cluster":{"name":"dev","nameNormalized":"dev","server":"https://dev","project":"","metadata":{"labels":{},"annotations":{}}},` +
		`"revision":"SHA","source":{"repoURL":"git@git.example.com:acme/fleet.git","path":"addons/Cert_Manager","targetRevision":"SHA",` +
		`"helm":{"releaseName":"cert-manager","valueFiles":[]}},"params":{},"syncOptions":["CreateNamespace=true","ServerSideApply=true"],` +
		`"ignoreDifferences":[],"namespaceMetadata":{"labels":{},"annotations":{}}}`
	if got := strings.ReplaceAll(addonJSON(t, w.rows()[0]), addonSHA(1), "SHA"); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	if len(w.snap.Names.Uses(facts.ScopeNamespace, "cert-manager")) == 0 {
		t.Error("a preview could take its namespace")
	}
}

func TestAddonRow_valueFiles(t *testing.T) {
	for name, tc := range map[string]struct {
		files []string
		want  [3]string
	}{
		"three clusters, one override": {
			[]string{"clusters/b.yaml", "values.yaml"},
			[3]string{"values.yaml", "values.yaml clusters/b.yaml", "values.yaml"},
		},
		"labels in key order, then the cluster": {
			[]string{"clusters/a.yaml", "values/env-tier=1.yaml", "values/env=prod.yaml", "values/example.com/zone=eu.yaml", "values/env=prod.txt"},
			[3]string{"values/env=prod.yaml values/env-tier=1.yaml clusters/a.yaml", "values/example.com/zone=eu.yaml", ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newAddonWorld(t, "", "a env=prod env-tier=1", "b env=dev example.com/zone=eu", "c")
			w.commit("x")
			w.folder("x").Files = append(tc.files, "Chart.yaml")
			w.want("x-a@1 x-b@1 x-c@1")
			for i, row := range w.rows() {
				if got := strings.Join(row.Source.Helm.ValueFiles, " "); got != tc.want[i] {
					t.Errorf("%s has %q, want %q", row.AppName, got, tc.want[i])
				}
			}
		})
	}
}

func TestAddonRow_sourceNamesOneTool(t *testing.T) {
	for _, tc := range []struct{ spec, files, want string }{
		{"releaseName: vm", "Chart.yaml addon.yaml", `,"helm":{"releaseName":"vm","valueFiles":[]}}`},
		{"plugin: istioctl-1.31.4", "Chart.yaml addon.yaml values.yaml", `,"plugin":{"name":"istioctl-1.31.4"}}`},
		{"", "addon.yaml kustomization.yaml values.yaml", `}`},
		{"", "addon.yaml crd.yaml", `,"directory":{"exclude":"addon.yaml"}}`},
		{"", "crd.yaml", `}`},
	} {
		w := newAddonWorld(t, "", "a")
		w.commit("x: " + tc.spec)
		w.folder("x").Files = strings.Fields(tc.files)
		w.reconcile()
		if _, got, _ := strings.Cut(addonJSON(t, w.row("x-a").Source), addonSHA(1)+`"`); got != tc.want {
			t.Errorf("%s: the source ends in %s, want %s", tc.files, got, tc.want)
		}
	}
}

func TestAddonRow_sharedNamespaceAndSyncOptions(t *testing.T) {
	w := newAddonWorld(t, "", "a", "b env=dev")
	w.commit("x: {namespace: mesh, namespaceLabels: {one: '1'}, serverSideApply: false, ignoreDifferences: {kind: Secret, jsonPointers: /data}}",
		"y: {namespace: mesh, namespaceLabels: {two: '2'}, clusters: env=dev}")
	w.reconcile()
	for name, want := range map[string]string{"x-a": `{"one":"1"}`, "x-b": `{"one":"1","two":"2"}`, "y-b": `{"one":"1","two":"2"}`} {
		addonWantText(t, addonJSON(t, w.row(name).NamespaceMetadata), `{"labels":`+want+`,"annotations":{}}`)
	}
	addonWantText(t, addonJSON(t, w.row("x-a")),
		`"syncOptions":["CreateNamespace=true","RespectIgnoreDifferences=true"],"ignoreDifferences":[{"kind":"Secret","jsonPointers":["/data"]}]`)
}

func TestAddonRow_lookAlikes_getTwoNames(t *testing.T) {
	w := newAddonWorld(t, "", "b-c", "c")
	w.commit("a")
	w.reconcile()
	w.commit("a-b")
	w.reconcile()
	names := slices.CompactFunc(w.rows(), func(a, b *addonRow) bool { return a.AppName == b.AppName })
	if len(names) != 4 || w.row("a-b-c").Addon != "a" {
		t.Errorf("rows = %s", w.summary())
	}
}

func TestAddons_explainOneSubject(t *testing.T) {
	w := newAddonWorld(t, "clusters: env", "a env=dev", "b env=dev", "other")
	w.commit("base", "app: dependsOn: base")
	for about, want := range map[string]string{
		"base":       "base-a@1 base-b@1 base@other:filtered",
		"base@a":     "base-a@1",
		"app@b":      " app@b:waiting-for-dependency",
		"app@other":  " app@other:filtered",
		"app@nobody": " app@nobody:no-cluster",
		"nothing":    " nothing:unknown-addon",
	} {
		w.last = w.generate(Input{Set: addonSet, Explain: true, About: about})
		got := w.summary()
		for _, e := range w.last.Excluded {
			got += " " + e.Subject + ":" + e.Code
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", about, got, want)
		}
	}
}

func TestAddons_badQuery_namesTheKey(t *testing.T) {
	for keys, want := range map[string]string{
		"path: addons":                       "repository: give",
		"repository: a, maxUnhealthy: -1":    "maxUnhealthy",
		"repository: a, path: ../b":          "path",
		"repository: a, soak: soon":          "soak",
		"repository: a, rollout: [a, 'b=(']": "rollout[1]",
	} {
		_, err := addonQuery(keys)
		addonWantText(t, fmt.Sprint(err), want)
	}
}

// BenchmarkAddons generates 10,000 rows, for 500 clusters with 20 add-ons, in the middle of a rollout.
func BenchmarkAddons(b *testing.B) {
	w := newAddonWorld(b, "rollout: [wave=0, wave=1]")
	for i := range 500 {
		w.setCluster(fmt.Sprintf("cluster-%d wave=%d env=prod version=1.34", i, i%10))
	}
	change := func(i int) {
		name := fmt.Sprint("addon-", i)
		spec := "kubernetes: '>=1.30'\nnamespaceLabels: {team: platform}\n"
		if i >= 5 {
			spec += fmt.Sprintf("dependsOn: [addon-%d]\n", i-5)
		}
		w.commit(name + ": " + spec)
		w.folder(name).Files = []string{"Chart.yaml", "values.yaml", "values/env=prod.yaml"}
	}
	for i := range 20 {
		change(i)
	}
	w.settle()
	change(0)
	change(5)
	w.reconcile()
	b.ReportAllocs()
	for b.Loop() {
		if res, err := Generate(w.query, Input{Snapshot: &w.snap, Set: addonSet, Now: w.now}); err != nil || len(res.Rows) != 10000 {
			b.Fatal(err, res.Unknown)
		}
	}
}
