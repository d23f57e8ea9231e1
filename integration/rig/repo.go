package rig

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/forgetest"
)

// Files maps paths to contents. In a commit, an empty content removes that file or folder.
type Files map[string]string

// Repo is a repository in Gitea, with a clone from which real pushes go. One goroutine at a time may use it.
type Repo struct {
	// Name is its path below the organisation, and URL its clone URL.
	Name, URL string

	org     *Org
	dir     string
	commits int
	heads   map[string]string
	// unpublished holds, by branch, the commits that a mirror has yet to get.
	unpublished map[string][]forgetest.Commit
}

// NewRepo makes a repository and pushes these files to main. With nil it stays empty.
func (o *Org) NewRepo(t testing.TB, name string, files Files) *Repo {
	t.Helper()
	o.Gitea.API(t, http.MethodPost, "/orgs/"+o.Name+"/repos", map[string]string{"name": name, "default_branch": "main"}, nil)
	r := &Repo{Name: name, URL: o.URL + "/" + name + ".git", org: o, dir: filepath.Join(o.dir, name)}
	r.heads, r.unpublished = map[string]string{}, map[string][]forgetest.Commit{}
	if o.mirror != nil {
		o.mirror.Create(name)
	}
	Must(t, os.Mkdir(r.dir, 0o700))
	r.Git(t, "init", "--quiet")
	r.Git(t, "remote", "add", "origin", r.URL)
	if files != nil {
		r.Push(t, "main", files)
		// Gitea lists no branch until it has digested the first push.
		Eventually(t, "Gitea has the first commit of "+name, func() error {
			var repo struct{ Empty bool }
			if err := o.Gitea.api(http.MethodGet, r.path(), nil, &repo); err != nil || !repo.Empty {
				return err
			}
			return fmt.Errorf("%s is empty", name)
		})
	}
	return r
}

// Commit adds a commit to a branch of the clone, and returns its SHA. A new branch starts from main. Nil files make an
// empty commit.
func (r *Repo) Commit(t testing.TB, branch string, files Files) string {
	t.Helper()
	parent, known := r.heads[branch]
	if !known {
		parent = r.heads["main"]
	}
	if parent != "" {
		r.Git(t, "checkout", "--quiet", "--detach", parent)
	}
	for path, content := range files {
		if content == "" {
			Must(t, os.RemoveAll(filepath.Join(r.dir, path)))
		} else {
			WriteFile(t, r.dir, path, content)
		}
	}
	r.commits++
	r.Git(t, "add", "--all")
	r.Git(t, "commit", "--quiet", "--allow-empty", "--message", fmt.Sprintf("Change %d of %s", r.commits, r.Name))
	r.heads[branch] = r.Git(t, "rev-parse", "HEAD")
	r.unpublished[branch] = append(r.unpublished[branch], mirrored(r.heads[branch], files))
	return r.heads[branch]
}

// Publish pushes committed branches, all in one push.
func (r *Repo) Publish(t testing.TB, branches ...string) {
	t.Helper()
	args := []string{"push", "--quiet", "origin"}
	for _, branch := range branches {
		args = append(args, r.heads[branch]+":refs/heads/"+branch)
	}
	r.Git(t, args...)
	for _, branch := range branches {
		if mirror := r.org.mirror; mirror != nil {
			for _, commit := range r.unpublished[branch] {
				mirror.Repo(r.Name).Commit(branch, commit)
			}
		}
		delete(r.unpublished, branch)
	}
}

// Push is Commit and Publish.
func (r *Repo) Push(t testing.TB, branch string, files Files) string {
	t.Helper()
	sha := r.Commit(t, branch, files)
	r.Publish(t, branch)
	return sha
}

// Head is the SHA of a branch's last commit.
func (r *Repo) Head(branch string) string { return r.heads[branch] }

// DeleteBranch pushes the deletion of a branch.
func (r *Repo) DeleteBranch(t testing.TB, branch string) {
	t.Helper()
	r.Git(t, "push", "--quiet", "origin", ":refs/heads/"+branch)
	delete(r.heads, branch)
	if mirror := r.org.mirror; mirror != nil {
		mirror.Repo(r.Name).DeleteBranch(branch)
	}
}

// Git runs git in the clone, as developer, and returns its trimmed output.
func (r *Repo) Git(t testing.TB, args ...string) string {
	t.Helper()
	settings := []string{
		"-c", "user.name=developer", "-c", "user.email=developer@example.com", "-c", "maintenance.auto=false",
		"-c", "http.extraHeader=Authorization: token " + r.org.Gitea.developerToken,
	}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Dir, cmd.Env = r.dir, bareEnv(r.org.dir)
	return strings.TrimSpace(Run(t, cmd))
}

// SetHidden takes the repository from Offshoot's token, and from Argo CD, or gives it back.
func (r *Repo) SetHidden(t testing.TB, hidden bool) {
	t.Helper()
	r.API(t, http.MethodPatch, "", map[string]bool{"private": hidden}, nil)
}

// OpenPullRequest asks to merge a branch into main, and returns the number.
func (r *Repo) OpenPullRequest(t testing.TB, branch, title string) int {
	t.Helper()
	var pull struct{ Number int }
	r.API(t, http.MethodPost, "/pulls", map[string]string{"head": branch, "base": "main", "title": title}, &pull)
	return pull.Number
}

// NewLabel defines a label for pull requests.
func (r *Repo) NewLabel(t testing.TB, name string) {
	t.Helper()
	r.API(t, http.MethodPost, "/labels", map[string]string{"name": name, "color": "#00aa00"}, nil)
}

// SetLabels replaces the labels of a pull request with these, which NewLabel has defined.
func (r *Repo) SetLabels(t testing.TB, number int, labels ...string) {
	t.Helper()
	r.API(t, http.MethodPut, fmt.Sprintf("/issues/%d/labels", number), map[string][]string{"labels": append([]string{}, labels...)}, nil)
}

// SetCheck reports a CI result for a commit: pending, success or failure.
func (r *Repo) SetCheck(t testing.TB, sha, state string) {
	t.Helper()
	r.API(t, http.MethodPost, "/statuses/"+sha, map[string]string{"context": "ci", "state": state}, nil)
}

// API calls a path below the repository's own in Gitea's API.
func (r *Repo) API(t testing.TB, method, path string, in, out any) {
	t.Helper()
	r.org.Gitea.API(t, method, r.path()+path, in, out)
}

func (r *Repo) path() string { return "/repos/" + r.org.Name + "/" + r.Name }

// Chart is a Helm chart in a folder. It makes one ConfigMap, named as the release, that holds each value as text.
func Chart(dir string) Files {
	return Files{
		dir + "/Chart.yaml":  "{apiVersion: v2, name: sample, version: 1.0.0}\n",
		dir + "/values.yaml": "chart: sample\n",
		dir + "/templates/values.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  {{- range $key, $value := .Values }}
  {{- if kindIs "map" $value }}
  {{- range $inner, $text := $value }}
  {{ $key }}.{{ $inner }}: {{ quote $text }}
  {{- end }}
  {{- else }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
  {{- end }}
`,
	}
}
