package forgetest

import (
	"net/http"
	"time"

	"github.com/offshoot/offshoot/scm"
)

// Kind is a forge's dialect. Its value is the type of the source that reads it.
type Kind string

// The dialects.
const (
	GitLab          Kind = "gitlab"
	GitHub          Kind = "github"
	Gitea           Kind = "gitea"
	Bitbucket       Kind = "bitbucket"
	BitbucketServer Kind = "bitbucketServer"
)

// A dialect shows the model as one forge does. Its handlers and methods run with the forge's lock held.
type dialect interface {
	routes() []route
	// repositoryID is the ID by which a source knows r. It reads nothing that changes.
	repositoryID(r *Repo) string
	// failure is the forge's error document for a status.
	failure(status int) reply
	// rateLimited is the forge's refusal when the quota of c.resource is spent.
	rateLimited(c *call, reset time.Time) reply
	// quotaHeaders reports the quota of c.resource.
	quotaHeaders(c *call, header http.Header, limit, remaining int, reset time.Time)
	// deliver builds the webhook for an event in r, from the state of r.
	deliver(r *Repo, event scm.Event, secret string) Delivery
}

func newDialect(f *Forge) dialect {
	switch f.kind {
	case GitLab:
		return &gitlab{Forge: f}
	case GitHub:
		return &github{Forge: f}
	case Gitea:
		return gitea{f}
	case Bitbucket:
		return bitbucket{f}
	case BitbucketServer:
		return bitbucketServer{f}
	}
	panic("forgetest: unknown kind " + f.kind)
}

// route is one endpoint. Its pattern is that of http.ServeMux.
type route struct {
	pattern string
	op      Op
	handle  func(*call) reply
	// public skips the check of the token, for a handler that has its own.
	public bool
}

// reply is what a handler answers. The body is sent as it is when it is a []byte, and else as JSON. It is encoded
// after the lock is released, so it must not point into the model.
type reply struct {
	status int
	header http.Header
	body   any
	// etag adds an ETag, and answers a matching If-None-Match with a 304.
	etag bool
}

// object is a JSON object in a reply.
type object = map[string]any

func respond(status int, body any) reply {
	return reply{status: status, header: http.Header{}, body: body}
}

func (r reply) with(name, value string) reply {
	r.header.Set(name, value)
	return r
}

// each converts items, and gives [] and not null for none.
func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
