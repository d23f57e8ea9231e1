//go:build e2e

package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/offshoot/offshoot/integration/rig"
	"github.com/offshoot/offshoot/internal/forgetest"
)

const allBranches = `{"generator": "branches", "allBranches": true}`

// startWithState returns a running Offshoot whose state is large enough to have a segment, and its answer.
func startWithState(t *testing.T) (*rig.Offshoot, []previewRow) {
	forge := rig.StartStandIn(t, forgetest.GitLab, "acme")
	repo := forge.Create("backend-auth")
	repo.Push("main", nil)
	for i := range 200 {
		repo.Push(fmt.Sprint("feature-", i), nil)
	}
	offshoot := rig.StartOffshoot(t, forge.Config("1h"))
	var rows []previewRow
	rig.Eventually(t, "there is a first answer", func() (err error) {
		rows, err = askPlugin(offshoot, allBranches)
		return err
	})
	return offshoot, rows
}

func wantSameAnswer(t *testing.T, offshoot *rig.Offshoot, want []previewRow) {
	t.Helper()
	if rows, err := askPlugin(offshoot, allBranches); err != nil || !slices.Equal(rows, want) {
		t.Errorf("the answer has %d rows and the error %v, want the %d rows of before", len(rows), err, len(want))
	}
}

// wantRefusal starts another process with the same configuration, which must stop and say each of these texts.
func wantRefusal(t *testing.T, offshoot *rig.Offshoot, texts ...string) {
	t.Helper()
	output, code := offshoot.Exec(t, "serve", "--config", offshoot.ConfigFile, "--listen", rig.FreeAddr(t), "--log-level", "error")
	t.Log(strings.TrimSpace(output))
	if code != 1 {
		t.Errorf("the exit code is %d, want 1", code)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("the message lacks %q", text)
		}
	}
}

func TestUnusableStateStopsTheStart(t *testing.T) {
	t.Parallel()
	offshoot, rows := startWithState(t)
	offshoot.Stop(t)
	good := readFolder(t, offshoot.StateDir)
	var segment string
	for name := range good {
		if run, _, _ := strings.Cut(name, "-"); strings.HasSuffix(name, ".seg") && strings.Contains(good["head"], run) {
			segment = name
		}
	}
	if segment == "" {
		t.Fatal("the state has no segment")
	}

	const damaged = "the stored state is damaged"
	for _, c := range []struct {
		name, message string
		spoil         func(files map[string]string)
	}{
		{"a bit of the head is flipped", damaged, func(f map[string]string) { f["head"] = flipBit(f["head"]) }},
		{"the head is empty", damaged, func(f map[string]string) { f["head"] = "" }},
		{"the head is missing", damaged, func(f map[string]string) { delete(f, "head") }},
		{"a bit of a segment is flipped", damaged, func(f map[string]string) { f[segment] = flipBit(f[segment]) }},
		{"a segment is cut short", damaged, func(f map[string]string) { f[segment] = f[segment][:len(f[segment])/2] }},
		{"a segment is missing", damaged, func(f map[string]string) { delete(f, segment) }},
		{"the format is newer", "from a newer version", func(f map[string]string) {
			const body = `{"format": 1000, "runs": "of another kind"}`
			f["head"] = fmt.Sprintf("offshoot-state %x\n%s", sha256.Sum256([]byte(body)), body)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			spoilt := maps.Clone(good)
			c.spoil(spoilt)
			writeFolder(t, offshoot.StateDir, spoilt)
			wantRefusal(t, offshoot, c.message, offshoot.StateDir)
			if !maps.Equal(readFolder(t, offshoot.StateDir), spoilt) {
				t.Error("the folder was changed")
			}
		})
	}

	writeFolder(t, offshoot.StateDir, good)
	offshoot.Start(t)
	wantSameAnswer(t, offshoot, rows)
}

func flipBit(content string) string {
	data := []byte(content)
	data[len(data)/2] ^= 1
	return string(data)
}

func readFolder(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	rig.Must(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		rig.Must(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func writeFolder(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	rig.Must(t, os.RemoveAll(dir))
	for name, content := range files {
		rig.WriteFile(t, dir, name, content)
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	offshoot, rows := startWithState(t)
	wantRefusal(t, offshoot, "in use by another process", offshoot.StateDir)
	wantSameAnswer(t, offshoot, rows)
}

// The request needs a look-up, which the forge holds back until the process has stopped listening.
func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	forge := rig.StartStandIn(t, forgetest.GitLab, "acme")
	forge.Create("backend-auth").Push("main", forgetest.Files{"Dockerfile": "FROM scratch"})
	inFlight, draining := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(inFlight) })
	forge.AfterCall(func(call forgetest.Call) {
		if call.Op == forgetest.OpContents {
			announce()
			select {
			case <-draining:
			case <-t.Context().Done():
			}
		}
	})
	offshoot := rig.StartOffshoot(t, forge.Config("1h"))

	var rows []previewRow
	answered := make(chan error, 1)
	go func() {
		var err error
		rows, err = askPlugin(offshoot, `{"generator": "branches", "pathsExist": ["Dockerfile"]}`)
		answered <- err
	}()
	select {
	case <-inFlight:
	case err := <-answered:
		t.Fatalf("the request did not wait for its look-up (error: %v)", err)
	}
	offshoot.Terminate(t)
	rig.Eventually(t, "it takes no new request", func() error {
		if offshoot.Call(http.MethodGet, "/healthz", nil, nil) == nil {
			return errors.New("it answers")
		}
		return nil
	})
	close(draining)

	if err := <-answered; err != nil || len(rows) != 1 {
		t.Errorf("the request in flight got %+v and the error %v, want one row", rows, err)
	}
	offshoot.WaitExit(t)
}
