package github_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/scm"
	"github.com/offshoot/offshoot/scm/github"
)

var appKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func appPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())}))
}

func install(f *forgetest.Forge, installation int64) {
	f.InstallApp(forgetest.GitHubApp{ID: 5, InstallationID: installation, Key: &appKey().PublicKey})
}

// appScenario has an App with the ID 5 installed as 70, and a function that lists as the given App.
func appScenario(t *testing.T, app github.App, test func(t *testing.T, f *forgetest.Forge, list func() error)) {
	scenario(t, func(t *testing.T, f *forgetest.Forge, _ *github.Source) {
		install(f, 70)
		s := must(github.New(github.Config{URL: forgetest.URL, Owner: "acme", Client: client(f.RoundTripper()), App: &app}))
		test(t, f, func() error {
			_, err := s.List(t.Context(), scm.ListOptions{})
			return err
		})
	})
}

func answered(f *forgetest.Forge, status int) (n int) {
	for _, c := range f.Calls() {
		if c.Status == status {
			n++
		}
	}
	return n
}

func TestApp_renewsWithNoGapThoughRenewalsFail(t *testing.T) {
	appScenario(t, github.App{ID: 5, PrivateKey: text(appPEM())}, func(t *testing.T, f *forgetest.Forge, list func() error) {
		for minute := range 130 {
			// One outage spans the time to renew, and the other the end of a token's life.
			switch minute {
			case 40, 105:
				f.Break(forgetest.Fault{Op: forgetest.OpOther, Status: http.StatusServiceUnavailable})
			case 57, 125:
				f.Repair()
			}
			var callers sync.WaitGroup
			for range 4 {
				callers.Go(func() { is(t, list(), nil) })
			}
			callers.Wait()
			time.Sleep(time.Minute)
		}
		equal(t, "tokens made", answered(f, http.StatusCreated), 3)
		equal(t, "calls with an expired token", answered(f, http.StatusUnauthorized), 0)
	})
}

func TestApp_followsANewInstallationOfAUser(t *testing.T) {
	appScenario(t, github.App{ID: 5, PrivateKey: text(appPEM())}, func(t *testing.T, f *forgetest.Forge, list func() error) {
		f.SetUser(true)
		is(t, list(), nil)
		install(f, 71)
		is(t, list(), nil)
		equal(t, "tokens made", answered(f, http.StatusCreated), 2)
	})
}

func TestApp_keyForms(t *testing.T) {
	for _, key := range []string{
		"\ufeff" + strings.ReplaceAll(appPEM(), "\n", "\r\n"),
		strings.ReplaceAll(appPEM(), "\n", `\n`),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(appKey()))})),
	} {
		appScenario(t, github.App{ID: 5, InstallationID: 70, PrivateKey: text(key)}, func(t *testing.T, f *forgetest.Forge, list func() error) {
			is(t, list(), nil)
			equal(t, "calls, with no look-up of the installation", f.CallCount(), 2)
		})
	}
}

func TestApp_refusalsSayWhatToFix(t *testing.T) {
	for want, app := range map[string]github.App{
		"not an RSA private key": {ID: 5, PrivateKey: text("ghp_token")},
		"refuses its signature":  {ID: 6, PrivateKey: text(appPEM())},
		"no such installation":   {ID: 5, InstallationID: 71, PrivateKey: text(appPEM())},
	} {
		appScenario(t, app, func(t *testing.T, f *forgetest.Forge, list func() error) {
			for range 3 {
				if err := list(); !errors.Is(err, scm.ErrDenied) || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want a refusal with %q", err, want)
				}
			}
			if f.CallCount() > 1 {
				t.Errorf("tried %d times in a row", f.CallCount())
			}
		})
	}
}
