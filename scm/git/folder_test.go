package git_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/internal/forgetest/conformance"
	"github.com/offshoot/offshoot/scm"
	"github.com/offshoot/offshoot/scm/git"
)

type folderWorld struct {
	t            *testing.T
	root, suffix string
}

func (w folderWorld) Source() scm.Source { return open(w.t, git.Config{Path: w.root}) }

func (w folderWorld) Create(path string) conformance.Repo {
	return create(w.t, filepath.Join(w.root, path+w.suffix))
}

func TestConformance_folder(t *testing.T) {
	for name, suffix := range map[string]string{"bare": ".git", "working copy": ""} {
		t.Run(name, func(t *testing.T) {
			conformance.RunCode(t, func(t *testing.T) conformance.World { return folderWorld{t, t.TempDir(), suffix} })
		})
	}
}

func TestFolder_findsEveryRepositoryOnce(t *testing.T) {
	root, elsewhere := filepath.Join(t.TempDir(), "my repos"), t.TempDir()
	for _, dir := range []string{"shop/api.git", "payments/api", "payments/api/vendor/lib", "group/objects", "group/refs"} {
		create(t, filepath.Join(root, dir))
	}
	must(t, os.Rename(create(t, filepath.Join(root, "plain.git")).dir, filepath.Join(root, "plain")))
	must(t, os.Symlink(create(t, filepath.Join(elsewhere, "far.git")).dir, filepath.Join(root, "linked")))
	must(t, os.Symlink(root, filepath.Join(root, "loop")))
	must(t, os.Symlink("nowhere", filepath.Join(root, "dangling")))
	must(t, os.WriteFile(filepath.Join(root, "notes.git"), nil, 0o600))
	must(t, os.Symlink(root, filepath.Join(elsewhere, "root")))

	want := []string{"group/objects", "group/refs", "linked", "payments/api", "plain", "shop/api"}
	for _, path := range []string{root, filepath.Join(elsewhere, "root")} {
		if got := slices.Sorted(maps.Keys(list(t, open(t, git.Config{Path: path})))); !slices.Equal(got, want) {
			t.Errorf("below %s: got %q", path, got)
		}
	}
	repo := list(t, open(t, git.Config{Path: root}))["shop/api"].Repository
	if repo.ID != "shop/api" || !strings.HasPrefix(repo.SSHURL, "file:///") || !strings.HasSuffix(repo.HTTPSURL, "/my%20repos/shop/api.git") {
		t.Errorf("got %+v", repo)
	}
}

func TestFolder_thatIsARepositoryIsTheOnlyOne(t *testing.T) {
	for _, name := range []string{"api", "api.git"} {
		r := create(t, filepath.Join(t.TempDir(), name))
		r.push("main", nil)
		if got := list(t, open(t, git.Config{Path: r.dir})); len(got) != 1 || len(got["api"].Branches) != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFolder_missingIsAnError(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "file"), nil, 0o600))
	for _, name := range []string{"missing", "file"} {
		got, err := open(t, git.Config{Path: filepath.Join(root, name)}).List(t.Context(), scm.ListOptions{})
		if !errors.Is(err, scm.ErrNotFound) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestFolder_unreadableIsAnError(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read any folder")
	}
	root := t.TempDir()
	must(t, os.Mkdir(filepath.Join(root, "group"), 0))
	if got, err := open(t, git.Config{Path: root}).List(t.Context(), scm.ListOptions{}); !errors.Is(err, scm.ErrDenied) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFolder_idCannotLeaveIt(t *testing.T) {
	parent := t.TempDir()
	create(t, filepath.Join(parent, "outside.git"))
	create(t, filepath.Join(parent, "root", "api.git"))
	_, err := open(t, git.Config{Path: filepath.Join(parent, "root")}).Repository(t.Context(), scm.Repository{ID: "../outside"})
	if !errors.Is(err, scm.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestFolder_damagedRepositoryIsItsOwnFault(t *testing.T) {
	remove := func(name string) func(*repo) {
		return func(r *repo) { must(r.t, os.RemoveAll(filepath.Join(r.dir, name))) }
	}
	for name, damage := range map[string]func(*repo){
		"no HEAD":           remove("HEAD"),
		"no objects":        remove("objects"),
		"no refs":           remove("refs"),
		"empty ref":         func(r *repo) { r.write("refs/heads/main", "") },
		"garbled ref":       func(r *repo) { r.write("refs/heads/main", "\x00\x00\x00") },
		"garbled pack list": func(r *repo) { r.write("packed-refs", "what is all this\n") },
		"newer format": func(r *repo) {
			r.write("config", "[core]\nrepositoryformatversion = 1\n[extensions]\nrefstorage = reftable\n")
		},
		"a twin": func(r *repo) { create(r.t, strings.TrimSuffix(r.dir, ".git")) },
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			create(t, filepath.Join(root, "good.git")).push("main", nil)
			r := create(t, filepath.Join(root, "bad.git"))
			r.push("main", nil)
			damage(r)

			src := open(t, git.Config{Path: root})
			listings := list(t, src)
			bad := listings["bad"]
			if len(listings["good"].Branches) != 1 || bad.Repository.Incomplete == "" || bad.HasBranches || bad.Repository.NoCode {
				t.Fatalf("got %+v", listings)
			}
			if _, err := src.Branch(t.Context(), bad.Repository, "main"); err == nil || errors.Is(err, scm.ErrGone) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestFolder_lostTreeIsNoMissingPath(t *testing.T) {
	root := t.TempDir()
	r := create(t, filepath.Join(root, "api.git"))
	sha := r.push("main", forgetest.Files{"dir/file": "x"})
	tree := r.tree(forgetest.Files{"file": "x"}).String()
	must(t, os.Remove(filepath.Join(r.dir, "objects", tree[:2], tree[2:])))
	if exists, err := open(t, git.Config{Path: root}).Exists(t.Context(), scm.Repository{ID: "api"}, sha, "dir/file"); err == nil {
		t.Errorf("Exists = %t", exists)
	}
}

func TestFolder_packedRefsCountAndLocksDoNot(t *testing.T) {
	root := t.TempDir()
	r := create(t, filepath.Join(root, "api.git"))
	sha := r.push("main", nil)
	r.write("packed-refs", sha+" refs/heads/packed\n")
	r.write("refs/heads/main.lock", sha+"\n")
	if got := list(t, open(t, git.Config{Path: root}))["api"].Branches; len(got) != 2 || got[1].Name != "packed" {
		t.Errorf("got %+v", got)
	}
}

func TestFolder_checkoutDoesNotMoveTheDefaultBranch(t *testing.T) {
	for name, want := range map[string]string{"api": "main", "api.git": "topic"} {
		root := t.TempDir()
		r := create(t, filepath.Join(root, name))
		r.push("main", nil)
		r.push("topic", nil)
		r.setRef("HEAD", "ref: refs/heads/topic")
		if got := list(t, open(t, git.Config{Path: root}))["api"].Repository.DefaultBranch; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestLastCommit_looksThroughMergesAndStopsAtShallowEnds(t *testing.T) {
	root := t.TempDir()
	r := create(t, filepath.Join(root, "api.git"))
	first := r.push("main", forgetest.Files{"a": "1", "b": "1"})
	topic := r.push("topic", forgetest.Files{"a": "2"})
	second := r.push("main", forgetest.Files{"c": "1"})
	merge := r.merge("main", forgetest.Commit{Files: forgetest.Files{"a": "2"}}, topic)
	expect := func(path, want string) {
		t.Helper()
		if got, err := open(t, git.Config{Path: root}).LastCommit(t.Context(), scm.Repository{ID: "api"}, merge, path); got != want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
	expect("a", topic)
	expect("b", first)
	r.write("shallow", second+"\n")
	expect("b", second)
}
