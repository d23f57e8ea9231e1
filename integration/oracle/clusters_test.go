package oracle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/applicationset/generators"

	"github.com/offshoot/offshoot/integration/rig"
)

const clusterCredential = "credential-of-a-cluster"

// No controller runs, so nothing calls these servers.
func clusterSecret(secret, name, server, labels, annotations, moreData string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata:
  name: %s
  labels: {argocd.argoproj.io/secret-type: cluster, %s}
  annotations: {%s}
stringData: {name: %q, server: %q, config: '{"bearerToken": %q}', %s}
---`, secret, labels, annotations, name, server, clusterCredential, moreData)
}

func TestClusters(t *testing.T) {
	t.Parallel()
	argo := rig.InstallArgoCD(t, nil)
	argo.Apply(t, clusterSecret("dev", "dev-cluster", "https://dev.example.com", "env: dev", "", "")+
		clusterSecret("edge", "Edge_EU/West 1.", "https://edge.example.com:6443/", "env: prod, tier: edge, example.com/zone: '010'",
			"example.com/owner: team a", "project: edge")+
		clusterSecret("prod", "arn:aws:eks:eu-west-1:123456789012:cluster/prod", "https://prod.example.com", "env: prod",
			"kubectl.kubernetes.io/last-applied-configuration: "+clusterCredential, "")+`
{apiVersion: v1, kind: Secret, metadata: {name: no-cluster, labels: {env: dev}}, stringData: {name: no-cluster}}`)

	compare := func(t *testing.T, comparisons ...comparison) {
		offshoot := rig.StartOffshoot(t, argo.Config())
		o := newOracle(t, offshoot, "")
		o.generators["clusters"] = generators.NewClusterGenerator(argo.Client, t.Context(), argo.Clientset, rig.Namespace)
		o.compare(t, "clusters", []string{"name"}, comparisons)

		answer, err := offshoot.Params("generator=clusters&explain=true")
		rig.Must(t, err)
		if strings.Contains(fmt.Sprint(answer)+offshoot.Log(), clusterCredential) {
			t.Error("a cluster's credential is in the answer or the log")
		}
	}
	both := func(name, selector string, rows int) comparison {
		return comparison{name, "selector: " + selector, "generator: clusters, selector: " + selector, rows}
	}

	t.Run("the local cluster has no Secret", func(t *testing.T) {
		compare(t,
			comparison{"no selector", "", "generator: clusters", 4},
			both("empty selector", "{}", 4),
			both("matchLabels", "{matchLabels: {env: prod}}", 2),
			both("all with a Secret", "{matchLabels: {argocd.argoproj.io/secret-type: cluster}}", 3),
			both("In", "{matchExpressions: [{key: env, operator: In, values: [dev, stage]}]}", 1),
			both("NotIn leaves the local cluster out", "{matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}", 1),
			both("DoesNotExist", "{matchExpressions: [{key: tier, operator: DoesNotExist}]}", 2),
			comparison{
				"string form", "selector: {matchLabels: {env: prod}, matchExpressions: [{key: tier, operator: NotIn, values: [edge]}]}",
				"generator: clusters, selector: 'env=prod,tier!=edge'", 1,
			},
		)
	})
	t.Run("the local cluster has a Secret", func(t *testing.T) {
		argo.Apply(t, clusterSecret("hub", "hub", "https://kubernetes.default.svc", "env: dev", "", ""))
		compare(t, both("empty selector", "{}", 4), both("matchLabels", "{matchLabels: {env: dev}}", 2))
	})
}
