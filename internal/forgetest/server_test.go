package forgetest

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const branchesPath = "/api/v1/repos/acme/api/branches"

func fetch(t *testing.T, transport http.RoundTripper, address string) (status int, err error) {
	t.Helper()
	resp, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, err = io.ReadAll(resp.Body)
	return resp.StatusCode, err
}

func TestFault_spoilsOnlyWhatItMatches(t *testing.T) {
	f := New(Gitea, "acme")
	f.Create("api").Push("main", nil)
	f.Create("web").Push("main", nil)
	f.Break(Fault{Op: OpBranches, Repository: "api", Page: 2, Times: 2, Status: http.StatusTeapot})
	var got []int
	for _, path := range []string{
		branchesPath, "/api/v1/repos/acme/web/branches?page=2", "/api/v1/repos/acme/api/pulls?page=2",
		branchesPath + "?page=2", branchesPath + "?page=2", branchesPath + "?page=2",
	} {
		status, _ := fetch(t, f.RoundTripper(), URL+path)
		got = append(got, status)
	}
	if !slices.Equal(got, []int{200, 200, 200, 418, 418, 200}) || f.CallCount() != len(got) {
		t.Errorf("got %v, and %d calls", got, f.CallCount())
	}
}

func TestFault_cutBodyIsTheSameOverASocket(t *testing.T) {
	f := New(Gitea, "acme")
	f.Create("api").Push("main", nil)
	f.Break(Fault{CutBody: true})
	server := httptest.NewServer(f)
	defer server.Close()
	for _, transport := range []http.RoundTripper{f.RoundTripper(), server.Client().Transport} {
		if _, err := fetch(t, transport, server.URL+branchesPath); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%T: got %v", transport, err)
		}
	}
}

func TestQuota_refusesUntilTheWindowEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := New(Gitea, "acme")
		f.Create("api")
		f.SetQuota(2, time.Minute)
		f.SetLatency(20 * time.Second)
		for i, want := range []int{200, 200, 429, 200} {
			if got, _ := fetch(t, f.RoundTripper(), URL+branchesPath); got != want {
				t.Errorf("call %d: got %d, want %d", i, got, want)
			}
		}
	})
}
