//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offshoot/offshoot/integration/rig"
)

// balancer stands for the Service in front of the replicas. Only Argo CD calls it, so its log shows what Argo CD was
// told, and when.
type balancer struct {
	url      string
	replicas []*rig.Offshoot
	turn     atomic.Int64

	mu    sync.Mutex
	calls []pluginCall
}

// pluginCall is one call of Argo CD. Its status is 502 when no replica answered.
type pluginCall struct {
	at      time.Time
	status  int
	message string
	// ids holds the id of each row by its appName.
	ids map[string]string
}

func startBalancer(t *testing.T, replicas []*rig.Offshoot) *balancer {
	b := &balancer{replicas: replicas}
	server := httptest.NewServer(&httputil.ReverseProxy{
		// dial ignores this host.
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: r.In.Host}) },
		Transport: &http.Transport{DialContext: b.dial, DisableKeepAlives: true},
		ModifyResponse: func(resp *http.Response) error {
			body, err := io.ReadAll(resp.Body)
			if err != nil {
				return err
			}
			resp.Body = io.NopCloser(bytes.NewReader(body))
			b.note(resp.StatusCode, body)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			b.note(http.StatusBadGateway, nil)
			w.WriteHeader(http.StatusBadGateway)
		},
	})
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

// dial takes the replicas in turn, and passes over one that is down.
func (b *balancer) dial(ctx context.Context, network, _ string) (conn net.Conn, err error) {
	first := int(b.turn.Add(1))
	for i := range b.replicas {
		replica := b.replicas[(first+i)%len(b.replicas)]
		if conn, err = new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(replica.URL, "http://")); err == nil {
			break
		}
	}
	return conn, err
}

func (b *balancer) note(status int, body []byte) {
	var answer struct {
		Message string
		Output  struct {
			Parameters []struct{ AppName, ID string }
		}
	}
	_ = json.Unmarshal(body, &answer) // A body that is not JSON counts as no rows.
	call := pluginCall{at: time.Now(), status: status, message: answer.Message, ids: map[string]string{}}
	for _, row := range answer.Output.Parameters {
		call.ids[row.AppName] = row.ID
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(b.calls, call)
}

// since returns the calls that followed the first n.
func (b *balancer) since(n int) []pluginCall {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls[n:])
}

func (b *balancer) count() int { return len(b.since(0)) }

// waitAsked waits until Argo CD has had three more answers with this status and this text in their message. It
// reconciles a set once at a time, so it has then acted on at least two.
func (b *balancer) waitAsked(t *testing.T, status int, text string) {
	t.Helper()
	from := b.count()
	rig.Eventually(t, fmt.Sprintf("Argo CD is answered %d %s", status, text), func() error {
		matches, last := 0, pluginCall{message: "it has not asked"}
		for _, last = range b.since(from) {
			if last.status == status && strings.Contains(last.message, text) {
				matches++
			}
		}
		if matches < 3 {
			return fmt.Errorf("it was %d times, and the last answer is %d %s", matches, last.status, last.message)
		}
		return nil
	})
}

// describeCalls sums calls up for the test's log.
func describeCalls(calls []pluginCall) string {
	statuses := map[int]int{}
	var longest time.Duration
	for i, call := range calls {
		if statuses[call.status]++; i > 0 {
			longest = max(longest, call.at.Sub(calls[i-1].at))
		}
	}
	return fmt.Sprintf("Argo CD asked %d times, at most %s apart; by status: %v", len(calls), longest.Round(time.Millisecond), statuses)
}

// keepRefreshing makes Argo CD ask over and over, until the test ends. A failing set keeps its refresh annotation, and
// setting that again wakes nobody, so a counter goes with it.
func keepRefreshing(t *testing.T, argo *rig.ArgoCD, set string) {
	object := &v1alpha1.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: rig.Namespace, Name: set}}
	var work sync.WaitGroup
	t.Cleanup(work.Wait)
	work.Go(func() {
		for round := 0; t.Context().Err() == nil; round++ {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true","example.com/round":"%d"}}}`, common.AnnotationApplicationSetRefresh, round)
			if err := argo.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch)); err != nil && t.Context().Err() == nil {
				t.Errorf("refresh %s: %v", set, err)
			}
			time.Sleep(500 * time.Millisecond)
		}
	})
}
