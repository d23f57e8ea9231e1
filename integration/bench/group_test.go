//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v2/applicationset/generators"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
)

const (
	repositories = 1000
	latency      = 20 * time.Millisecond
	// featureQuery matches featureBranches of each repository's branches.
	featureQuery    = `{"generator": "branches", "branchMatch": "^feature/"}`
	featureBranches = 3
	defaultInterval = "1m"
)

var (
	branches = []string{
		"main", "develop", "release/1.0", "release/1.1", "fix/timeout", "fix/typo", "renovate/all",
		"feature/login", "feature/search", "feature/checkout",
	}
	forges     = []forgetest.Kind{forgetest.GitHub, forgetest.GitLab}
	forgeNames = map[forgetest.Kind]string{forgetest.GitHub: "GitHub", forgetest.GitLab: "GitLab"}
)

// startGroup serves a group that has just been pushed to. Groups of one size have the same commits.
func startGroup(t *testing.T, kind forgetest.Kind, repositories int) *rig.StandIn {
	forge := rig.StartStandIn(t, kind, "acme")
	for i := range repositories {
		repo := forge.Create(fmt.Sprintf("service-%05d", i))
		for _, branch := range branches {
			repo.Push(branch, nil)
		}
	}
	forge.SetLatency(latency)
	return forge
}

func watchGroup(t *testing.T, forge *rig.StandIn, interval string) subject {
	return newSubject(t, "features", featureQuery, forge.Config(interval))
}

func eachForge(t *testing.T, run func(t *testing.T, kind forgetest.Kind)) {
	for _, kind := range forges {
		t.Run(forgeNames[kind], func(t *testing.T) { run(t, kind) })
	}
}

// generate runs one of Argo CD's generators, given as YAML, as its controller does. The Secret access has the token.
func generate(t *testing.T, generator, token, pluginURL string) (rows []map[string]any, took time.Duration) {
	t.Helper()
	var spec v1alpha1.ApplicationSetGenerator
	rig.Must(t, yaml.UnmarshalStrict([]byte(generator), &spec))
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: rig.Namespace, Name: name} }
	kube := fake.NewFakeClient(
		&corev1.Secret{ObjectMeta: named("access"), Data: map[string][]byte{"token": []byte(token)}},
		&corev1.ConfigMap{ObjectMeta: named("offshoot"), Data: map[string]string{"baseUrl": pluginURL, "token": "$access:token"}},
	)
	g := generators.NewSCMProviderGenerator(kube, generators.NewSCMConfig("", nil, true, nil, false))
	if spec.Plugin != nil {
		g = generators.NewPluginGenerator(kube, t.Context(), nil, rig.Namespace)
	}
	set := &v1alpha1.ApplicationSet{ObjectMeta: named("features"), Spec: v1alpha1.ApplicationSetSpec{GoTemplate: true}}
	start := time.Now()
	rows, err := g.GenerateParams(&spec, set, kube)
	rig.Must(t, err)
	return rows, time.Since(start)
}

// scan is one run of Argo CD's scmProvider generator.
type scan struct {
	heads []string
	calls int
	took  time.Duration
}

// scans keeps each forge's, as one takes over 20 seconds.
var scans = map[forgetest.Kind]scan{}

// builtIn returns the built-in generator's scan of a group of the usual size, before any further push.
func builtIn(t *testing.T, forge *rig.StandIn) scan {
	t.Helper()
	kind := forge.Kind()
	if s, ok := scans[kind]; ok {
		return s
	}
	owner := map[forgetest.Kind]string{forgetest.GitHub: "organization", forgetest.GitLab: "group"}[kind]
	rows, took := generate(t, fmt.Sprintf(`scmProvider: {filters: [{branchMatch: ^feature/}],
  %s: {%s: acme, api: %q, allBranches: true, tokenRef: {secretName: access, key: token}}}`, kind, owner, forge.URL), forge.Token, "")
	if len(rows) != repositories*featureBranches {
		t.Fatalf("the built-in generator gives %d rows", len(rows))
	}
	scans[kind] = scan{heads(rows), forge.CallCount(), took}
	forge.ResetCalls()
	note("Built-in generator, "+forgeNames[kind], "%d calls and %s for %d rows, on every reconcile", scans[kind].calls, brief(took), len(rows))
	return scans[kind]
}

func heads(rows []map[string]any) []string {
	list := make([]string, len(rows))
	for i, row := range rows {
		list[i] = fmt.Sprintf("%s/%s@%s %s", row["organization"], row["repository"], row["branch"], row["sha"])
	}
	slices.Sort(list)
	return list
}

// mustMatch ends the test unless an answer has the scan's branches, at the same commits.
func (s scan) mustMatch(t *testing.T, answer []byte) {
	t.Helper()
	if got := heads(rowsOf[map[string]any](t, answer)); !slices.Equal(got, s.heads) {
		t.Fatalf("Offshoot's %d rows are not the built-in generator's %d", len(got), len(s.heads))
	}
}
