package oracle

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/applicationset/services/plugin"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
)

// ask sends the inside of a YAML map through Argo CD's plugin client, as the set named after the test.
func ask(t *testing.T, url, token, query string) ([]row, error) {
	t.Helper()
	var parameters v1alpha1.PluginParameters
	rig.Must(t, yaml.Unmarshal([]byte("{"+query+"}"), &parameters))
	service, err := plugin.NewPluginService(t.Context(), strings.ToLower(strings.NewReplacer("/", "-", "_", "-").Replace(t.Name())), url, token, 0)
	rig.Must(t, err)
	answer, err := service.List(t.Context(), parameters)
	if err != nil {
		return nil, err
	}
	return answer.Output.Parameters, nil
}

func TestPluginClient(t *testing.T) {
	// As numbers, Argo CD would render these as 4.65109e+06 and 1.2e+4568.
	const digits, exponent = "4651090", "12e4567"
	forge := rig.StartStandIn(t, forgetest.GitLab, "acme")
	api := forge.Create("api")
	api.Commit("main", forgetest.Commit{SHA: digits + strings.Repeat("1", 33), Files: rig.Chart("addons/ingress")})
	api.Commit("feature-1", forgetest.Commit{SHA: exponent + strings.Repeat("1", 33)})
	api.OpenPullRequest(forgetest.PullRequest{Branch: "feature-1"})
	offshoot := rig.StartOffshoot(t, forge.Config("1h"), `clusters: [{name: dev, server: "https://dev.example.com", labels: {zone: 010}}]`)

	for _, c := range []struct {
		name, query, key string
		want             []string
	}{
		{"branches", "generator: branches, allBranches: true, minRows: 2", "short_sha_7", []string{exponent, digits}},
		{"pullRequests", "generator: pullRequests", "number", []string{"1"}},
		{"clusters", "generator: clusters, selector: {matchLabels: {zone: '010'}}", "name", []string{"dev"}},
		{
			"environments", "generator: environments, environments: [{name: prod, params: {replicas: 3000000}}, {name: preview, branchMatch: ^feature, limit: 5}]",
			"params", []string{"map[]", "map[replicas:3000000]"},
		},
		{"addons", "generator: addons, repository: api, path: addons", "appName", []string{"ingress-dev"}},
		{"values as a matrix gives them", `generator: branches, allBranches: "true", pathsExist: '["addons"]', minRows: "2"`, "branch", []string{"feature-1", "main"}},
		{"a true empty answer", "generator: branches, branchMatch: ^release", "", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows, err := ask(t, offshoot.URL, rig.Token, c.query)
			rig.Must(t, err)
			if rows == nil {
				t.Fatal("the answer has no list of rows")
			}
			var got []string
			for _, r := range rows {
				got = append(got, fmt.Sprint(r[c.key]))
				checkScalars(t, "row", r)
				for _, own := range []string{"generator", "values"} {
					if _, given := r[own]; given {
						t.Errorf("the row has Argo CD's own key %s", own)
					}
				}
			}
			if slices.Sort(got); !slices.Equal(got, c.want) {
				t.Errorf("%s is %q, want %q", c.key, got, c.want)
			}
		})
	}

	for _, c := range []struct {
		name, token, query string
		status             int
		message            string
	}{
		{"wrong token", "wrong", "generator: branches", http.StatusUnauthorized, "token"},
		{"no query", rig.Token, "", http.StatusBadRequest, "generator"},
		{"mistyped key", rig.Token, "generator: branches, branchMach: ^feature", http.StatusBadRequest, "branchMatch"},
		{"bad pattern", rig.Token, "generator: branches, branchMatch: '('", http.StatusBadRequest, "branchMatch"},
		{"too few rows", rig.Token, "generator: branches, minRows: 5", http.StatusServiceUnavailable, "minRows"},
		{"no such catalog", rig.Token, "generator: addons, repository: api, path: nowhere", http.StatusServiceUnavailable, "nowhere"},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows, err := ask(t, offshoot.URL, c.token, c.query)
			// What follows the status is the body's message alone, or else the whole body.
			_, message, found := strings.Cut(fmt.Sprint(err), fmt.Sprintf("status code %d: ", c.status))
			if !found || !strings.Contains(message, c.message) || strings.HasPrefix(message, "{") {
				t.Errorf("Argo CD gets %v and the error %v, want %d with a message about %s", rows, err, c.status, c.message)
			}
		})
	}
}

// checkScalars fails on a null or a number, which a template would print as <no value> or 1e+06.
func checkScalars(t *testing.T, path string, value any) {
	t.Helper()
	switch value := value.(type) {
	case string:
	case []any:
		for i, item := range value {
			checkScalars(t, fmt.Sprintf("%s[%d]", path, i), item)
		}
	case row:
		for key, item := range value {
			checkScalars(t, path+"."+key, item)
		}
	default:
		t.Errorf("%s is %#v, and no string", path, value)
	}
}
