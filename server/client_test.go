package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// client speaks real HTTP to a server, over pipes so that a bubble's clock can run. It holds every response to the
// OpenAPI document.
type client struct {
	t         *testing.T
	transport *http.Transport
}

type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- far:
		return &patientConn{Conn: near, closed: make(chan struct{})}, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// patientConn reports a failed write only once it is closed. A pipe has no buffer, so a refusal that comes before
// the body is read would race with the failure to write that body.
type patientConn struct {
	net.Conn
	closed chan struct{}
	once   sync.Once
}

func (c *patientConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		<-c.closed
	}
	return n, err
}

func (c *patientConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func connect(t *testing.T, serve func(context.Context, net.Listener) error) client {
	listener := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	c := client{t, &http.Transport{DialContext: listener.dial, DisableKeepAlives: true}}
	var serving sync.WaitGroup
	serving.Go(func() { _ = serve(t.Context(), listener) }) // Had it failed, so would every request.
	t.Cleanup(func() {
		serving.Wait()
		// net/http lingers on a connection whose body it has not read.
		wait(time.Second)
	})
	return c
}

func connectTo(t *testing.T, handler http.Handler) client {
	return connect(t, func(ctx context.Context, listener net.Listener) error {
		web := &http.Server{Handler: handler}
		context.AfterFunc(ctx, func() { web.Close() })
		return web.Serve(listener)
	})
}

type row struct {
	ID, AppName, Name, Namespace, SHA, Revision, Addon, Title string
	Cluster                                                   struct{ Server string }
	Params                                                    map[string]string
}

// reply is a response of any route.
type reply struct {
	t      *testing.T
	asked  string
	code   int
	header http.Header
	body   string

	Message    string
	Output     struct{ Parameters []row }
	Parameters []row
	Warnings   []string
	Excluded   []struct{ Subject, Code, Reason string }
	Examples   []struct{ Path string }
	Holds      []struct{ ID, Subject string }
	Queries    []struct {
		Appset, LastAsked, Error string
		Rows                     int
	}
}

func (c client) request(token, method, path, body string) *http.Request {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), method, "http://offshoot.test"+path, strings.NewReader(body))
	must(c.t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req
}

func (c client) do(req *http.Request) reply {
	c.t.Helper()
	resp, err := c.transport.RoundTrip(req)
	must(c.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(c.t, err)
	r := reply{t: c.t, asked: fmt.Sprintf("%s %.200s", req.Method, req.URL.RequestURI()), code: resp.StatusCode, header: resp.Header, body: string(body)}
	if req.Method == http.MethodHead {
		return r
	}
	if err := conforms(req, r); err != nil {
		c.t.Errorf("%s: the %d is not as openapi.yaml says: %.1500v\n%.1500s", r.asked, r.code, err, body)
	}
	if strings.Contains(r.body, "credential-of") {
		c.t.Errorf("%s gives a secret away: %s", r.asked, body)
	}
	if resp.ContentLength != int64(len(body)) || resp.Header.Get("Cache-Control") != "no-store" || resp.Header.Get("X-Content-Type-Options") != "nosniff" {
		c.t.Errorf("%s lacks its length, or may be cached or sniffed: %v", r.asked, resp.Header)
	}
	if resp.Header.Get("Content-Type") == "application/json" {
		must(c.t, json.Unmarshal(body, &r))
		r.Parameters = append(r.Parameters, r.Output.Parameters...)
	}
	return r
}

func (c client) get(token, path string) reply {
	c.t.Helper()
	return c.do(c.request(token, http.MethodGet, path, ""))
}

func (c client) post(token, path, body string) reply {
	c.t.Helper()
	return c.do(c.request(token, http.MethodPost, path, body))
}

func pluginCall(set, query string) string {
	return fmt.Sprintf(`{"applicationSetName": %q, "input": {"parameters": %s}}`, set, query)
}

// ask calls as Argo CD does.
func (c client) ask(token, set, query string) reply {
	c.t.Helper()
	return c.post(token, pluginPath, pluginCall(set, query))
}

func (c client) release(token string, ids ...string) reply {
	c.t.Helper()
	return c.post(token, "/holds/release", `{"ids": ["`+strings.Join(ids, `", "`)+`"]}`)
}

// holds returns the ID of each hold by its subject.
func (c client) holds(token string) map[string]string {
	c.t.Helper()
	ids := map[string]string{}
	for _, h := range c.get(token, "/status").is(http.StatusOK).Holds {
		ids[h.Subject] = h.ID
	}
	return ids
}

// is checks the status, and that the message has each of the texts.
func (r reply) is(code int, texts ...string) reply {
	r.t.Helper()
	if r.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.Message, text) }) {
		r.t.Errorf("%s: got %d %.600s\nwant %d %q", r.asked, r.code, r.body, code, texts)
	}
	return r
}

// gives checks for a 200 with exactly these rows.
func (r reply) gives(names ...string) reply {
	r.t.Helper()
	var got []string
	for _, row := range r.is(http.StatusOK).Parameters {
		got = append(got, row.AppName+row.Name)
	}
	if !slices.Equal(got, names) {
		r.t.Errorf("%s: got the rows %q, want %q", r.asked, got, names)
	}
	return r
}

func (r reply) shows(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%s lacks %q:\n%.3000s", r.asked, text, r.body)
		}
	}
	return r
}

func (r reply) hides(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if at := strings.Index(r.body, text); at >= 0 {
			r.t.Errorf("%s shows %q: %.400s", r.asked, text, r.body[max(0, at-200):])
		}
	}
	return r
}
