package rig

import (
	"net/http/httptest"
	"testing"

	"github.com/offshoot/offshoot/internal/forgetest"
)

// StandIn is a stand-in forge on loopback, for the forges that cannot be run for real.
type StandIn struct {
	*forgetest.Forge
	// URL is its web address, and Token the only one that it accepts.
	URL, Token string
}

// StartStandIn serves a forge whose owner has no repositories yet.
func StartStandIn(t testing.TB, kind forgetest.Kind, owner string) *StandIn {
	s := &StandIn{Forge: forgetest.New(kind, owner), Token: "token-of-the-stand-in"}
	s.SetTokens(s.Token)
	server := httptest.NewServer(s.Forge)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config is the sources section of Offshoot's configuration, as for an Org.
func (s *StandIn) Config(interval string, more ...string) string {
	return SourceConfig(string(s.Kind()), s.URL, s.Owner(), s.Token, append(more, "interval: "+interval)...)
}

// Mirror returns a stand-in that shows the organisation's later repositories and pushes, with their real SHAs and
// with clone URLs that lead to Gitea. So Offshoot reads the stand-in, and Argo CD can still sync what it answers.
func (o *Org) Mirror(t testing.TB, kind forgetest.Kind) *StandIn {
	o.mirror = StartStandIn(t, kind, o.Name)
	o.mirror.SetCloneBase(o.Gitea.URL)
	return o.mirror
}

// mirrored is a commit that the stand-in gets when its branch is published.
func mirrored(sha string, files Files) forgetest.Commit {
	commit := forgetest.Commit{SHA: sha, Files: forgetest.Files{}}
	for path, content := range files {
		if content == "" {
			commit.Remove = append(commit.Remove, path)
		} else {
			commit.Files[path] = content
		}
	}
	return commit
}
