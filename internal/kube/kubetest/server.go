package kubetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/offshoot/offshoot/internal/kube"
)

// Server holds the objects. It is safe for concurrent use.
type Server struct {
	mu      sync.Mutex
	objects map[key]*object
	// events holds every change. The one at index i has the resourceVersion i+2.
	events  []event
	expired int
	changed chan struct{}
	deny    func(kube.Permission) bool
}

type key struct{ resource, namespace, name string }

type object struct {
	key
	version string
	labels  map[string]string
	json    json.RawMessage
}

type event struct {
	kind kube.EventType
	*object
}

// New returns an empty server that allows everything.
func New() *Server {
	return &Server{objects: map[key]*object{}, changed: make(chan struct{})}
}

// Hook stands between a client and the server, to inject faults. serve lets the server handle the request.
type Hook func(r *http.Request, serve func() *http.Response) (*http.Response, error)

// Config reaches the server in memory.
func (s *Server) Config() *rest.Config {
	return s.Hooked(func(_ *http.Request, serve func() *http.Response) (*http.Response, error) { return serve(), nil })
}

// Hooked reaches the server through a hook.
func (s *Server) Hooked(hook Hook) *rest.Config {
	return &rest.Config{Host: "http://kubernetes.invalid", Transport: transport{s, hook}}
}

type transport struct {
	server *Server
	hook   Hook
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return t.hook(r, func() *http.Response { return t.server.serve(r) })
}

// ServeHTTP lets another process reach the server.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resp := s.serve(r)
	defer resp.Body.Close()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(resp.StatusCode)
	for buf := make([]byte, 1<<15); ; {
		_ = http.NewResponseController(w).Flush()
		n, err := resp.Body.Read(buf)
		if _, failed := w.Write(buf[:n]); failed != nil || err != nil {
			return
		}
	}
}

// Deny refuses from now on what the function picks.
func (s *Server) Deny(deny func(kube.Permission) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deny = deny
}

// Put creates or replaces an object, given as JSON.
func (s *Server) Put(resource, document string) {
	var fields map[string]any
	if err := json.Unmarshal([]byte(document), &fields); err != nil {
		panic(err)
	}
	meta := metaOf([]byte(document))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write(key{resource, meta.Namespace, meta.Name}, fields)
}

// Get returns an object as JSON, or "".
func (s *Server) Get(resource, namespace, name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.objects[key{resource, namespace, name}]; o != nil {
		return string(o.json)
	}
	return ""
}

// Delete removes an object, if it exists.
func (s *Server) Delete(resource, namespace, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.objects[key{resource, namespace, name}]; o != nil {
		s.remove(o)
	}
}

func (s *Server) serve(r *http.Request) *http.Response {
	p := permission(r)
	body, _ := io.ReadAll(r.Body)
	var fields map[string]any
	_ = json.Unmarshal(body, &fields)
	k := key{p.Name, p.Namespace, p.Object}
	if p.Verb == "create" {
		k.name = metaOf(body).Name
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	present := s.objects[k]
	switch {
	case p.Name == "selfsubjectaccessreviews":
		return s.review(body)
	case s.deny != nil && s.deny(p):
		return Refuse(http.StatusForbidden, "forbidden: cannot "+p.String())
	case p.Verb == "list":
		return s.list(r, p)
	case p.Verb == "watch":
		return s.watch(r, p)
	case len(body) > (1<<20)*4/3:
		return Refuse(http.StatusUnprocessableEntity, "the object is above 1 MiB")
	case p.Verb == "create" && present != nil:
		return Refuse(http.StatusConflict, fmt.Sprintf("%s %q already exists", k.resource, k.name))
	case p.Verb != "create" && present == nil:
		return Refuse(http.StatusNotFound, fmt.Sprintf("%s %q not found", k.resource, k.name))
	case p.Verb == "get":
		return answer(present.json)
	case p.Verb == "delete":
		s.remove(present)
		return answer(present.json)
	case p.Verb == "patch":
		var patched map[string]any
		_ = json.Unmarshal(present.json, &patched)
		fields = merge(patched, fields)
	case p.Verb == "update":
		if version := metaOf(body).ResourceVersion; version != "" && version != present.version {
			return Refuse(http.StatusConflict, "the object has been modified")
		}
	}
	return answer(s.write(k, fields).json)
}

// permission says what a request needs, as RBAC sees it.
func permission(r *http.Request) (p kube.Permission) {
	parts := strings.Split(r.URL.Path, "/")[1:]
	if parts[0] == "apis" {
		p.Group, parts = parts[1], parts[1:]
	}
	p.Version, parts = parts[1], parts[2:]
	if parts[0] == "namespaces" {
		p.Namespace, parts = parts[1], parts[2:]
	}
	p.Name = parts[0]
	p.Verb = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[r.Method]
	if len(parts) > 1 {
		p.Object = parts[1]
	} else if p.Verb == "get" {
		p.Verb, p.Object = "list", strings.TrimPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=")
		if r.URL.Query().Has("watch") {
			p.Verb = "watch"
		}
	}
	return p
}

func (s *Server) review(body []byte) *http.Response {
	var review struct {
		Spec struct {
			ResourceAttributes struct{ Group, Resource, Namespace, Name, Verb string }
		}
	}
	_ = json.Unmarshal(body, &review)
	a := review.Spec.ResourceAttributes
	p := kube.Resource{Group: a.Group, Name: a.Resource}.In(a.Namespace).Permissions(a.Name, a.Verb)[0]
	return answer(map[string]any{"status": map[string]bool{"allowed": s.deny == nil || !s.deny(p)}})
}

func (s *Server) version() int { return len(s.events) + 1 }

func (s *Server) write(k key, fields map[string]any) *object {
	kind := kube.Modified
	if s.objects[k] == nil {
		kind = kube.Added
	}
	s.objects[k] = s.record(kind, k, fields)
	return s.objects[k]
}

func (s *Server) remove(o *object) {
	var fields map[string]any
	_ = json.Unmarshal(o.json, &fields)
	delete(s.objects, o.key)
	s.record(kube.Deleted, o.key, fields)
}

func (s *Server) record(kind kube.EventType, k key, fields map[string]any) *object {
	o := &object{key: k, version: strconv.Itoa(s.version() + 1), labels: map[string]string{}}
	meta := fields["metadata"].(map[string]any)
	meta["namespace"], meta["resourceVersion"] = k.namespace, o.version
	if meta["creationTimestamp"] == nil {
		meta["creationTimestamp"] = time.Now().UTC().Format(time.RFC3339)
	}
	labels, _ := meta["labels"].(map[string]any)
	for name, value := range labels {
		o.labels[name] = value.(string)
	}
	o.json, _ = json.Marshal(fields)
	s.events = append(s.events, event{kind, o})
	s.wake()
	return o
}

func metaOf(document []byte) kube.Meta {
	var o struct{ Metadata kube.Meta }
	_ = json.Unmarshal(document, &o)
	return o.Metadata
}

func merge(into, patch map[string]any) map[string]any {
	if into == nil {
		into = map[string]any{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(into, name)
		case map[string]any:
			inner, _ := into[name].(map[string]any)
			into[name] = merge(inner, value)
		default:
			into[name] = value
		}
	}
	return into
}

// Refuse is the answer of a server that refuses a request.
func Refuse(code int, message string) *http.Response {
	resp := answer(map[string]any{"kind": "Status", "status": "Failure", "code": code, "message": message})
	resp.StatusCode = code
	return resp
}

func answer(document any) *http.Response {
	body, _ := json.Marshal(document)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}
}
