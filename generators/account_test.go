package generators

import (
	"testing"

	"github.com/offshoot/offshoot/internal/facts"
	"github.com/offshoot/offshoot/scm"
)

var templates = map[string]func(*facts.Application){
	"stamped":   nil,
	"unstamped": unstamped,
	"own names": func(app *facts.Application) { unstamped(app); app.Name = "x." + app.Name },
}

func TestGenerate_beforeTheFirstReads_givesNoAnswer(t *testing.T) {
	for want, prepare := range map[string]func(*world){
		"the first sweep of source acme has not ended": func(w *world) { w.editSource(func(s *facts.Source) { s.Swept = false }) },
		"source acme has never been read: status 403":  func(w *world) { w.editSource(func(s *facts.Source) { s.Swept, s.Fault = false, denial }) },
		"clusters have not been read yet":              func(w *world) { w.snap.Argo.ClustersSynced = false },
		"Applications have not been read yet; denied":  func(w *world) { w.snap.Argo.AppsSynced, w.snap.Argo.Faults = false, []string{"denied"} },
	} {
		w := newWorld(t, previewQuery(""))
		prepare(w)
		w.wantNoAnswer(want)
	}
}

func TestFault_afterAGoodRead_keepsTheRowsAndWarns(t *testing.T) {
	for want, prepare := range map[string]func(*world){
		"source acme keeps its last good data":    func(w *world) { w.editSource(func(s *facts.Source) { s.Fault = outage }) },
		"repository api keeps its last good data": func(w *world) { w.editRepo("api", func(r *facts.Repo) { r.Fault = denial }) },
		"repository api has vanished":             func(w *world) { w.editRepo("api", func(r *facts.Repo) { r.Missing = &facts.Missing{Since: 1} }) },
		"secret x is bad":                         func(w *world) { w.snap.Argo.BadSecrets = []string{"secret x is bad"} },
	} {
		w := newWorld(t, previewQuery(""))
		w.push("api@a")
		w.serve()
		prepare(w)
		w.push("web@b")
		w.want("appName", "api-a", "web-b")
		w.wantWarning(want)
	}
}

func TestNeverRead_withNothingRunning_isSkipped(t *testing.T) {
	w := newWorld(t, allBranches)
	w.push("api@main")
	w.unread("web", outage)
	w.want("appName", "api-main")
	w.wantWarning("repository web cannot be read: status 503")
}

func TestUnexplainedApplication_givesNoAnswerUntilReleased(t *testing.T) {
	for name, template := range templates {
		for cause, lose := range map[string]func(*world){
			"may only be hidden from the token": func(w *world) { w.hide("web") },
			"repository web cannot be read":     func(w *world) { w.unread("web", denial) },
			"the topics of web cannot be read":  func(w *world) { w.editRepo("web", func(r *facts.Repo) { r.Labels, r.Incomplete = nil, "status 500" }) },
			"the default branch of web cannot be read": func(w *world) {
				w.editRepo("web", func(r *facts.Repo) { r.DefaultBranch, r.Incomplete = "", "status 500" })
			},
		} {
			t.Run(name+"/"+cause, func(t *testing.T) {
				for _, keys := range []string{"generator: branches, labelMatch: .", "generator: branches, filters: [{labelMatch: .}]", previewQuery("") + ", labelMatch: ."} {
					w := newWorld(t, keys)
					w.template = template
					for _, repo := range []string{"api", "web"} {
						w.push(repo + "@main")
						w.editRepo(repo, func(r *facts.Repo) { r.Labels = []string{"team"} })
					}
					w.serve()
					w.loseState()
					lose(w)
					for _, hold := range w.wantNoAnswer(cause) {
						w.release(hold.ID)
					}
					w.want("appName", "api-main")
				}
			})
		}
	}
}

func TestUnexplainedApplication_endsWhenItsRepositoryShowsOrIsGivenUp(t *testing.T) {
	w := newWorld(t, allBranches)
	w.push("api@main", "web@main")
	w.serve()
	w.loseState()
	w.hide("api")
	w.hide("web")
	w.wantNoAnswer("answering would delete Application api-main of set set (and 1 more)")
	w.push("api@main")
	w.wantNoAnswer("Application web-main")
	w.release(facts.EndedRepo("forge", w.ids["web"]))
	w.want("appName", "api-main")
}

func TestUnexplainedClaim_givesNoAnswerWithoutArgoCD(t *testing.T) {
	w := newWorld(t, "generator: pullRequests")
	w.withoutArgo()
	w.open("api", scm.PullRequest{Number: 1, Branch: "a"})
	w.serve()
	w.editRepo("api", func(r *facts.Repo) { r.Pulls = &facts.Pulls{Fault: denial} })
	w.wantNoAnswer("answering would delete Application api-pr-1")
}

func TestBlind_onlyAPassingFaultFromEmptyState_givesNoAnswer(t *testing.T) {
	w := newWorld(t, allBranches)
	w.withoutArgo()
	w.push("api@main")
	w.unread("web", outage)
	w.wantNoAnswer("repository web cannot be read: status 503, and without a view of Argo CD's Applications")
	w.unread("web", denial)
	w.want("appName", "api-main")
	w.editRepo("new", func(r *facts.Repo) { r.Read, r.Fault = false, outage })
	w.want("appName", "api-main")
}

func TestBlind_lookUp_givesNoFirstAnswer(t *testing.T) {
	w := newWorld(t, imageQuery("tag: '{sha}'"))
	w.withoutArgo()
	w.build("api", w.push("api@a"))
	w.faults[facts.NeedImage] = outage
	w.wantNoAnswer("image registry.example.com/api cannot be read")
	clear(w.faults)
	w.want("appName", "api-a")
	w.faults[facts.NeedImage] = outage
	w.push("api@b")
	w.want("appName", "api-a")
}

func TestStateLost_branchMissingFromAList_leavesOnlyAfterADirectRead(t *testing.T) {
	w := newWorld(t, allBranches)
	w.push("api@main", "api@gone", "api@skipped")
	w.serve()
	w.loseState()
	w.drop("api@gone")
	w.drop("api@skipped")
	w.unlisted["skipped"] = "api"
	w.faults[facts.NeedBranch] = outage
	w.wantNoAnswer("branch gone of api cannot be read")
	clear(w.faults)
	w.want("appName", "api-main", "api-skipped")
	w.wantDeleted("api-gone")
}

func TestStateLost_clusterUnseen_givesNoAnswer(t *testing.T) {
	for _, template := range templates {
		for _, keys := range []string{"generator: clusters", rulesQuery("{name: a}"), previewQuery("clusters: env=dev")} {
			w := newWorld(t, keys)
			w.template = template
			w.push("api@main")
			w.serve()
			w.vanish("dev")
			w.loseState()
			w.wantNoAnswer("its cluster https://dev.example.com is not among those that we see")
			w.cluster("dev", "env=dev")
			w.serve()
			w.wantDeleted()
		}
	}
}

func TestStateLost_namesAndNamespacesAreTakenBack(t *testing.T) {
	decorate := func(app *facts.Application) {
		app.Name, app.DestNamespace = "t-"+app.Name+"-db", app.DestNamespace+"-x"
	}
	rename := func(w *world) { w.rename("backend-api", "api") }
	for name, tc := range map[string]struct {
		template func(*facts.Application)
		before   func(*world)
	}{
		"stamped":                       {nil, func(*world) {}},
		"unstamped":                     {unstamped, func(*world) {}},
		"decorated":                     {decorate, func(*world) {}},
		"repository renamed":            {nil, rename},
		"decorated, repository renamed": {decorate, rename},
		"cluster renamed":               {nil, func(w *world) { w.editCluster("prod", func(c *facts.Cluster) { c.Name = "europe" }) }},
		"default branch renamed": {nil, func(w *world) {
			w.editRepo("web", func(r *facts.Repo) {
				r.DefaultBranch, r.Branches[0].Name, r.Branches[0].Alias = "trunk", "trunk", "main"
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newRules(t, liveRule+", {name: p, branchMatch: ., clusters: env=dev}")
			w.template = tc.template
			w.push("backend-api@main", "backend-api@a/b", "web@main")
			w.serve()
			w.push("backend-api@a-b")
			tc.before(w)
			const keys = "appName namespace branch branchSlug"
			if name == "repository renamed" || name == "decorated, repository renamed" {
				w.drop("backend-api@a-b")
			}
			before := w.table(keys)
			w.loseState()
			w.want(keys, before...)
			w.want(keys, before...)
			w.wantDeleted()
		})
	}
}

// Without the annotations, "old-" looks like text of the template's.
func TestStateLost_annotatedName_outlivesARenameThatLooksLikeATemplate(t *testing.T) {
	for _, suffix := range []string{"", "-db"} {
		w := newWorld(t, previewQuery(""))
		w.template = func(app *facts.Application) {
			app.RowName, app.Name = app.Name, app.Name+suffix
			app.RowNamespace, app.DestNamespace = app.DestNamespace, app.DestNamespace+suffix
		}
		w.push("old-api@a", "old-api@b")
		w.serve()
		w.rename("old-api", "api")
		w.loseState()
		w.want("appName namespace", "old-api-a old-api-a", "old-api-b old-api-b")
		w.wantDeleted()
	}
}

func TestStateLost_newLookAlike_doesNotTakeAnUnstampedApplication(t *testing.T) {
	w := newWorld(t, allBranches)
	w.template = unstamped
	w.push("api@a/b")
	w.serve()
	w.loseState()
	w.push("api@a-b")
	w.want("branch appName", "a/b api-a-b", "a-b api-a-b-#")
}

func TestStateLost_pullRequest_doesNotTakeTheSlugOfABranch(t *testing.T) {
	w := newRules(t, "{name: p, pullRequests: {}}")
	w.open("api", scm.PullRequest{Number: 1, Branch: "a/b"})
	w.open("api", scm.PullRequest{Number: 2, Branch: "a-b"})
	before := w.table("branchSlug")
	w.loseState()
	w.want("branchSlug", before...)
}

func TestStateLost_twoQueriesOfASet_letGoOfEachOthersRows(t *testing.T) {
	w := newRules(t, liveRule)
	w.ask(rulesQuery(liveRule)+", repositoryMatch: api", rulesQuery(liveRule)+", repositoryMatch: web")
	w.push("api@main", "web@main")
	w.want("appName", "api-live-prod", "web-live-prod")
	w.loseState()
	w.serve()
	w.want("appName", "api-live-prod", "web-live-prod")
	w.wantDeleted()
}

func TestSet_whoseApplicationsMatchNoRow_getsAWarning(t *testing.T) {
	w := newWorld(t, allBranches)
	w.template = templates["own names"]
	w.push("api@main")
	w.serve()
	w.wantWarning("no Application of set set matches a row")
}

func TestGenerate_beforeApplicationsAreRead_answersBranchesOnlyWithoutASet(t *testing.T) {
	w := newWorld(t, allBranches)
	w.push("api@main")
	w.snap.Argo.AppsSynced = false
	w.wantNoAnswer("Applications have not been read yet")
	if res := w.generate(w.queries[0], Input{}); res.Unknown != "" || len(res.Rows) != 1 {
		t.Errorf("got %d rows: %s", len(res.Rows), res.Unknown)
	}
}

func TestStateLost_unreadableClusterSecret_isNamedAsTheCause(t *testing.T) {
	w := newWorld(t, "generator: clusters")
	w.serve()
	w.vanish("dev")
	w.loseState()
	w.snap.Argo.BadSecrets = []string{"secret dev is bad"}
	w.wantNoAnswer("Application dev of set set: secret dev is bad")
}

func TestUnexplainedApplication_releasedThroughAnotherSource_isStillHeld(t *testing.T) {
	w := newWorld(t, allBranches+", source: acme")
	w.push("api@main")
	w.serve()
	w.loseState()
	w.hide("api")
	w.snap.Sources["other"] = &facts.Source{Name: "other", Slot: "other", Forge: "forge", Swept: true}
	w.ask(allBranches + ", source: other")
	w.release(w.wantNoAnswer("Application api-main")[0].ID)
	w.ask(allBranches + ", source: acme")
	w.wantNoAnswer("Application api-main")
}

func TestStateLost_secondQueryOfASet_keepsTheUnstampedApplicationsOfAnUnreadRepository(t *testing.T) {
	for name, template := range templates {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, allBranches)
			w.ask(allBranches+", repositoryMatch: api", allBranches+", repositoryMatch: web")
			w.template = template
			w.push("api@main", "web@main")
			w.serve()
			w.loseState()
			w.unread("web", denial)
			w.wantNoAnswer("repository web cannot be read")
			w.wantDeleted()
		})
	}
}

func denyPulls(w *world, repo string) {
	w.editRepo(repo, func(r *facts.Repo) { r.Pulls = &facts.Pulls{Fault: denial} })
}

func TestPullRequests_neverRead_holdUpNoOtherRow(t *testing.T) {
	for name, queries := range map[string][]string{
		"in one query":   {rulesQuery("{name: a, branchMatch: ^feature, clusters: env=dev}, {name: b, pullRequests: {}}")},
		"beside a stack": {rulesQuery("{name: a, branchMatch: ^feature, clusters: env=dev}, {name: b, pullRequests: {}, stack: true}")},
		"in two queries": {"generator: branches, branchMatch: ^feature", "generator: pullRequests"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, queries[0])
			w.ask(queries...)
			w.push("api@main", "api@feature-1", "api@feature-2")
			denyPulls(w, "api")
			w.want("appName", "api-feature-1", "api-feature-2")
			w.drop("api@feature-1")
			w.want("appName", "api-feature-2")
		})
	}
}

func TestStateLost_pullRequestsUnreadable_giveNoAnswerForWhatTheyMade(t *testing.T) {
	for _, keys := range []string{"generator: pullRequests", rulesQuery("{name: p, pullRequests: {}}"), rulesQuery("{name: p, pullRequests: {}, stack: true}")} {
		for _, template := range templates {
			w := newWorld(t, keys)
			w.template = template
			w.push("api@main", "web@main")
			w.open("api", scm.PullRequest{Number: 1, Branch: "feature-1"})
			w.serve()
			w.loseState()
			denyPulls(w, "api")
			w.wantNoAnswer("the list of pull requests of api cannot be read")
		}
	}
}
