package metrics

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"
)

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Delivery is what became of a webhook delivery.
type Delivery string

// The outcomes of a delivery.
const (
	Accepted Delivery = "accepted"
	Ignored  Delivery = "ignored"
	Refused  Delivery = "refused"
	Invalid  Delivery = "invalid"
)

// Metrics holds the counters, which outlive a leadership term. It is safe for concurrent use.
type Metrics struct {
	registry                                  *prometheus.Registry
	forgeCalls, refreshes, webhooks, requests *prometheus.CounterVec
	requestTime                               *prometheus.HistogramVec
	refreshDelay                              prometheus.Histogram
}

// New makes the metrics of one process, in a registry of their own.
func New(version string) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry:   prometheus.NewRegistry(),
		forgeCalls: counter("offshoot_forge_calls_total", "Calls to a forge, by HTTP status; 0 is no response.", "source", "status"),
		refreshes:  counter("offshoot_refreshes_total", "Refresh annotations put on ApplicationSets.", "result"),
		webhooks:   counter("offshoot_webhooks_total", "Webhook deliveries.", "source", "result"),
		requests:   counter("offshoot_http_requests_total", "Requests answered.", "route", "code"),
		requestTime: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "offshoot_http_request_duration_seconds", Help: "Time to answer a request.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 25},
		}, []string{"route"}),
		refreshDelay: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "offshoot_webhook_to_refresh_seconds", Help: "Time from a webhook's arrival to the refresh annotation that it led to.",
			Buckets: []float64{.025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60},
		}),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "offshoot_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	// A rate cannot see the first increase of a series that starts above zero.
	m.refreshes.WithLabelValues("ok")
	m.refreshes.WithLabelValues("error")
	m.registry.MustRegister(build, m.forgeCalls, m.refreshes, m.webhooks, m.requests, m.requestTime, m.refreshDelay,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// ForgeCalls returns the function that counts the calls of a configured source.
func (m *Metrics) ForgeCalls(source string) func(status int) {
	return func(status int) { m.forgeCalls.WithLabelValues(source, strconv.Itoa(status)).Inc() }
}

// Refreshed counts a refresh annotation. sinceWebhook is zero unless a webhook led to it.
func (m *Metrics) Refreshed(sinceWebhook time.Duration, err error) {
	if err != nil {
		m.refreshes.WithLabelValues("error").Inc()
		return
	}
	m.refreshes.WithLabelValues("ok").Inc()
	if sinceWebhook > 0 {
		m.refreshDelay.Observe(sinceWebhook.Seconds())
	}
}

// Delivered counts a webhook delivery to a configured source.
func (m *Metrics) Delivered(source string, result Delivery) {
	m.webhooks.WithLabelValues(source, string(result)).Inc()
}

// Answered counts a request. route is a pattern, never the path that was asked for.
func (m *Metrics) Answered(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.requestTime.WithLabelValues(route).Observe(took.Seconds())
}

// Text returns the counters and the gauges of state in Prometheus's text format. state is nil on a standby replica.
func (m *Metrics) Text(state *State) ([]byte, error) {
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(stateCollector{state})
	families, err := prometheus.Gatherers{m.registry, gauges}.Gather()
	if err != nil {
		return nil, fmt.Errorf("gather the metrics: %w", err)
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, fmt.Errorf("encode %s: %w", family.GetName(), err)
		}
	}
	return text.Bytes(), nil
}
