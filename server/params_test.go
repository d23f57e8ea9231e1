package server_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/offshoot/offshoot/internal/forgetest"
)

// rowsOf decodes the rows of a plugin call or of /params, with all their keys and types.
func rowsOf(t *testing.T, unmarshal func([]byte, any) error, r reply) []any {
	t.Helper()
	var body struct {
		Parameters []any
		Output     struct{ Parameters []any }
	}
	must(t, unmarshal([]byte(r.is(http.StatusOK).body), &body))
	return append(body.Parameters, body.Output.Parameters...)
}

// asKubernetes reads YAML 1.1, where yaml.Unmarshal reads 1.2.
func asKubernetes(text []byte, into any) error { return kubeyaml.Unmarshal(text, into) }

func TestParams_givesThePluginsRowsInEveryForm(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, title := range []string{"4651090", "12e4567", "0x1f", "010", "1.30", "true", "no", "null", "~", "2026-01-02", "12:30", "a: b # c", "*a", " x\n- y"} {
			w.shop.OpenPullRequest(forgetest.PullRequest{Title: title, Branch: "hotfix", TargetBranch: "main", Labels: []string{title}})
		}
		for name, query := range queries {
			want := rowsOf(t, json.Unmarshal, w.ask(reader, name, query))
			asYAML := w.post(reader, "/params?format=yaml", query)
			for form, got := range map[string][]any{
				"a POST":   rowsOf(t, json.Unmarshal, w.post(reader, "/params", query)),
				"a GET":    rowsOf(t, json.Unmarshal, w.get(reader, "/params?"+inURL(t, query))),
				"a replay": rowsOf(t, json.Unmarshal, w.get(reader, "/params?appset="+name)),
				"YAML 1.2": rowsOf(t, yaml.Unmarshal, asYAML),
				"YAML 1.1": rowsOf(t, asKubernetes, asYAML),
			} {
				if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
					t.Errorf("%s as %s (-plugin +params):\n%s", name, form, diff)
				}
			}
		}
		w.post(reader, "/params?format=yaml", pullsQuery).shows(`title: "4651090"`, `title: "12e4567"`)
	})
}

func TestParams_spellingOfAQueryDoesNotMatter(t *testing.T) {
	const plain = `generator: environments
source: acme
repositoryMatch: ^shop$
environments:
  - {name: prod, clusters: env=prod, params: {a: "1.30", b: "010", c: "true"}}
  - {name: stage, clusters: env=prod, params: {a: "1.30", b: "010", c: "true"}}
`
	const anchored = `generator: environments
source: acme
repositoryMatch: ^shop$
environments:
  - &prod {name: prod, clusters: &where env=prod, params: {a: 1.30, b: 010, c: true}}
  - {<<: *prod, name: stage, clusters: *where}
`
	inWorld(t, func(t *testing.T, w *world) {
		want := w.post(reader, "/params", plain).gives("shop-prod-lima", "shop-stage-lima").shows(`"a": "1.30"`, `"b": "010"`, `"c": "true"`)
		for name, query := range map[string]string{
			"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
			"a BOM":            "\uFEFF" + plain,
			"comments":         "# first\n" + strings.ReplaceAll(plain, "\n", " # more\n"),
			"a leading ---":    "---\n" + plain,
			"a trailing ---":   plain + "---\n",
			"no final newline": strings.TrimSpace(plain),
			"anchors":          anchored,
			"all":              "\uFEFF" + strings.ReplaceAll("# first\n---\n"+anchored, "\n", "\r\n"),
		} {
			if got := w.post(reader, "/params", query); got.body != want.body {
				t.Errorf("with %s: %s", name, cmp.Diff(want.body, got.body))
			}
		}
		w.post(reader, pluginPath, "\uFEFF"+pluginCall("set", clustersQuery)+"\r\n").gives("lima", "oslo")
		w.ask(reader, "set", `{"generator": "branches", "source": "acme", "allBranches": "true", "minRows": "1", "filters": "[{\"branchMatch\": \"fix\"}]"}`).gives("shop-hotfix")
		w.get(reader, "/params?generator=branches&source=acme&pathsExist=addons/mesh&pathsExist=addons/policy").gives("fleet-main")
		w.get(reader, "/params?generator=branches&source=acme&pathsExist=addons/mesh&pathsExist=none").gives()
		w.post(reader, "/params", plain+"format: table").shows("APP ")
	})
}

func TestParams_tableKeepsHostileTextInItsCell(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const title = "\x1b[2J\x1b]0;x\a\r\nshop-forged\tx\u202e\u009b\u2028\x7f é"
		w.shop.OpenPullRequest(forgetest.PullRequest{Title: title, Branch: "hotfix", TargetBranch: "main"})
		table := w.post(reader, "/params?format=table", pullsQuery).shows(`\x1b[2J\x1b]0;x\a\r\nshop-forged\tx\u202e\u009b\u2028\x7f é`)
		if lines := strings.Count(table.body, "\n"); lines != 3 || table.header.Get("Content-Type") != "text/plain; charset=utf-8" {
			t.Errorf("%d lines of %s:\n%s", lines, table.header.Get("Content-Type"), table.body)
		}
		for _, r := range []reply{
			table, w.post(reader, "/params?format=yaml", pullsQuery), w.post(reader, "/params", pullsQuery),
			w.post(reader, "/params?format=table&explain="+url.QueryEscape(title), pullsQuery).shows("unknown-repository"),
			w.get(reader, "/params?generator=clusters&selector="+url.QueryEscape(title)),
		} {
			if strings.ContainsFunc(r.body, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }) {
				t.Errorf("%s passes control characters on: %q", r.asked, r.body)
			}
		}
		if got := w.post(reader, "/params", pullsQuery).Parameters[1].Title; got != title {
			t.Errorf("the row has the title %q", got)
		}
	})
}

func TestParams_explain(t *testing.T) {
	const query = "/params?generator=branches&source=acme&repositoryMatch=shop&branchMatch=%5Efeature"
	inWorld(t, func(t *testing.T, w *world) {
		w.get(reader, query).gives("shop-feature-login").hides("excluded")
		w.get(reader, query+"&explain=false").hides("excluded")
		w.get(reader, query+"&explain=true").gives("shop-feature-login").shows(`"shop@hotfix"`, `"shop@main"`, `"spare"`)
		w.get(reader, query+"&explain=shop").gives("shop-feature-login").shows(`"shop@hotfix"`).hides("spare")
		w.get(reader, query+"&explain=shop@feature/login").gives("shop-feature-login").shows(`"excluded": []`)
		for subject, want := range map[string][2]string{
			"shop@hotfix": {"filtered", "branchMatch"},
			"spare@main":  {"filtered", "repositoryMatch"},
			"shop@none":   {"unknown-branch", ""},
			"attic":       {"not-scanned", ""},
			"none@main":   {"unknown-repository", ""},
		} {
			got := w.get(reader, query+"&explain="+subject).gives().Excluded
			if len(got) != 1 || got[0].Code != want[0] || !strings.Contains(got[0].Reason, want[1]) {
				t.Errorf("%s is explained by %v, want %v", subject, got, want)
			}
			w.get(reader, query+"&format=table&explain="+subject).shows("No rows.", "EXCLUDED", want[0])
		}

		// Without a query, the sets' own are searched.
		w.ask(reader, "apps", environmentsQuery).is(http.StatusOK)
		w.ask(reader, "addons", addonsQuery).is(http.StatusOK)
		w.get(reader, "/params?explain=shop@feature/login").gives("shop-feature-login").hides("unknown-addon")
		w.get(reader, "/params?explain=shop@hotfix").gives().shows(`"shop@hotfix"`).hides("unknown-addon")
		w.get(reader, "/params?explain=tracing@oslo").gives().shows("waiting-for-dependency").hides("unknown-repository")
	})
}

func TestParams_appsetReplaysEveryQueryOfOneSet(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.get(reader, "/params?appset=matrix").is(http.StatusNotFound, "nor has any other")
		asked := time.Now().UTC().Format(time.RFC3339)
		w.ask(reader, "matrix", clustersQuery).is(http.StatusOK)
		w.ask(reader, "matrix", spareQuery).is(http.StatusOK)
		w.ask(reader, "other", branchesQuery).is(http.StatusOK)
		wait(time.Minute)

		for range 2 {
			queries := w.get(reader, "/params?appset=matrix").gives("spare-main", "lima", "oslo").Queries
			if len(queries) != 2 || queries[1].LastAsked != asked || queries[1].Rows != 2 {
				t.Errorf("the queries are %v, want two, last asked at %s", queries, asked)
			}
		}
		w.get(reader, "/params?appset=matrix&format=table").shows("ApplicationSet matrix last asked for clusters at "+asked, "spare-main", "lima")
		w.get(reader, "/params?appset=matrx").is(http.StatusNotFound, `the nearest that has is "matrix"`)
		w.get(reader, "/params?appset=matrix&generator=clusters&selector=env=dev").gives("oslo")

		// Argo CD takes none of a set's rows when one of its queries fails.
		w.ask(reader, "matrix", `{"generator": "clusters", "minRows": 9}`).is(http.StatusServiceUnavailable)
		w.get(reader, "/params?appset=matrix").is(http.StatusServiceUnavailable, "minRows is 9")
		w.get(reader, "/params?explain=true").is(http.StatusOK).shows("a query of set matrix has no answer", "shop-main")
	})
}

func TestParams_bareListsTheSetsAndExamplesThatWork(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.post(reader, "/params", branchesQuery).is(http.StatusOK)
		w.get(reader, "/params").is(http.StatusOK).shows(`"queries": []`)
		w.get(reader, "/params?format=table").shows("No ApplicationSet has asked yet.", "TRY")
		w.ask(reader, "apps", environmentsQuery).is(http.StatusOK)
		w.ask(reader, "addons", addonsQuery).is(http.StatusOK)
		w.ask(reader, "strict", `{"generator": "clusters", "minRows": 9}`)

		index := w.get(reader, "/params").is(http.StatusOK)
		if q := index.Queries; len(q) != 3 || q[1].Appset != "apps" || q[1].Rows != 2 || !strings.Contains(q[2].Error, "minRows") || len(index.Examples) != 6 {
			t.Errorf("the index is %s", index.body)
		}
		for _, example := range index.Examples {
			w.get(reader, example.Path).is(http.StatusOK).hides("No rows.")
		}
		w.get(reader, "/params?format=yaml").shows("appset: apps")
		w.get(reader, "/params?format=table").shows("APPSET", "apps", "minRows is 9")
	})
}

func TestParams_bareAddonsShowsTheFleet(t *testing.T) {
	const path = "/params?generator=addons&format=table"
	inWorld(t, func(_ *testing.T, w *world) {
		w.get(reader, path).is(http.StatusBadRequest, "repository")
		w.ask(reader, "apps", environmentsQuery).is(http.StatusOK)
		rows := w.ask(reader, "addons", addonsQuery).is(http.StatusOK).Parameters
		w.get(reader, path).shows("ApplicationSet addons last asked").hides("shop").hasLine(`tracing +oslo +1 +- +.*mesh`)

		w.argo.deploy("addons", rows)
		commit := rows[0].Revision[:7]
		w.get(reader, path).hasLine(`ADDON +CLUSTER +WAVE +GIVEN +RUNNING +HEALTH +IMAGES`).
			hasLine(`mesh +oslo +1 +` + commit + ` +` + commit + ` +Healthy +mesh:1.0`).hasLine(`mesh +lima +2 `)
	})
}

func (r reply) hasLine(pattern string) reply {
	r.t.Helper()
	if !regexp.MustCompile("(?m)^" + pattern).MatchString(r.body) {
		r.t.Errorf("%s has no line like %s:\n%.20000s", r.asked, pattern, r.body)
	}
	return r
}

func TestParams_claimsNoName(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		const query = `{"generator": "branches", "source": "acme", "branchMatch": "login"}`
		w.post(reader, "/params", query).gives("shop-feature-login")
		w.shop.Push("feature-login", nil)
		w.sweep()
		w.ask(reader, "set", strings.Replace(query, "login", "-login", 1)).gives("shop-feature-login")
	})
}
