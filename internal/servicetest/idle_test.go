package servicetest

import (
	"fmt"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
)

// A sweep skips GitLab's quiet projects. No webhook arrives here, so each change must show by the very next sweep, and
// in more projects than the resync could reach by luck.
func TestIdle_skippingQuietProjectsLosesNoChange(t *testing.T) {
	const features = `{"generator": "branches", "branchMatch": "^feature"}`
	inWorld(t, forgetest.GitLab, func(t *testing.T, w *world) {
		for i := range 30 {
			w.create(fmt.Sprintf("r%02d", i), "main", "feature")
		}
		w.start()
		w.wait(2 * time.Hour)
		pushShows := func(when string) {
			t.Helper()
			heads := map[string]string{}
			for _, repo := range w.forge.Repos() {
				heads[repo.Path()+"-feature"] = repo.Push("feature", nil)
			}
			w.sweep()
			answer := w.params(features)
			for name, sha := range heads {
				if got := answer.row(name).SHA; got != sha {
					t.Fatalf("after a push %s, %s is on %q, want %s", when, name, got, sha)
				}
			}
		}
		noted := time.Now()
		pushShows("to an idle project")
		// GitLab notes no further activity for an hour.
		w.wait(time.Until(noted.Add(30 * time.Minute)))
		pushShows("that GitLab does not note")
		w.wait(time.Until(noted.Add(time.Hour - time.Second)))
		pushShows("in the last second of that hour")

		// The hour ends during an outage, with a push that we have not seen.
		w.wait(2 * time.Hour)
		pushShows("to a project that is idle again")
		w.forge.Break(forgetest.Fault{Status: 502})
		for _, repo := range w.forge.Repos() {
			repo.DeleteBranch("feature")
		}
		w.wait(2 * time.Hour)
		w.forge.Repair()
		w.sweep()
		w.params(features).gives(t)
	})
}
