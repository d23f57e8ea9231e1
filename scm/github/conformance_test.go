package github_test

import (
	"net/http"
	"testing"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/internal/forgetest/conformance"
	"github.com/offshoot/offshoot/scm"
	"github.com/offshoot/offshoot/scm/github"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Forge{
		Kind: forgetest.GitHub,
		New: func(url, owner string, client *http.Client, token func() (string, error)) (scm.Source, error) {
			return github.New(github.Config{URL: url, Owner: owner, Client: client, Token: token})
		},
	})
}
