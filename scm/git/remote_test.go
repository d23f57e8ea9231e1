package git_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/offshoot/offshoot/internal/forgetest"
	"github.com/offshoot/offshoot/internal/forgetest/conformance"
	"github.com/offshoot/offshoot/scm"
	"github.com/offshoot/offshoot/scm/git"
)

const secret = "s3cret"

func token(text string) func() (string, error) { return func() (string, error) { return text, nil } }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// urlWorld configures a URL for each repository that its folder holds.
type urlWorld struct {
	folderWorld
	base string
}

func (w urlWorld) Source() scm.Source {
	entries, err := os.ReadDir(w.root)
	must(w.t, err)
	if len(entries) == 0 {
		w.t.Skip("a list of URLs cannot be empty")
	}
	var urls []string
	for _, entry := range entries {
		urls = append(urls, w.base+"/"+entry.Name())
	}
	return open(w.t, git.Config{URLs: urls})
}

func TestConformance_urls(t *testing.T) {
	t.Run("http", func(t *testing.T) {
		conformance.RunCode(t, func(t *testing.T) conformance.World {
			root := t.TempDir()
			return urlWorld{folderWorld{t, root, ".git"}, serve(t, smartHTTP(t, root).ServeHTTP)}
		})
	})
	t.Run("file", func(t *testing.T) {
		conformance.RunCode(t, func(t *testing.T) conformance.World {
			root := t.TempDir()
			return urlWorld{folderWorld{t, root, ".git"}, "file://" + root}
		})
	})
}

func TestNew_badConfigIsRefusedWithoutQuotingIt(t *testing.T) {
	const good = "https://git.test/api.git"
	configs := []git.Config{{}, {Path: "repos", URLs: []string{good}}, {URLs: []string{good, "https://bot:s3cret@git.test/api.git"}}}
	for _, address := range []string{
		"", "repos/api", "https://bot:s3cret@git.test", "ftp://git.test/api", "https://git.test/api?token=s3cret", "https://bot:s3cret@git.test:x/api",
	} {
		configs = append(configs, git.Config{URLs: []string{address}})
	}
	for _, cfg := range configs {
		if _, err := git.New(cfg); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v", cfg.URLs, err)
		}
	}
}

func TestURLs_pathsAreShortAndDistinct(t *testing.T) {
	src := open(t, git.Config{URLs: []string{
		"https://bot:s3cret@a.test/shop/api.git", "git@a.test:payments/api.git", "ssh://git:s3cret@a.test/shop/web",
		"https://a.test/ops/infra/", "https://b.test/ops/infra",
	}})
	listings, err := src.List(t.Context(), scm.ListOptions{Scanned: func(string) bool { return false }})
	must(t, err)
	got := map[string]string{}
	for _, l := range listings {
		got[l.Repository.Path] = l.Repository.ID
	}
	want := map[string]string{
		"shop/api": "https://a.test/shop/api.git", "payments/api": "git@a.test:payments/api.git", "web": "ssh://git@a.test/shop/web",
		"a.test/ops/infra": "https://a.test/ops/infra/", "b.test/ops/infra": "https://b.test/ops/infra",
	}
	if !maps.Equal(got, want) || strings.Contains(fmt.Sprint(listings), secret) {
		t.Errorf("got %+v", listings)
	}
}

func FuzzURLs(f *testing.F) {
	f.Add("https://bot:pw@a.test/shop/api.git git@a.test:payments/api.git ssh://git@a.test/shop/web file:///srv/web")
	// Every name of the first, even its ID, is also one of another's.
	f.Add("a.test:api https://a.test/api b.test:a.test:api")
	f.Fuzz(func(t *testing.T, urls string) {
		src, err := git.New(git.Config{URLs: strings.Fields(urls)})
		if err != nil {
			return
		}
		// With none scanned, no call is made.
		listings, err := src.List(t.Context(), scm.ListOptions{Scanned: func(string) bool { return false }})
		must(t, err)
		paths := map[string]bool{}
		for _, l := range listings {
			paths[l.Repository.Path] = true
		}
		if len(paths) != len(strings.Fields(urls)) {
			t.Errorf("the paths are not distinct: %v", paths)
		}
	})
}

func TestHTTP_credentials(t *testing.T) {
	root := t.TempDir()
	create(t, filepath.Join(root, "api.git")).push("main", nil)
	var sent atomic.Value
	base := serve(t, func(w http.ResponseWriter, req *http.Request) {
		user, password, _ := req.BasicAuth()
		sent.Store(user + ":" + password)
		smartHTTP(t, root).ServeHTTP(w, req)
	})
	for _, c := range []struct{ userinfo, token, want string }{
		{"", "s3cret\n", "git:s3cret"},
		{"", "bot:s3cret", "bot:s3cret"},
		{"bot@", "s3cret", "bot:s3cret"},
		{"bot:own@", "s3cret", "bot:own"},
		{"", "-----BEGIN OPENSSH PRIVATE KEY-----", ":"},
	} {
		list(t, open(t, git.Config{URLs: []string{strings.Replace(base, "//", "//"+c.userinfo, 1) + "/api.git"}, Token: token(c.token)}))
		if got := sent.Load(); got != c.want {
			t.Errorf("%+v: sent %q", c, got)
		}
	}
}

func TestHTTP_faultsAreErrors(t *testing.T) {
	root := t.TempDir()
	r := create(t, filepath.Join(root, "api.git"))
	r.push("main", nil)
	sha := r.push("topic", forgetest.Files{"file": "text"})
	for name, c := range map[string]struct {
		status int
		spoil  func(truth []byte) []byte
		kind   error
	}{
		"401":          {status: 401, kind: scm.ErrDenied},
		"404":          {status: 404, kind: scm.ErrNotFound},
		"501":          {status: 501, kind: scm.ErrUnavailable},
		"sign-in page": {status: 200, kind: scm.ErrUnavailable},
		"empty body":   {200, func([]byte) []byte { return nil }, scm.ErrUnavailable},
		"first line":   {200, func(b []byte) []byte { return b[:bytes.IndexByte(b, '\n')+1] }, scm.ErrUnavailable},
		"no last ref":  {200, func(b []byte) []byte { return b[:len(b)-len("0000"+sha+" refs/heads/topic\n0000")] }, scm.ErrUnavailable},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			base := serve(t, func(w http.ResponseWriter, req *http.Request) {
				truth := httptest.NewRecorder()
				smartHTTP(t, root).ServeHTTP(truth, req)
				body := truth.Body.Bytes()
				if req.Method == method {
					w.WriteHeader(c.status)
					if body = []byte("<html>" + secret); c.spoil != nil {
						body = c.spoil(truth.Body.Bytes())
					}
				}
				_, _ = w.Write(body)
			})
			src := open(t, git.Config{URLs: []string{strings.Replace(base, "//", "//bot:s3cret@", 1) + "/api.git"}})
			l := list(t, src)["api"]
			_, err := src.File(t.Context(), l.Repository, sha, "file")
			if !errors.Is(err, c.kind) || strings.Contains(fmt.Sprint(err, l), secret) || l.HasBranches != (method == http.MethodPost) {
				t.Errorf("%s for %s: got %v, listed as %+v", name, method, err, l)
			}
		}
	}
}

func TestHTTP_fetchesOnceAndOnlyForContents(t *testing.T) {
	root := t.TempDir()
	r := create(t, filepath.Join(root, "api.git"))
	r.push("main", nil)
	var fetches atomic.Int32
	src := open(t, git.Config{URLs: []string{serve(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			fetches.Add(1)
		}
		smartHTTP(t, root).ServeHTTP(w, req)
	}) + "/api.git"}})
	repo := list(t, src)["api"].Repository
	for round, content := range []string{"old", "new"} {
		sha := r.push("main", forgetest.Files{"file": content})
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				if got, err := src.File(t.Context(), repo, sha, "file"); string(got) != content {
					t.Errorf("got %q, %v", got, err)
				}
			})
		}
		readers.Wait()
		if got := int(fetches.Load()); got != round+1 {
			t.Errorf("%d fetches for %d commits", got, round+1)
		}
	}
}

func newKey(t *testing.T) (ssh.Signer, string) {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	return signer, string(pem.EncodeToMemory(block))
}

// listen hands each connection on loopback to handle.
func listen(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { conn.Close() })
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

// announceOverSSH answers any command with the refs of api.git. The client reports what goes wrong.
func announceOverSSH(conn net.Conn, config *ssh.ServerConfig, root string) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, commands, _ := offer.Accept()
		_ = (<-commands).Reply(true, nil)
		session, _ := uploadPack(root, "api.git")
		refs, _ := session.AdvertisedReferences()
		_ = refs.Encode(channel)
	}
}

func trust(t *testing.T, address string, host ssh.Signer) {
	file := filepath.Join(t.TempDir(), "known_hosts")
	must(t, os.WriteFile(file, []byte(knownhosts.Line([]string{address}, host.PublicKey())), 0o600))
	t.Setenv("SSH_KNOWN_HOSTS", file)
	t.Setenv("SSH_AUTH_SOCK", "")
}

func TestSSH(t *testing.T) {
	root := t.TempDir()
	sha := create(t, filepath.Join(root, "api.git")).push("main", nil)
	host, _ := newKey(t)
	client, clientPEM := newKey(t)
	stranger, strangerPEM := newKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), client.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	address := listen(t, func(conn net.Conn) { announceOverSSH(conn, config, root) })
	id := "ssh://git@" + address + "/api.git"
	branches := func(key string) ([]scm.Branch, error) {
		return open(t, git.Config{URLs: []string{id}, Token: token(key)}).Branches(t.Context(), scm.Repository{ID: id})
	}
	wantDenied := func(key, advice string) {
		t.Helper()
		if _, err := branches(key); !errors.Is(err, scm.ErrDenied) || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v, want a refusal that says %q", err, advice)
		}
	}

	trust(t, address, host)
	if got, err := branches(strings.ReplaceAll(clientPEM, "\n", "\r\n")); !slices.Equal(got, []scm.Branch{{Name: "main", SHA: sha}}) {
		t.Errorf("got %+v, %v", got, err)
	}
	wantDenied(strangerPEM, "refused the credentials")
	wantDenied("no key", "SSH_AUTH_SOCK")
	trust(t, address, stranger)
	wantDenied(clientPEM, "known_hosts")
}

func TestSSH_agentConnectionEndsWithTheCall(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the agent is at a Unix socket")
	}
	root := t.TempDir()
	create(t, filepath.Join(root, "api.git")).push("main", nil)
	host, clientPEM := newKey(t)
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil }}
	config.AddHostKey(host)
	address := listen(t, func(conn net.Conn) { announceOverSSH(conn, config, root) })
	trust(t, address, host)

	key, err := ssh.ParseRawPrivateKey([]byte(clientPEM))
	must(t, err)
	keyring := agent.NewKeyring()
	must(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	t.Chdir(t.TempDir()) // a socket's path is too short for that of a temporary folder
	t.Setenv("SSH_AUTH_SOCK", "agent")
	listener, err := net.Listen("unix", "agent")
	must(t, err)
	defer listener.Close()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_ = agent.ServeAgent(keyring, conn) // it ends with the connection
		}
	}()

	id := "ssh://git@" + address + "/api.git"
	_, err = open(t, git.Config{URLs: []string{id}}).Branches(t.Context(), scm.Repository{ID: id})
	must(t, err)
	<-ended
}

func TestSSH_silentServerDoesNotHoldTheCall(t *testing.T) {
	host, key := newKey(t)
	address := listen(t, func(net.Conn) {})
	trust(t, address, host)
	id := "ssh://git@" + address + "/api.git"
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := open(t, git.Config{URLs: []string{id}, Token: token(key)}).Branches(ctx, scm.Repository{ID: id}); !errors.Is(err, scm.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
