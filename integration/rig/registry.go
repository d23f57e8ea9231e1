package rig

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// Registry is a real image registry, over plain HTTP and open to all.
type Registry struct {
	*Process
	// Host is the start of its images' names.
	Host string
}

// StartRegistry starts an empty registry.
func StartRegistry(t testing.TB) *Registry {
	t.Helper()
	host := FreeAddr(t)
	p := NewProcess(t, "registry", Tool(t, "docker-registry"), answers("http://"+host+"/v2/"), "serve", "config.yaml")
	WriteFile(t, p.dir, "config.yaml", fmt.Sprintf(`
version: 0.1
log: {level: warn, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}
http: {addr: %q}
`, p.dir, host))
	p.Start(t)
	return &Registry{Process: p, Host: host}
}

// Config is the registries section of Offshoot's configuration.
func (r *Registry) Config() string {
	return fmt.Sprintf("registries: [{host: %q, plainHTTP: true}]", r.Host)
}

// Push uploads an image without layers, such as acme/shop at v1, and returns its digest, which no other tag has.
func (r *Registry) Push(t testing.TB, repository, tag string) string {
	t.Helper()
	base := "http://" + r.Host + "/v2/" + repository
	config := fmt.Sprintf(`{"architecture":"amd64","os":"linux","config":{"Labels":{"tag":%q}},"rootfs":{"type":"layers","diff_ids":[]}}`, tag)
	upload := send(t, http.MethodPost, base+"/blobs/uploads/", "", "").Get("Location")
	send(t, http.MethodPut, upload+"&digest="+digest(config), "application/octet-stream", config)

	const mediaType = "application/vnd.oci.image.manifest.v1+json"
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"layers":[],
		"config":{"mediaType":"application/vnd.oci.image.config.v1+json","digest":%q,"size":%d}}`, mediaType, digest(config), len(config))
	send(t, http.MethodPut, base+"/manifests/"+tag, mediaType, manifest)
	return digest(manifest)
}

// Delete removes an image and its tag, as a registry's clean-up does.
func (r *Registry) Delete(t testing.TB, repository, digest string) {
	t.Helper()
	send(t, http.MethodDelete, "http://"+r.Host+"/v2/"+repository+"/manifests/"+digest, "", "")
}

func digest(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func send(t testing.TB, method, url, contentType, body string) http.Header {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	Must(t, err)
	req.Header.Set("Content-Type", contentType)
	resp, err := httpClient.Do(req)
	Must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		t.Fatalf("%s %s: %s", method, url, resp.Status)
	}
	return resp.Header
}
