package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"github.com/argoproj/argo-cd/v2/applicationset/generators"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/google/go-cmp/cmp"
	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/offshoot/offshoot/integration/rig"
)

func TestMain(m *testing.M) {
	logrus.SetLevel(logrus.WarnLevel)
	rig.Main(m)
}

type row = map[string]any

// oracle runs Argo CD's generators, the plugin generator among them, as its controller does.
type oracle struct {
	client     client.Client
	generators map[string]generators.Generator
}

// newOracle gives the plugin generator this Offshoot, and the built-in ones the forge's token as the Secret forge.
func newOracle(t *testing.T, offshoot *rig.Offshoot, forgeToken string) *oracle {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: rig.Namespace, Name: name} }
	c := fake.NewFakeClient(
		&corev1.ConfigMap{ObjectMeta: named("offshoot"), Data: map[string]string{"baseUrl": offshoot.URL, "token": "$offshoot:token"}},
		&corev1.Secret{ObjectMeta: named("offshoot"), Data: map[string][]byte{"token": []byte(rig.Token)}},
		&corev1.Secret{ObjectMeta: named("forge"), Data: map[string][]byte{"token": []byte(forgeToken)}},
	)
	config := generators.NewSCMConfig("", nil, true, nil, false)
	return &oracle{client: c, generators: map[string]generators.Generator{
		"plugin":      generators.NewPluginGenerator(c, t.Context(), nil, rig.Namespace),
		"scmProvider": generators.NewSCMProviderGenerator(c, config),
		"pullRequest": generators.NewPullRequestGenerator(c, config),
	}}
}

const tokenRef = "tokenRef: {secretName: forge, key: token}"

// generate runs a generator on the inside of its YAML map, and returns the rows as plain JSON values.
func (o *oracle) generate(t *testing.T, goTemplate bool, generator, keys string) (rows []row, err error) {
	t.Helper()
	var spec v1alpha1.ApplicationSetGenerator
	rig.Must(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "%s: {%s}", generator, keys), &spec))
	set := &v1alpha1.ApplicationSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: rig.Namespace, Name: "oracle"},
		Spec:       v1alpha1.ApplicationSetSpec{GoTemplate: goTemplate},
	}
	generated, err := o.generators[generator].GenerateParams(&spec, set, o.client)
	if err != nil {
		return nil, err
	}
	return rows, json.Unmarshal([]byte(rig.JSON(t, generated)), &rows)
}

// comparison is a built-in generator and the query that stands for it.
type comparison struct {
	name, builtIn, query string
	// rows is how many both must give, so that two empty answers do not agree by accident.
	rows int
}

// compare holds each query's rows to those of the built-in generator, on every key that the latter gives, with and
// without goTemplate. The identity keys pair the rows.
func (o *oracle) compare(t *testing.T, generator string, identity []string, comparisons []comparison) {
	for _, c := range comparisons {
		t.Run(c.name, func(t *testing.T) {
			for _, goTemplate := range []bool{true, false} {
				builtIn, err := o.generate(t, goTemplate, generator, c.builtIn)
				rig.Must(t, err)
				// On a busy machine the first sweep may take longer than a request waits.
				var plugin []row
				rig.Eventually(t, "Offshoot answers", func() (err error) {
					plugin, err = o.generate(t, goTemplate, "plugin", "configMapRef: {name: offshoot}, input: {parameters: {"+c.query+"}}")
					return err
				})
				if len(builtIn) != c.rows || len(plugin) != c.rows {
					t.Errorf("Argo CD gives %d rows and Offshoot %d, want %d", len(builtIn), len(plugin), c.rows)
				}
				want, got := index(builtIn, identity), index(plugin, identity)
				for id, w := range want {
					allowForDocumentedDifferences(w)
					maps.DeleteFunc(got[id], func(key string, _ any) bool { _, given := w[key]; return !given })
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("with goTemplate %t (-Argo CD +Offshoot):\n%s", goTemplate, diff)
				}
			}
		})
	}
}

func index(rows []row, identity []string) map[string]row {
	byID := map[string]row{}
	for _, r := range rows {
		var id []any
		for _, key := range identity {
			id = append(id, r[key])
		}
		byID[fmt.Sprint(id)] = r
	}
	return byID
}

// allowForDocumentedDifferences changes a built-in row where ours differs on purpose: it has no null and no missing
// map, and never the annotation that holds a cluster's credentials.
func allowForDocumentedDifferences(r row) {
	if labels, given := r["labels"]; given && labels == nil {
		r["labels"] = []any{}
	}
	delete(r, "metadata.annotations."+corev1.LastAppliedConfigAnnotation)
	if metadata, given := r["metadata"].(row); given {
		if metadata["annotations"] == nil {
			metadata["annotations"] = row{}
		}
		delete(metadata["annotations"].(row), corev1.LastAppliedConfigAnnotation)
	}
}
