package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/offshoot/offshoot/internal/kube"
	"github.com/offshoot/offshoot/internal/kube/kubetest"
)

// tiny makes a few small batches fill the head, span segments and start merges.
var tiny = limits{tail: 120, segment: 150, runs: 64}

type state map[string]string

func (s state) with(batch map[string][]byte) state {
	next := state{}
	maps.Copy(next, s)
	for key, value := range batch {
		if next[key] = string(value); value == nil {
			delete(next, key)
		}
	}
	return next
}

func (s state) batch() map[string][]byte {
	batch := map[string][]byte{}
	for key, value := range s {
		batch[key] = []byte(value)
	}
	return batch
}

func noise(r *rand.Rand, size int) []byte {
	value := make([]byte, size)
	for i := range value {
		value[i] = byte(r.Uint32())
	}
	return value
}

func randomBatch(r *rand.Rand) map[string][]byte {
	batch := map[string][]byte{}
	for range r.IntN(5) {
		key := fmt.Sprint("key/", r.IntN(25))
		if batch[key] = nil; r.IntN(4) > 0 {
			batch[key] = noise(r, r.IntN(4)*25)
		}
	}
	return batch
}

// place is a medium with a back door.
type place struct {
	medium
	// put overwrites a segment, or the head for the empty name. Nil deletes it.
	put func(name string, data []byte)
}

func dirPlace(t *testing.T) place {
	d := &dir{path: t.TempDir()}
	must(t, d.ensureLocked())
	t.Cleanup(func() { _ = d.close() })
	return place{d, func(name string, data []byte) {
		path := d.segmentPath(name)
		if name == "" {
			path = filepath.Join(d.path, headFile)
		}
		if data == nil {
			must(t, os.Remove(path))
		} else {
			must(t, os.WriteFile(path, data, 0o600))
		}
	}}
}

func kubePlace(t *testing.T) place {
	server := kubetest.New()
	client, err := kube.New(server.Config())
	must(t, err)
	return place{&configMaps{client, kube.ConfigMaps.In("offshoot")}, func(name string, data []byte) {
		content := fmt.Sprintf(`"binaryData":{"segment":%q}`, base64.StdEncoding.EncodeToString(data))
		if name == "" {
			content = fmt.Sprintf(`"data":{"head":%q}`, data)
		}
		name = strings.TrimSuffix(segmentPrefix+name, "-")
		if data == nil {
			server.Delete("configmaps", "offshoot", name)
		} else {
			server.Put("configmaps", fmt.Sprintf(
				`{"metadata":{"namespace":"offshoot","name":%q,"labels":{"offshoot/state":"offshoot-state"}},%s}`, name, content))
		}
	}}
}

func everywhere(t *testing.T, test func(t *testing.T, newPlace func(*testing.T) place)) {
	t.Run("folder", func(t *testing.T) { t.Parallel(); test(t, dirPlace) })
	t.Run("kubernetes", func(t *testing.T) { t.Parallel(); test(t, kubePlace) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(s Store) (state, error) {
	got := state{}
	return got, s.Load(context.Background(), func(key string, value []byte) error {
		if _, twice := got[key]; twice {
			return fmt.Errorf("key %q was given twice", key)
		}
		got[key] = string(value)
		return nil
	})
}

func open(t *testing.T, m medium) *segmented {
	t.Helper()
	s := newSegmented(m, tiny, nil)
	t.Cleanup(s.stopUpkeep)
	_, err := load(s)
	must(t, err)
	return s
}

// settle applies a batch and waits for the upkeep that follows.
func settle(s *segmented, batch map[string][]byte) error {
	return errors.Join(s.Apply(context.Background(), batch), s.awaitUpkeep(context.Background()))
}

func fill(t *testing.T, s *segmented, want state, seed uint64, batches int) state {
	t.Helper()
	for r := rand.New(rand.NewPCG(seed, 0)); batches > 0; batches-- {
		batch := randomBatch(r)
		must(t, settle(s, batch))
		want = want.with(batch)
	}
	return want
}

func wantStored(t *testing.T, m medium, want state) {
	t.Helper()
	got, err := load(newSegmented(m, tiny, nil))
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("stored state (-want +got):\n%s", diff)
	}
}

func segments(t *testing.T, m medium) []string {
	t.Helper()
	names, err := m.list(context.Background(), "")
	must(t, err)
	return slices.Sorted(slices.Values(names))
}

func wantNoOrphans(t *testing.T, s *segmented, m medium) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(segmentsOf(s.head.Runs...))), segments(t, m)); diff != "" {
		t.Fatalf("segments (-named +stored):\n%s", diff)
	}
}

func TestStore_keepsWhatWasAppliedAcrossRestarts(t *testing.T) {
	path, server, memory := filepath.Join(t.TempDir(), "not/yet/made"), kubetest.New(), NewMemory()
	for name, open := range map[string]func() (Store, error){
		"memory": func() (Store, error) { return memory, nil },
		"folder": func() (Store, error) { return OpenDir(path) },
		"kubernetes": func() (Store, error) {
			return OpenKubernetes(server.Config(), KubernetesOptions{Namespace: "offshoot"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, want := rand.New(rand.NewPCG(1, 0)), state{}
			for _, batch := range []map[string][]byte{
				{"": {}, "empty": {}, "\x00\xff\n": []byte("odd key"), "never stored": nil},
				{"above one object": noise(r, 1<<20+1)},
				{"empty": nil, "above one object": nil, "new": []byte("value")},
				nil,
			} {
				s, err := open()
				must(t, err)
				got, err := load(s)
				must(t, err)
				if !maps.Equal(got, want) {
					t.Fatalf("loaded keys %q, want %q", slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
				}
				must(t, s.Apply(t.Context(), batch))
				want = want.with(batch)
				for _, value := range batch {
					clear(value) // the store must have its own copy
				}
				must(t, s.Close())
			}
		})
	}
}

func TestApply_duringCompactionLosesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, newPlace func(*testing.T) place) {
		p, r, want := newPlace(t), rand.New(rand.NewPCG(2, 0)), state{}
		for range 3 {
			s := open(t, p)
			for range 40 {
				batch := randomBatch(r)
				must(t, s.Apply(t.Context(), batch))
				want = want.with(batch)
			}
			must(t, s.awaitUpkeep(t.Context()))
			wantStored(t, p, want)
			wantNoOrphans(t, s, p)
		}
	})
}

func TestApply_refusedBeforeLoadAndAfterClose(t *testing.T) {
	p := kubePlace(t)
	want := fill(t, open(t, p), nil, 1, 10)
	closed := open(t, p)
	must(t, closed.Close())
	for _, s := range []Store{newSegmented(p, tiny, nil), closed} {
		if s.Apply(t.Context(), state{"a": "b"}.batch()) == nil {
			t.Error("Apply succeeded")
		}
	}
	wantStored(t, p, want)
}

func TestOpenDir_locksTheFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	first, err := OpenDir(path)
	must(t, err)
	_, err = load(first)
	must(t, err)
	if _, err := OpenDir(path); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), path) {
		t.Fatalf("second open: %v", err)
	}

	must(t, first.Apply(t.Context(), state{"a": "1"}.batch()))
	must(t, os.RemoveAll(path))
	if err := first.Apply(t.Context(), nil); !errors.Is(err, ErrLost) {
		t.Fatalf("Apply after the folder was removed: %v", err)
	}
	must(t, first.Apply(t.Context(), state{"a": "2"}.batch()))
	if _, err := OpenDir(path); !errors.Is(err, ErrLocked) {
		t.Fatalf("the new folder is not locked: %v", err)
	}

	must(t, first.Close())
	second, err := OpenDir(path)
	must(t, err)
	defer second.Close()
	if got, err := load(second); err != nil || got["a"] != "2" {
		t.Errorf("loaded %v, %v", got, err)
	}
}

// The fixture was written by the first release. It must never be regenerated.
func TestLoad_opensFormat1(t *testing.T) {
	path := t.TempDir()
	must(t, os.CopyFS(path, os.DirFS("testdata/format1")))
	s, err := OpenDir(path)
	must(t, err)
	defer s.Close()
	got, err := load(s)
	must(t, err)
	want := state{"kept": strings.Repeat("in a run of two segments ", 8), "replaced": "in the head", "empty": "", "newer": "in the second run"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
