package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

// upstreamCharts holds, for each chart, its Chart.yaml and its values.schema.json or values.yaml.
const upstreamCharts = "../../shared/addon-data"

// catalogEntry is a folder of the starter catalog: a chart around one upstream chart.
type catalogEntry struct {
	chart, version string
	values         map[string]any
	dependsOn      []string
}

func readCatalogFile(t *testing.T, into any, path ...string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func readCatalog(t *testing.T) map[string]catalogEntry {
	t.Helper()
	entries := map[string]catalogEntry{}
	charts, _ := filepath.Glob("catalog/*/Chart.yaml")
	for _, file := range charts {
		var chart struct {
			Dependencies []struct{ Name, Version string }
		}
		var addon struct {
			DependsOn []string `yaml:"dependsOn"`
		}
		var values map[string]map[string]any
		dir := filepath.Dir(file)
		readCatalogFile(t, &chart, file)
		readCatalogFile(t, &addon, dir, "addon.yaml")
		readCatalogFile(t, &values, dir, "values.yaml")
		if len(chart.Dependencies) != 1 || len(values) != 1 || values[chart.Dependencies[0].Name] == nil {
			t.Fatalf("%s must have one dependency, and all its values below that one's name", dir)
		}
		upstream := chart.Dependencies[0]
		entries[filepath.Base(dir)] = catalogEntry{upstream.Name, upstream.Version, values[upstream.Name], addon.DependsOn}
	}
	if len(entries) == 0 {
		t.Fatal("the catalog is empty")
	}
	return entries
}

func TestCatalog_pinsVersions_andAgreesOnIstiosRevision(t *testing.T) {
	entries := readCatalog(t)
	for name, e := range entries {
		if _, err := semver.StrictNewVersion(strings.TrimPrefix(e.version, "v")); err != nil {
			t.Errorf("%s: %q is not one version", name, e.version)
		}
	}
	base, gateway := entries["istio-base"], entries["istio-gateway"]
	revision := strings.ReplaceAll(base.version, ".", "-")
	istiod := entries["istiod-"+revision]
	if istiod.version != base.version || gateway.version != base.version || gateway.dependsOn[0] != "istiod-"+revision ||
		istiod.values["revision"] != revision || gateway.values["revision"] != revision || base.values["defaultRevision"] != revision {
		t.Errorf("want revision %s throughout:\n%+v\n%+v\n%+v", revision, base, istiod, gateway)
	}
}

func TestCatalog_manual_namesEachVersionAndDependency(t *testing.T) {
	manual, err := os.ReadFile("../docs/addons.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, e := range readCatalog(t) {
		start := regexp.QuoteMeta("| " + name + " | `" + e.chart + "` " + e.version + " |")
		row := start + `[^|]+\| ?` + regexp.QuoteMeta(strings.Join(e.dependsOn, ", ")) + ` \|`
		if !regexp.MustCompile(row).Match(manual) {
			t.Errorf("mend the starter catalog in docs/addons.md: %s is %s %s, after %v", name, e.chart, e.version, e.dependsOn)
		}
	}
}

// unlistedValues are read by a chart's templates, although its defaults do not show them.
var unlistedValues = map[string]bool{
	"base.base.validationFailurePolicy":                                                  true,
	"istiod.base.validationFailurePolicy":                                                true,
	"victoria-metrics-k8s-stack.victoria-metrics-operator.admissionWebhooks.certManager": true,
}

func TestCatalog_values_areKnownUpstream(t *testing.T) {
	if _, err := os.Stat(upstreamCharts); err != nil {
		t.Skipf("the upstream schemas and defaults are not in %s", upstreamCharts)
	}
	for name, e := range readCatalog(t) {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(upstreamCharts, e.chart)
			if e.chart == "base" || e.chart == "gateway" {
				dir = filepath.Join(upstreamCharts, "istio-"+e.chart)
			}
			schemaFile := filepath.Join(dir, "values.schema.json")
			if _, err := os.Stat(schemaFile); err != nil {
				var defaults map[string]any
				readCatalogFile(t, &defaults, dir, "values.yaml")
				if inner, ok := defaults["_internal_defaults_do_not_set"].(map[string]any); ok {
					defaults = inner
				}
				checkAgainstDefaults(t, e.chart, e.values, defaults)
				return
			}
			schema, err := jsonschema.NewCompiler().Compile(schemaFile)
			if err != nil {
				t.Fatal(err)
			}
			if err := schema.Validate(e.values); err != nil {
				t.Error(err)
			}
			checkAgainstSchema(t, e.chart, e.values, schema)
		})
	}
}

// checkAgainstDefaults wants each key among the defaults. An empty map there takes any key.
func checkAgainstDefaults(t *testing.T, path string, values, defaults map[string]any) {
	for key, value := range values {
		known, ok := defaults[key]
		if !ok && len(defaults) > 0 && !unlistedValues[path+"."+key] {
			t.Errorf("upstream has no value %s.%s", path, key)
		}
		if inner, ok := value.(map[string]any); ok {
			innerDefaults, _ := known.(map[string]any)
			checkAgainstDefaults(t, path+"."+key, inner, innerDefaults)
		}
	}
}

// checkAgainstSchema wants each key named by the schema, as most schemas let a misspelt inner key pass.
func checkAgainstSchema(t *testing.T, path string, values map[string]any, schema *jsonschema.Schema) {
	for schema.Ref != nil {
		schema = schema.Ref
	}
	for key, value := range values {
		inner, isMap := value.(map[string]any)
		switch known := schema.Properties[key]; {
		case known == nil && len(schema.Properties) > 0:
			t.Errorf("upstream has no value %s.%s", path, key)
		case known != nil && isMap:
			checkAgainstSchema(t, path+"."+key, inner, known)
		}
	}
}
