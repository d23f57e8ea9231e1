package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
)

const manifests = `kind: ConfigMap
---
kind: List
items:
  - kind: ApplicationSet
    metadata: {name: shop}
    spec:
      generators:
        - plugin: {configMapRef: {name: other}, input: {parameters: {unknown: key}}}
        - plugin: {configMapRef: {name: offshoot}, input: {parameters: {generator: branches}}}
        - matrix:
            generators:
              - list: {elements: [{prefix: fix}]}
              - merge:
                  generators:
                    - plugin: {configMapRef: {name: offshoot}, input: {parameters: {generator: branches, branchMatch: ^fix}}}
`

func TestParams_readsQueriesAndManifests(t *testing.T) {
	inProject(t)
	templated := strings.Replace(manifests, "^fix", "'^{{ .prefix }}'", 1)
	for name, c := range map[string]struct {
		stdin, args string
		want        []string
	}{
		"query":             {"\uFEFF---\r\ngenerator: branches # all\r\nbranchMatch: ^f\r\n", "", []string{"shop-feature-1", "shop-fix-2"}},
		"argument wins":     {`{"generator": "branches", "branchMatch": "^f"}`, "branchMatch=main", []string{"shop-main"}},
		"nested generators": {manifests, "", []string{"shop-main", "shop-fix-2"}},
		"template replaced": {templated, "branchMatch=none", nil},
		"the only plugin": {
			"kind: ApplicationSet\nspec: {generators: [{plugin: {configMapRef: {name: x}, input: {parameters: {generator: branches}}}}]}",
			"", []string{"shop-main"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := offshoot(t, c.stdin, "params -c config.yaml -f - "+c.args)
			if got.code != 0 || got.stderr != "" || !slices.Equal(appNames(t, got.stdout), c.want) {
				t.Errorf("want %v, got %+v", c.want, got)
			}
		})
	}
	for stdin, want := range map[string]string{
		templated:          "line 16: the query holds a {{ }} template",
		"kind: Deployment": "no ApplicationSet in it",
		strings.Replace(manifests, "branchMatch", "brnchMatch", 1): `standard input: line 16: unknown key "brnchMatch"`,
	} {
		if got := offshoot(t, stdin, "params -c config.yaml -f -"); got.code != exitUsage || !strings.Contains(got.stderr, want) {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
	for arg, want := range map[string]string{"format=table": "--output=table", "explain=shop": "--explain=shop"} {
		if got := offshoot(t, "", "params -c config.yaml generator=branches "+arg); got.code != exitUsage || !strings.Contains(got.stderr, want) {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
	if _, err := os.Stat("state"); !os.IsNotExist(err) {
		t.Errorf("the state folder was touched: %v", err)
	}
}

func FuzzReadQueries(f *testing.F) {
	f.Add(manifests, "minRows=1")
	f.Add("generator: branches", "branchMatch=^f")
	f.Add("kind: ApplicationSet\nspec: {generators: [{plugin: {input: }}, {matrix: }]}", "generator=clusters")
	f.Fuzz(func(t *testing.T, file, args string) {
		queries, err := readQueries("-", strings.Fields(args), "offshoot", strings.NewReader(file))
		if (err == nil) == (len(queries) == 0) {
			t.Errorf("got %d queries and the error %v", len(queries), err)
		}
	})
}

func TestParams_failedFirstReadEndsTheWait(t *testing.T) {
	forge := inProject(t)
	forge.Break(forgetest.Fault{Status: 401})
	if got := offshoot(t, "", "params -c config.yaml generator=branches"); got.code != exitUnknown || got.stdout != "" || !strings.Contains(got.stderr, "401") {
		t.Errorf("got %+v", got)
	}
	forge.ResetCalls()
	if got := offshoot(t, "", "params -c config.yaml generator=clusters"); got.code != 0 || forge.CallCount() > 0 {
		t.Errorf("a query that reads no source gives %+v, after %d calls", got, forge.CallCount())
	}
}

func TestShowProgress_appearsLateAndIsCleared(t *testing.T) {
	for limit, want := range map[time.Duration]string{
		900 * time.Millisecond:  clearLine,
		1100 * time.Millisecond: clearLine + "Reading (1s)" + clearLine,
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			var out strings.Builder
			if showProgress(ctx, &out, func() (string, bool) { return "Reading", false }); out.String() != want {
				t.Errorf("after %s: %q", limit, out.String())
			}
		})
	}
}
