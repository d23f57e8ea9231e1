package server_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/offshoot/offshoot/internal/service"
	"github.com/offshoot/offshoot/server"
)

type election struct {
	active atomic.Bool
	leader string
}

func (e *election) Active() bool      { return e.active.Load() }
func (e *election) LeaderURL() string { return e.leader }

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// replica starts an active server with options of the test's own, on the world's forges.
func (w *world) replica(opts server.Options) (c client, deactivate func()) {
	parts, err := service.OpenReader(w.t.Context(), w.config(), service.Options{Transport: w, ArgoCD: new(argoCD)})
	must(w.t, err)
	w.t.Cleanup(parts.Close)
	if opts.Tokens == nil {
		opts.Tokens = []server.Token{{Name: "reader", Secret: func() (string, error) { return reader, nil }}}
	}
	s := server.New(opts)
	return connectTo(w.t, s), s.Activate(parts.Engine, parts.Inventory)
}

func (w *world) webhooks(secret func() (string, error)) map[string]server.Webhook {
	source, err := service.OpenSource(w.config().Sources[0], w, nil)
	must(w.t, err)
	return map[string]server.Webhook{"acme": {Source: source.Source, Secret: secret}, "plain": {Secret: secret}}
}

func standby(t *testing.T, peer http.RoundTripper) client {
	return connectTo(t, server.New(server.Options{Election: &election{leader: "http://active.test/"}, Peer: peer}))
}

func TestStandby_passesRequestsOn(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		hold, _, _ := w.hold()
		c := standby(t, w.transport)
		for route, operation := range operations() {
			if r := c.do(w.sound(route, admin, hold)); r.code >= http.StatusMultipleChoices {
				t.Errorf("%s gives %d %s", route, r.code, r.body)
			}
			if takesToken(operation) {
				c.do(w.sound(route, "wrong", hold)).is(http.StatusUnauthorized)
			}
		}
		w.wantHolds(team, "cluster lima")
		if direct, passed := w.ask(team, "set", branchesQuery), c.ask(team, "set", branchesQuery); direct.body != passed.body {
			t.Errorf("the standby gives %s", passed.body)
		}
		c.ask(team, "set", zenithBranches).is(http.StatusForbidden)
		c.get(reader, "/params?generator=clusters&selector=env%3Ddev&format=table").shows("oslo").hides("lima")
		c.do(c.request(reader, http.MethodHead, "/status", "")).is(http.StatusOK)

		chunked := c.request(reader, http.MethodPost, "/params", clustersQuery)
		chunked.ContentLength = -1
		c.do(chunked).gives("lima", "oslo")
		chunked.Body = io.NopCloser(endless{})
		c.do(chunked).is(http.StatusRequestEntityTooLarge)

		c.get("", "/readyz").is(http.StatusOK, "standby")
		c.get("", "/metrics").shows("offshoot_active 0").hides("offshoot_holds")
	})
}

func TestStandby_withoutASoundActiveReplicaGives503(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		stranger := connectTo(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
		var circle client
		circle = standby(t, transport(func(req *http.Request) (*http.Response, error) { return circle.transport.RoundTrip(req) }))
		for name, c := range map[string]client{
			"none is elected":                  connectTo(t, server.New(server.Options{Election: new(election)})),
			"it is down":                       standby(t, transport(func(*http.Request) (*http.Response, error) { return nil, errors.New("refused") })),
			"another program has its address":  standby(t, stranger.transport),
			"each thinks that the other is it": circle,
			"it hangs": standby(t, transport(func(req *http.Request) (*http.Response, error) {
				<-req.Context().Done()
				return nil, req.Context().Err()
			})),
			"its answer is cut": standby(t, transport(func(req *http.Request) (*http.Response, error) {
				resp, err := w.transport.RoundTrip(req)
				if err == nil {
					defer resp.Body.Close()
					whole, _ := io.ReadAll(resp.Body)
					cut := *resp
					cut.Body = io.NopCloser(strings.NewReader(string(whole[:len(whole)/2])))
					return &cut, nil
				}
				return nil, err
			})),
		} {
			started := time.Now()
			r := c.ask(reader, "set", branchesQuery)
			if r.code != http.StatusServiceUnavailable || time.Since(started) >= 30*time.Second {
				t.Errorf("when %s: %d %s after %s, and Argo CD waits 30s", name, r.code, r.body, time.Since(started))
			}
			c.get("", "/healthz").is(http.StatusOK)
		}
	})
}

func TestReplica_thatLosesItsPlaceWhileAnsweringGives503(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.acme.SetLatency(time.Second)
		elected := new(election)
		elected.active.Store(true)
		c, deactivate := w.replica(server.Options{Election: elected})
		time.AfterFunc(time.Second/2, func() { elected.active.Store(false) })
		c.ask(reader, "set", branchesQuery).is(http.StatusServiceUnavailable, "stopped being the active one")
		c.ask(reader, "set", branchesQuery).is(http.StatusServiceUnavailable, "no replica is active")

		elected.active.Store(true)
		c.ask(reader, "set", branchesQuery).is(http.StatusOK)
		time.AfterFunc(time.Second/2, deactivate)
		c.ask(reader, "other", addonsQuery).is(http.StatusServiceUnavailable, "stopped being the active one")
	})
}

func TestReadyz_failsWhileDraining(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := server.New(server.Options{Election: &election{leader: "http://active.test"}, Peer: w.transport})
		c := connectTo(t, s)
		c.get("", "/readyz").is(http.StatusOK)
		s.Drain()
		c.get("", "/readyz").is(http.StatusServiceUnavailable, "shutting down")
		c.get("", "/healthz").is(http.StatusOK)
		c.ask(reader, "set", clustersQuery).gives("lima", "oslo")
	})
}
