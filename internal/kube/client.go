package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

// callTimeout bounds every call but a watch, including the reading of its answer.
const callTimeout = time.Minute

// Resource is a kind of object.
type Resource struct {
	Group, Version string
	// Name is the plural that paths and RBAC rules use.
	Name string
}

// The built-in resources that we use.
var (
	ConfigMaps = Resource{"", "v1", "configmaps"}
	Secrets    = Resource{"", "v1", "secrets"}
	Leases     = Resource{"coordination.k8s.io", "v1", "leases"}
)

// In narrows the resource to a namespace. The empty one means all.
func (r Resource) In(namespace string) Collection { return Collection{r, namespace} }

// Collection is the objects of one resource in one namespace, or in all.
type Collection struct {
	Resource
	Namespace string
}

func (c Collection) path(name string) string {
	path := "/apis/" + c.Group + "/" + c.Version
	if c.Group == "" {
		path = "/api/" + c.Version
	}
	if c.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(c.Namespace)
	}
	path += "/" + c.Name
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

// Meta is the part of an object's metadata that we write.
type Meta struct {
	Name            string            `json:"name"`
	Namespace       string            `json:"namespace,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
}

// ConfigMap is the Kubernetes object of that name.
type ConfigMap struct {
	Meta       Meta              `json:"metadata"`
	Immutable  bool              `json:"immutable,omitempty"`
	Data       map[string]string `json:"data,omitempty"`
	BinaryData map[string][]byte `json:"binaryData,omitempty"`
}

// Client calls one API server. It neither throttles nor retries, and is safe for concurrent use.
type Client struct {
	base string
	http *http.Client
}

// New makes a client without calling the server.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "offshoot"
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("read the Kubernetes address: %w", err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("read the Kubernetes credentials: %w", err)
	}
	return &Client{base: strings.TrimRight(base.String(), "/"), http: client}, nil
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, from Collection, name string, into any) error {
	return c.call(ctx, http.MethodGet, from.path(name), nil, into)
}

// Create adds an object, and gives ErrConflict when its name is taken. into, if not nil, receives it as stored.
func (c *Client) Create(ctx context.Context, in Collection, object, into any) error {
	return c.call(ctx, http.MethodPost, in.path(""), object, into)
}

// Update replaces an object, and gives ErrConflict when its resourceVersion is not the present one.
func (c *Client) Update(ctx context.Context, in Collection, name string, object, into any) error {
	return c.call(ctx, http.MethodPut, in.path(name), object, into)
}

// Patch applies a JSON merge patch.
func (c *Client) Patch(ctx context.Context, in Collection, name string, patch any) error {
	return c.call(ctx, http.MethodPatch, in.path(name), patch, nil)
}

// Delete removes an object.
func (c *Client) Delete(ctx context.Context, from Collection, name string) error {
	return c.call(ctx, http.MethodDelete, from.path(name), nil, nil)
}

func (c *Client) call(ctx context.Context, method, path string, object, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, method, path, "application/json", object)
	if err != nil {
		return err
	}
	defer body.Close()
	if into != nil {
		if err := json.NewDecoder(body).Decode(into); err != nil {
			return fmt.Errorf("read the answer of Kubernetes: %w", err)
		}
	}
	_, _ = io.Copy(io.Discard, body) // lets the connection be used again
	return nil
}

// open sends a request and returns the body of a successful answer.
func (c *Client) open(ctx context.Context, method, path, accept string, object any) (io.ReadCloser, error) {
	var payload []byte
	if object != nil {
		var err error
		if payload, err = json.Marshal(object); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, unreachable(err)
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, refusal(resp)
	}
	return resp.Body, nil
}
