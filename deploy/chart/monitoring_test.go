package chart

import (
	"strings"
	"testing"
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
