package forgetest

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/offshoot/offshoot/scm"
)

// gitea follows Gitea 1.25.
type gitea struct{ *Forge }

func (g gitea) routes() []route { return nil }

func (g gitea) repositoryID(r *Repo) string { return strconv.Itoa(r.id) }

func (g gitea) failure(status int) reply {
	return respond(status, object{"message": strings.ToLower(http.StatusText(status)), "url": URL + "/api/swagger"})
}

// rateLimited is the refusal of a proxy, as Gitea has no limit of its own.
func (g gitea) rateLimited(c *call, reset time.Time) reply {
	return respond(http.StatusTooManyRequests, fmt.Appendf(nil, "Too many requests (request %d)", g.next())).
		with("Retry-After", strconv.Itoa(c.secondsUntil(reset)))
}

func (g gitea) quotaHeaders(*call, http.Header, int, int, time.Time) {}

func (g gitea) deliver(*Repo, scm.Event, string) Delivery { return Delivery{} }
