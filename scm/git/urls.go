package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

// urlList is the catalog of configured URLs. An ID is the URL without credentials.
type urlList struct {
	repos []scm.Repository
	byID  map[string]repository
}

func newURLList(cfg Config) (*urlList, error) {
	l := &urlList{byID: map[string]repository{}}
	web := githttp.NewClient(forgehttp.OrDefault(cfg.Client))
	var names [][]string
	for i, address := range cfg.URLs {
		id, endpoint, err := parseURL(address)
		if err == nil && l.byID[id] != nil {
			err = errors.New("it is listed twice")
		}
		if err != nil {
			// By its place, as the text may hold a password.
			return nil, fmt.Errorf("urls: item %d: %w", i+1, err)
		}
		switch endpoint.Protocol {
		case "file":
			l.byID[id] = onDisk(endpoint.Path)
		case "ssh":
			l.byID[id] = newRemote(gitssh.DefaultClient, endpoint, cfg.Token)
		default:
			l.byID[id] = newRemote(web, endpoint, cfg.Token)
		}
		full := strings.Trim(strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git"), "/")
		names = append(names, []string{path.Base(full), full, path.Join(endpoint.Host, full), id})
		organization := strings.TrimPrefix(path.Dir("/"+full), "/")
		l.repos = append(l.repos, scm.Repository{ID: id, Organization: organization, SSHURL: id, HTTPSURL: id})
	}
	for i, name := range shortestDistinct(names) {
		l.repos[i].Path = name
	}
	return l, nil
}

// shortestDistinct picks for each repository the first of its names that no other one has, or else the last, its ID.
func shortestDistinct(names [][]string) []string {
	users := map[string]int{}
	for _, choices := range names {
		for _, name := range slices.Compact(slices.Clone(choices)) {
			users[name]++
		}
	}
	picked := make([]string, len(names))
	for i, choices := range names {
		picked[i] = choices[len(choices)-1]
		if at := slices.IndexFunc(choices, func(name string) bool { return users[name] == 1 }); at >= 0 {
			picked[i] = choices[at]
		}
	}
	return picked
}

var errURL = errors.New("it must be an http, https, ssh or file URL of a repository, or USER@HOST:PATH")

func parseURL(address string) (id string, endpoint *transport.Endpoint, err error) {
	endpoint, err = transport.NewEndpoint(address)
	if err != nil || strings.Trim(endpoint.Path, "/") == "" {
		return "", nil, errURL
	}
	if !strings.Contains(address, "://") {
		if endpoint.Protocol != "ssh" {
			return "", nil, errURL
		}
		return address, endpoint, nil
	}
	u, err := url.Parse(address)
	if err != nil || u.RawQuery != "" || u.Fragment != "" || (u.Scheme == "file") != (u.Host == "") {
		return "", nil, errURL
	}
	switch u.Scheme {
	case "http", "https", "file":
		u.User = nil
	case "ssh":
		if u.User != nil {
			u.User = url.User(u.User.Username())
		}
	default:
		return "", nil, errURL
	}
	return u.String(), endpoint, nil
}

func (l *urlList) list(context.Context) ([]scm.Repository, error) { return l.repos, nil }

func (l *urlList) find(id string) (scm.Repository, repository, error) {
	i := slices.IndexFunc(l.repos, func(r scm.Repository) bool { return r.ID == id })
	if i < 0 {
		return scm.Repository{}, nil, fmt.Errorf("%w: it is not among the configured URLs", scm.ErrNotFound)
	}
	return l.repos[i], l.byID[id], nil
}
