package rig

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	// Token is the bearer token of Argo CD and of the tests. It is an admin's.
	Token = "token-of-the-test-rig-0123456789"
	// WebhookSecret signs the forges' deliveries.
	WebhookSecret = "webhook-secret-of-the-test-rig"
	// Source is the name of the source in SourceConfig.
	Source = "acme"
)

// Offshoot is the real binary, serving.
type Offshoot struct {
	*Process
	// URL stays the same over restarts.
	URL string
	// ConfigFile may be rewritten between starts. StateDir holds the state, unless the configuration says otherwise.
	ConfigFile, StateDir string
}

// StartOffshoot is NewOffshoot and Start.
func StartOffshoot(t testing.TB, sections ...string) *Offshoot {
	t.Helper()
	o := NewOffshoot(t, sections...)
	o.Start(t)
	return o
}

// NewOffshoot prepares `offshoot serve`, which counts as started once /healthz answers. The sections are YAML and make
// up its configuration; tokens and state are added where they are missing.
func NewOffshoot(t testing.TB, sections ...string) *Offshoot {
	t.Helper()
	addr := FreeAddr(t)
	p := NewProcess(t, "offshoot", OffshootBinary(t), answers("http://"+addr+"/healthz"))
	o := &Offshoot{Process: p, URL: "http://" + addr, StateDir: filepath.Join(p.dir, "state")}
	o.Configure(t, sections...)
	p.Args = []string{"serve", "--config", o.ConfigFile, "--listen", addr, "--log-level", "debug"}
	t.Cleanup(func() {
		if strings.Contains(p.Log(), "WARNING: DATA RACE") {
			t.Errorf("offshoot has a data race: see %s", p.logFile())
		}
	})
	return o
}

// literalSecret marks a secret in a section. Configure moves it into a file, as a configuration holds no secret itself.
var literalSecret = regexp.MustCompile(`\{literal: (\S+)\}`)

// Configure writes the configuration for the next start, as NewOffshoot does.
func (o *Offshoot) Configure(t testing.TB, sections ...string) {
	t.Helper()
	config := "\n" + strings.Join(sections, "\n") + "\n"
	if !strings.Contains(config, "\ntokens:") {
		config += "tokens: [{name: argocd, admin: true, secret: {literal: " + Token + "} }]\n"
	}
	if !strings.Contains(config, "\nstate:") {
		config += fmt.Sprintf("state: {dir: %q}\n", o.StateDir)
	}
	secrets := 0
	config = literalSecret.ReplaceAllStringFunc(config, func(match string) string {
		secrets++
		return fmt.Sprintf("{file: %q}", WriteFile(t, o.dir, fmt.Sprint("secret-", secrets), literalSecret.FindStringSubmatch(match)[1]))
	})
	o.ConfigFile = WriteFile(t, o.dir, "offshoot.yaml", config)
}

// SourceConfig is the sources section of a configuration with one source. More keys of it may follow.
func SourceConfig(forgeType, forgeURL, owner, token string, more ...string) string {
	keys := []string{
		"name: " + Source, "type: " + forgeType, "url: " + forgeURL, "owner: " + owner,
		"token: {literal: " + token + "}", "webhookSecret: {literal: " + WebhookSecret + "}",
	}
	return "sources:\n  - " + strings.Join(append(keys, more...), "\n    ")
}

// Call sends a request with Token. In and out are JSON, or nil. A status other than 2xx is an error that holds the body.
func (o *Offshoot) Call(method, path string, in, out any) error {
	return callJSON(method, o.URL+path, "Bearer "+Token, in, out)
}

// Answer is what /params gives.
type Answer struct {
	Parameters []map[string]any
	Warnings   []string
	Excluded   []Exclusion
}

// Exclusion says why a subject has no row.
type Exclusion struct{ Subject, Code, Reason string }

// Params asks /params with a URL query, such as "generator=branches" or "appset=previews".
func (o *Offshoot) Params(query string) (answer Answer, err error) {
	err = o.Call(http.MethodGet, "/params?"+query, nil, &answer)
	return answer, err
}

// WaitExcluded waits until the explanation of REPOSITORY@BRANCH, for an ApplicationSet that has asked, has this text
// in its "CODE: REASON".
func (o *Offshoot) WaitExcluded(t testing.TB, set, subject, text string) (found Exclusion) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s is excluded from %s for %q", subject, set, text), func() error {
		answer, err := o.Params(url.Values{"appset": {set}, "explain": {subject}}.Encode())
		if err != nil {
			return err
		}
		for _, found = range answer.Excluded {
			if strings.Contains(found.Code+": "+found.Reason, text) {
				return nil
			}
		}
		return fmt.Errorf("the answer is %+v", answer)
	})
	return found
}

// WaitRow waits until a row for an ApplicationSet that has asked has this value under a key.
func (o *Offshoot) WaitRow(t testing.TB, set, key, value string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("a row of %s has the %s %s", set, key, value), func() error {
		answer, err := o.Params("appset=" + set)
		if err != nil || slices.ContainsFunc(answer.Parameters, func(row map[string]any) bool { return row[key] == value }) {
			return err
		}
		return fmt.Errorf("the answer is %+v", answer)
	})
}
