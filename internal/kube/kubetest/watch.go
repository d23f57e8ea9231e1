package kubetest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offshoot/offshoot/internal/kube"
)

// Names lists the objects of a resource in a namespace, sorted.
func (s *Server) Names(resource, namespace string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for k := range s.objects {
		if k.resource == resource && k.namespace == namespace {
			names = append(names, k.name)
		}
	}
	slices.Sort(names)
	return names
}

// Expire forgets the changes so far, which ends every watch with an error that demands a new list.
func (s *Server) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, event{object: &object{}})
	s.expired = s.version()
	s.wake()
}

func (s *Server) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// selects knows the label selectors that we use: KEY=VALUE, joined by commas.
func selects(r *http.Request, p kube.Permission, o *object) bool {
	if o.resource != p.Name || p.Namespace != "" && o.namespace != p.Namespace || p.Object != "" && o.name != p.Object {
		return false
	}
	for term := range strings.SplitSeq(r.URL.Query().Get("labelSelector"), ",") {
		if name, value, _ := strings.Cut(term, "="); o.labels[name] != value {
			return false
		}
	}
	return true
}

func (s *Server) list(r *http.Request, p kube.Permission) *http.Response {
	// Later pages keep the first one's version, so that a watch replays what changed in between.
	version, after, continued := strings.Cut(r.URL.Query().Get("continue"), " ")
	if !continued {
		version = strconv.Itoa(s.version())
	}
	id := func(o *object) string { return o.namespace + "/" + o.name }
	var page []*object
	for _, o := range s.objects {
		if id(o) > after && selects(r, p, o) {
			page = append(page, o)
		}
	}
	slices.SortFunc(page, func(a, b *object) int { return strings.Compare(id(a), id(b)) })
	meta := map[string]string{"resourceVersion": version}
	if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > 0 && len(page) > limit {
		page = page[:limit]
		meta["continue"] = version + " " + id(page[limit-1])
	}
	var items []any
	for _, o := range page {
		if strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata") {
			items = append(items, map[string]any{"metadata": kube.Meta{Name: o.name, Labels: o.labels}})
		} else {
			items = append(items, o.json)
		}
	}
	return answer(map[string]any{"kind": "List", "metadata": meta, "items": items})
}

func (s *Server) watch(r *http.Request, p kube.Permission) *http.Response {
	seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	seconds, _ := strconv.Atoi(r.URL.Query().Get("timeoutSeconds"))
	body, w := io.Pipe()
	go func() {
		end := time.After(time.Duration(seconds) * time.Second)
		defer func() { w.CloseWithError(r.Context().Err()) }()
		for {
			s.mu.Lock()
			events, changed, expired := s.events[seen-1:], s.changed, seen < s.expired
			s.mu.Unlock()
			if expired {
				fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","metadata":{},"status":"Failure","code":410}}`)
				return
			}
			for _, e := range events {
				if seen++; selects(r, p, e.object) {
					fmt.Fprintf(w, `{"type":%q,"object":%s}`+"\n", e.kind, e.json)
				}
			}
			select {
			case <-changed:
			case <-end:
				return
			case <-r.Context().Done():
				return
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}
}
