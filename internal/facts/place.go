package facts

import (
	"net/url"
	"strings"
)

// Place reduces a web or clone URL to host/path, which is the same for its HTTPS and SSH forms and holds no
// credential.
func Place(address string) string {
	if !strings.Contains(address, "://") {
		// The scp form, user@host:path.
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname() + strings.TrimSuffix(strings.TrimRight(u.Path, "/"), ".git"))
}
