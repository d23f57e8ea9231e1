//go:build bench

package bench

import (
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
)

func measureIdleSweep(t *testing.T) {
	// GitLab's word that a project is quiet counts after an hour, and five minutes for the clocks.
	const idle = 66 * time.Minute
	eachForge(t, func(t *testing.T, kind forgetest.Kind) {
		forge := startGroup(t, kind, repositories)
		for _, repo := range forge.Repos() {
			repo.SetLastActivity(time.Now().Add(-idle))
		}
		o := watchGroup(t, forge, defaultInterval)
		o.firstAnswer(t)
		cpu := o.cpu(t)
		calls := o.sweep(t, forge)
		report("A sweep of an idle group, "+forgeNames[kind], "25 calls", calls <= 25, "%d calls, %s of CPU", calls, brief(o.cpu(t)-cpu))
	})
}

func measurePoints(t *testing.T) {
	const hourlyPoints = 5000
	forge := startGroup(t, forgetest.GitHub, repositories)
	for _, repo := range forge.Repos() {
		repo.OpenPullRequest(forgetest.PullRequest{Branch: "feature/login", Labels: []string{"preview"}})
		repo.OpenPullRequest(forgetest.PullRequest{Branch: "fix/typo"})
	}
	forge.SetQuota(hourlyPoints, time.Hour)
	o := newSubject(t, "previews", `{"generator": "pullRequests", "labels": ["preview"]}`, forge.Config(defaultInterval))
	answer, _ := o.firstAnswer(t)
	if rows := rowsOf[struct{}](t, answer); len(rows) != repositories {
		t.Fatalf("%d pull requests have a row", len(rows))
	}

	first := forge.QuotaUsed("graphql")
	calls := o.sweep(t, forge)
	points, interval := forge.QuotaUsed("graphql")-first, o.metric(t, "offshoot_sweep_interval_seconds")
	report("GitHub's points, with 2,000 pull requests in use", "25 calls; 5,000 points last an hour, unstretched",
		calls <= 25 && first+60*points <= hourlyPoints && interval == 60,
		"%d calls and %d points a sweep, %d an hour; the interval is %.0f s", calls, points, 60*points, interval)
}
