package forgehttp

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/offshoot/offshoot/scm"
)

const base = "https://forge.test"

// script is a forge in memory. It is told the number of each call, from 1.
type script struct {
	calls  atomic.Int32
	answer func(n int, req *http.Request) (reply, error)
}

func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	r, err := s.answer(int(s.calls.Add(1)), req)
	if err != nil {
		return nil, err
	}
	return r.response(req), nil
}

// answer makes a reply from a status, a body, and headers as pairs.
func answer(status int, body string, headers ...string) reply {
	r := reply{status: status, header: http.Header{}, body: []byte(body)}
	for pair := range slices.Chunk(headers, 2) {
		r.header.Set(pair[0], pair[1])
	}
	return r
}

type client struct {
	*script
	*Transport
	API
}

func newClient(t *testing.T, opts Options, answer func(int, *http.Request) (reply, error)) client {
	t.Helper()
	s := &script{answer: answer}
	opts.Base = s
	transport, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return client{s, transport, API{Base: base, Client: transport.Client()}}
}

func (c client) get(ctx context.Context, path string) (string, error) {
	body, _, err := c.Get(ctx, path, nil)
	return string(body), err
}

func (c client) graphQL(query string) error {
	resp, err := c.API.Client.Post(base+"/graphql", "application/json", io.NopCloser(strings.NewReader(query)))
	if err != nil {
		return Cause(err)
	}
	return resp.Body.Close()
}

// bubble is t.Run on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestTransport_retries(t *testing.T) {
	reset := &net.OpError{Op: "read", Source: &net.TCPAddr{Port: 54321}, Err: syscall.ECONNRESET}
	for name, c := range map[string]struct {
		failure  reply
		err      error
		attempts int
		want     []int
	}{
		"5xx":            {failure: answer(502, ""), want: []int{502, 502, 502}},
		"cut connection": {err: reset, want: []int{0, 0, 0}},
		"told not to":    {failure: answer(502, ""), attempts: 1, want: []int{502}},
		"4xx":            {failure: answer(403, ""), want: []int{403}},
	} {
		bubble(t, name, func(t *testing.T) {
			var statuses []int
			forge := newClient(t, Options{OnCall: func(status int) { statuses = append(statuses, status) }},
				func(int, *http.Request) (reply, error) { return c.failure, c.err })
			_, err := forge.get(WithLimits(t.Context(), Limits{Attempts: c.attempts}), "/x")
			if err == nil || strings.Contains(err.Error(), "54321") || !slices.Equal(statuses, c.want) {
				t.Errorf("got %v after %v", err, statuses)
			}
		})
	}
	bubble(t, "a POST is sent whole again", func(t *testing.T) {
		var bodies []string
		forge := newClient(t, Options{}, func(n int, req *http.Request) (reply, error) {
			body, err := io.ReadAll(req.Body)
			bodies = append(bodies, string(body))
			return answer([]int{503, 200}[n-1], "{}"), err
		})
		if err := forge.graphQL("query"); err != nil || !slices.Equal(bodies, []string{"query", "query"}) {
			t.Errorf("got %v after %q", err, bodies)
		}
	})
	bubble(t, "a time-out is not repeated", func(t *testing.T) {
		forge := newClient(t, Options{}, func(_ int, req *http.Request) (reply, error) {
			<-req.Context().Done()
			return reply{}, req.Context().Err()
		})
		if _, err := forge.get(t.Context(), "/x"); !errors.Is(err, ErrTimeout) || forge.calls.Load() != 1 {
			t.Errorf("got %v after %d calls", err, forge.calls.Load())
		}
	})
}

func TestTransport_boundsCallsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		forge := newClient(t, Options{Concurrency: 3}, func(int, *http.Request) (reply, error) {
			<-release
			return answer(429, "", "Retry-After", "60"), nil
		})
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				if _, err := forge.get(t.Context(), "/x"); !errors.Is(err, ErrRateLimited) {
					t.Errorf("got %v", err)
				}
			})
		}
		synctest.Wait()
		close(release)
		callers.Wait()
		if got := forge.calls.Load(); got != 3 {
			t.Errorf("%d calls went out; those that queued must see the refusal", got)
		}
	})
}

func TestTransport_largeBodyIsAnErrorAndNotCut(t *testing.T) {
	forge := newClient(t, Options{}, func(int, *http.Request) (reply, error) { return answer(200, "12345"), nil })
	for size, want := range map[int64]error{5: nil, 4: scm.ErrTooLarge} {
		if _, err := forge.get(WithLimits(t.Context(), Limits{BodySize: size}), "/x"); !errors.Is(err, want) {
			t.Errorf("bound %d: got %v", size, err)
		}
	}
}

func TestClient_redirectsStayWithTheHost(t *testing.T) {
	for location, calls := range map[string]int32{
		"/moved":                       2,
		"/x":                           maxRedirects + 1,
		"https://sso.test/?state=1234": 1,
		"https://forge.test:8443/":     1,
		"http://forge.test/moved":      1,
	} {
		forge := newClient(t, Options{}, func(_ int, req *http.Request) (reply, error) {
			if req.URL.Path == "/x" {
				return answer(302, "", "Location", location), nil
			}
			return answer(200, "ok"), nil
		})
		_, err := forge.get(t.Context(), "/x")
		if forge.calls.Load() != calls || errors.Is(err, scm.ErrUnavailable) == (location == "/moved") || strings.Contains(fmt.Sprint(err), "1234") {
			t.Errorf("%s: got %v after %d calls", location, err, forge.calls.Load())
		}
	}
}

func TestTransport_caFile(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	get := func(pemText string) error {
		var opts Options
		if pemText != "" {
			opts.CAFile = filepath.Join(t.TempDir(), "ca.pem")
			if err := os.WriteFile(opts.CAFile, []byte(pemText), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		transport, err := New(opts)
		if err == nil {
			defer transport.CloseIdleConnections()
			_, _, err = API{Base: server.URL, Client: transport.Client()}.Get(t.Context(), "/", nil)
		}
		return err
	}
	if err := get(""); !errors.Is(err, ErrCertificate) || !strings.Contains(err.Error(), "caFile") {
		t.Errorf("without the file: got %v", err)
	}
	if err := get("no certificate"); err == nil || !strings.Contains(err.Error(), "ca.pem") {
		t.Errorf("with a wrong file: got %v", err)
	}
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	if err := get("\ufeff" + strings.ReplaceAll(certificate, "\n", "\r\n")); err != nil {
		t.Errorf("with the file: got %v", err)
	}
}

// versioned answers with a body that is also its ETag, and counts the 304s.
func versioned(body *string, unchanged *int) func(int, *http.Request) (reply, error) {
	return func(_ int, req *http.Request) (reply, error) {
		if req.Header.Get("If-None-Match") == *body {
			*unchanged++
			return answer(304, ""), nil
		}
		return answer(200, *body, "ETag", *body), nil
	}
}

func TestETag(t *testing.T) {
	var body, token string
	var unchanged int
	forge := newClient(t, Options{}, versioned(&body, &unchanged))
	forge.Token = func() (string, error) { return token, nil }
	for i, step := range []struct {
		path, body, token string
		conditional       bool
	}{
		{"/x", "one", "a", false},
		{"/x", "one", "a", true},
		{"/x", "two", "a", false},
		{"/x", "two", "a", true},
		{"/x", "two", "b", false},
		{"/x?per_page=2", "[{}]", "a", false},
		{"/x?per_page=2", "[{}]", "a", true},
		{"/x?per_page=1", "[{}]", "a", false},
		{"/x?per_page=1", "[{}]", "a", false}, // a full page may have gained a successor
	} {
		body, token, unchanged = step.body, step.token, 0
		if got, err := forge.get(t.Context(), step.path); got != body || (unchanged == 1) != step.conditional {
			t.Errorf("step %d: got %q, %v with %d 304s", i, got, err, unchanged)
		}
	}
}

func TestETag_cacheDropsTheLeastRecentlyUsed(t *testing.T) {
	body, unchanged := strings.Repeat("x", cacheSize/32), 0
	forge := newClient(t, Options{}, versioned(&body, &unchanged))
	cached := func(path string) bool {
		unchanged = 0
		if _, err := forge.get(t.Context(), path); err != nil {
			t.Fatal(err)
		}
		return unchanged == 1
	}
	for i := range 40 {
		cached(fmt.Sprint("/cold/", i))
		if !cached("/hot") && i > 0 {
			t.Fatal("the entry in use was dropped")
		}
	}
	if cached("/cold/0") || forge.cache.size > cacheSize {
		t.Errorf("the cache holds %d bytes", forge.cache.size)
	}
}
