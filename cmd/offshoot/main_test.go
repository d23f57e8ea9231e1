package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/forgetest"
)

const testToken = "the-token-that-argo-cd-presents"

// inProject changes to an empty folder, and writes a config.yaml there for a forge with one repository.
func inProject(t *testing.T) *forgetest.Forge {
	t.Helper()
	forge := forgetest.New(forgetest.GitLab, "acme")
	shop := forge.Create("shop")
	for _, branch := range []string{"main", "feature-1", "fix-2"} {
		shop.Push(branch, nil)
	}
	server := httptest.NewServer(forge)
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	t.Setenv("TOKEN", testToken)
	write(t, "config.yaml", fmt.Sprintf(`tokens: [{name: argocd, secret: {env: TOKEN}}]
state: {dir: state}
clusters: [{name: dev, server: "https://dev.example.com", labels: {env: dev}}]
sources: [{name: acme, type: gitlab, url: %q, owner: acme}]
`, server.URL))
	return forge
}

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

type outcome struct {
	code           int
	stdout, stderr string
}

func offshoot(t *testing.T, stdin, line string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), strings.Fields(line), strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func TestRun_exitCodes(t *testing.T) {
	inProject(t)
	write(t, "typo.yaml", "tokens: []\nsorces: []\n")
	write(t, "unset.yaml", "tokens: [{name: a, secret: {env: OFFSHOOT_TEST_UNSET}}]\nstate: {dir: state}\n")
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"", 0, "Examples:"},
		{"version", 0, "offshoot devel (go"},
		{"--version", 0, "offshoot devel (go"},
		{"completion bash", 0, "bash completion"},
		{"__complete params -o t", 0, "table"},
		{"srve", exitUsage, "Did you mean this?\n\tserve"},
		{"serve", exitUsage, "offshoot serve --help"},
		{"serve -c config.yaml --listen 8080", exitUsage, "expected an address"},
		{"serve -c config.yaml --log-level loud", exitUsage, "expected one of info, debug"},
		{"serve -c absent.yaml", exitUsage, "absent.yaml"},
		{"serve -c typo.yaml", exitUsage, `typo.yaml:2: unknown key "sorces"`},
		{"serve -c unset.yaml --listen 127.0.0.1:0", exitFailure, "OFFSHOOT_TEST_UNSET is not set"},
		{"check -c config.yaml", 0, "ok    source acme: shop can be read"},
		{"check -c unset.yaml", exitFailure, "FAIL  secrets"},
		{"check -c unset.yaml --offline", 0, "warn  secrets"},
		{"check -c typo.yaml --offline", exitUsage, "typo.yaml:2"},
		{"params -c config.yaml", exitUsage, "give a query"},
		{"params -c config.yaml query.yaml", exitUsage, "not KEY=VALUE"},
		{"params -c config.yaml generator=branches branchmatch=x", exitUsage, `"branchMatch"`},
		{"params -c config.yaml generator=branches source=other", exitUsage, "acme"},
		{"params -c config.yaml generator=branches minRows=2", exitUnknown, "minRows"},
		{"params -c config.yaml generator=branches -o yaml", 0, "appName: shop-main"},
		{"params -c config.yaml generator=branches branchMatch=^f.x -o table --explain=shop@main", 0, "EXCLUDED"},
	} {
		if got := offshoot(t, "", c.line); got.code != c.code || !strings.Contains(got.stdout+got.stderr, c.want) {
			t.Errorf("offshoot %s: want %d and %q, got %+v", c.line, c.code, c.want, got)
		}
	}
}

func appNames(t *testing.T, answer string) (names []string) {
	t.Helper()
	var decoded struct{ Parameters []struct{ AppName string } }
	if err := json.Unmarshal([]byte(answer), &decoded); err != nil {
		t.Fatalf("%v, in %q", err, answer)
	}
	for _, row := range decoded.Parameters {
		names = append(names, row.AppName)
	}
	return names
}

func TestServe_answersLocksItsStateAndStops(t *testing.T) {
	inProject(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	log, logWriter := io.Pipe()
	code := make(chan int, 1)
	go func() {
		defer logWriter.Close()
		code <- run(ctx, strings.Fields("serve -c config.yaml --listen 127.0.0.1:0"), nil, io.Discard, logWriter)
	}()
	var entry struct{ Address string }
	for lines := bufio.NewScanner(log); entry.Address == "" && lines.Scan(); {
		if err := json.Unmarshal(lines.Bytes(), &entry); err != nil {
			t.Fatalf("the log is not JSON: %s", lines.Text())
		}
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // The pipe ends with the command.

	req, _ := http.NewRequest(http.MethodGet, "http://"+entry.Address+"/params?generator=branches&allBranches=true", nil)
	req.Header.Set("Authorization", "Bearer "+testToken)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	served, _ := io.ReadAll(resp.Body)
	if got := appNames(t, string(served)); !slices.Equal(got, []string{"shop-feature-1", "shop-fix-2", "shop-main"}) {
		t.Errorf("served %v", got)
	}
	if got := offshoot(t, "", "params -c config.yaml generator=branches allBranches=true"); got.stdout != string(served) {
		t.Errorf("params beside the service gives %+v, and /params %s", got, served)
	}
	if got := offshoot(t, "", "serve -c config.yaml --listen 127.0.0.1:0"); got.code != exitFailure || !strings.Contains(got.stderr, "in use") {
		t.Errorf("a second service gives %+v", got)
	}
	stop()
	if got := <-code; got != 0 {
		t.Errorf("the exit code is %d", got)
	}
}
