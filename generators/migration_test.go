package generators

import (
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
)

// The way of docs/migrating.md: from Argo CD's generator to branches, then with offshoot/id, then to environments.
func TestMigration_templateWithItsOwnNames_keepsEveryApplication(t *testing.T) {
	w := newWorld(t, allBranches)
	w.cluster("dev2", "env=dev")
	for _, branch := range strings.Fields("a b c d e f") {
		w.push("api@" + branch)
		w.setApp(w.set, "old-"+branch, &facts.Application{RepoURL: "https://git.example.com/acme/api.git", DestName: "dev2"})
	}
	ownNames := func(app *facts.Application) {
		app.Name, app.DestServer, app.DestName = strings.Replace(app.Name, "api", "old", 1), "", "dev2"
	}
	w.template = func(app *facts.Application) { ownNames(app); unstamped(app) }
	w.wantWarning("give its template the annotation offshoot/id")
	w.template = ownNames
	ids := w.table("id")

	w.ask(previewQuery("clusters: env=dev, limit: 1, requireChecks: true"))
	w.want("id", ids...)
	w.want("cluster.name", "dev2", "dev2", "dev2", "dev2", "dev2", "dev2")
	w.wantDeleted()
}
