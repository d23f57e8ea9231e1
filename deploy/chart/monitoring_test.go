package chart

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/engine"
	"github.com/offshoot/offshoot/internal/inventory"
	"github.com/offshoot/offshoot/internal/metrics"
)

func TestChart_monitoringIsTheSameForBothOperators(t *testing.T) {
	objects := render(t, "tools", withToken+"monitoring: {prometheus: true, victoriaMetrics: true, labels: {release: stack}}")
	for _, kind := range []string{"PodMonitor", "VMPodScrape"} {
		objects[kind+" tools/offshoot"].want(t, "spec", `
selector: {matchLabels: {app.kubernetes.io/name: offshoot}}
podMetricsEndpoints: [{port: http, path: /metrics, interval: 30s}]`)
	}
	for _, kind := range []string{"PrometheusRule", "VMRule"} {
		rules := objects[kind+" tools/offshoot"]
		rules.want(t, "metadata labels release", "stack")
		rules.want(t, "spec groups 0 rules 0 expr", `absent(offshoot_active{namespace="tools"} == 1)`)
		if !strings.Contains(rules.text, "$labels.source") {
			t.Errorf("the %s has lost its templates", kind)
		}
	}
}

func TestAlerts_useOnlyMetricsAndLabelsThatAreServed(t *testing.T) {
	source := inventory.SourceStatus{Name: "acme"}
	source.Quota.Known = true
	served, err := metrics.New("test").Text(&metrics.State{
		Status: inventory.Status{Sources: []inventory.SourceStatus{source}}, Queries: []engine.Asked{{Set: "previews"}},
	})
	must(t, err)
	rules, err := os.ReadFile("alerts.yaml")
	must(t, err)

	// The scraper adds the label namespace.
	uses := regexp.MustCompile(`(?:by \(namespace, (\w+)\) \()?(offshoot_\w+)\{namespace="NAMESPACE"(?:, ([^}]+))?\}`).FindAllStringSubmatch(string(rules), -1)
	if all := strings.Count(string(rules), "offshoot_"); len(uses) != all || all == 0 {
		t.Errorf("%d of %d uses of a metric select the release's namespace", len(uses), all)
	}
	for _, use := range uses {
		groupedBy, name, selector := use[1], use[2], use[3]
		if !regexp.MustCompile(`(?m)^` + name + `\b.*` + groupedBy + `.*` + selector).Match(served) {
			t.Errorf("/metrics has no series for %s", use[0])
		}
	}
}
