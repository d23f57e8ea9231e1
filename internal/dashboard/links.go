package dashboard

import (
	"net/url"
	"regexp"
	"strings"
)

// link is text that leads somewhere, unless URL is empty.
type link struct{ Text, URL string }

// webURL parses an address that a forge gave, and returns nil unless it is plainly one of a web page.
func webURL(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return nil
	}
	return u
}

// pageURL returns the address of a web page, and "" for anything else.
func pageURL(address string) string {
	if u := webURL(address); u != nil {
		return u.String()
	}
	return ""
}

// branchPaths holds what each type of source puts between a repository's page and the name of a branch.
var branchPaths = map[string]string{"gitlab": "/-/tree/", "github": "/tree/", "gitea": "/src/branch/", "bitbucket": "/branch/"}

// branchURL returns the page of a branch, or "" where there is none.
func branchURL(sourceType, repository, branch string) string {
	u := webURL(repository)
	switch {
	case u == nil:
		return ""
	case branch == "":
	case sourceType == "bitbucketServer":
		u.RawQuery = url.Values{"at": {"refs/heads/" + branch}}.Encode()
	case branchPaths[sourceType] != "":
		u.Path, u.RawPath = strings.TrimSuffix(u.Path, "/")+branchPaths[sourceType]+branch, ""
	}
	return u.String()
}

var hostName = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)*$`)

// hostURL returns the address of an environment, or "" for a host that is more than a name.
func hostURL(host string) string {
	if !hostName.MatchString(host) {
		return ""
	}
	return "https://" + host + "/"
}
