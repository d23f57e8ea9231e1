package store

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

func TestToMerge_boundsRunsAndRewriting(t *testing.T) {
	const flushes = 20_000
	r := rand.New(rand.NewPCG(1, 0))
	var runs []run
	var added, rewritten, most int
	for range flushes {
		size := 1000 + r.IntN(9000)
		runs, added = append(runs, run{Size: size}), added+size
		most = max(most, len(runs))
		if inputs := toMerge(runs); len(inputs) > 0 {
			var output run
			for _, input := range inputs {
				output.Size += input.Size
			}
			runs, rewritten = append(runs[:len(runs)-len(inputs)], output), rewritten+output.Size
		}
	}
	if most > 20 || rewritten > 10*added {
		t.Errorf("up to %d runs, and each byte rewritten %d times", most, rewritten/added)
	}
}

func TestApply_duringAMergeNeitherWaitsNorTakesItsSegmentsForGarbage(t *testing.T) {
	p, r := kubePlace(t), rand.New(rand.NewPCG(1, 0))
	var merging, loseAnswer atomic.Bool
	var hold sync.Once
	held, release := make(chan bool), make(chan bool)
	s := open(t, hooked{p, func(op string, do func() error) error {
		err := do()
		switch {
		case op == "read":
			merging.Store(true)
		case op == "write" && merging.Load():
			hold.Do(func() { close(held); <-release })
		case op == "swapHead" && loseAnswer.Load():
			return errInjected
		}
		return err
	}})
	want := state{}
	for i, size := range []int{130, 300, 10} {
		batch := map[string][]byte{fmt.Sprint(i): noise(r, size)}
		must(t, s.Apply(t.Context(), batch))
		if want = want.with(batch); i == 1 {
			<-held
		}
	}
	// The stored head will name the merged run, without the store knowing.
	loseAnswer.Store(true)
	close(release)
	must(t, s.awaitUpkeep(t.Context()))
	wantStored(t, p, want)
}

func TestCompaction_reclaimsOverwrittenAndDeletedKeys(t *testing.T) {
	p, r := kubePlace(t), rand.New(rand.NewPCG(1, 0))
	s := open(t, p)
	for i := range 50 {
		must(t, settle(s, map[string][]byte{"same": noise(r, 130), fmt.Sprint(i): {1}, fmt.Sprint(i - 1): nil}))
	}
	if n := len(segments(t, p)); n > 6 {
		t.Errorf("%d segments hold two keys", n)
	}
}

// largeDir holds 150,000 keys and 50 MB, of which a quarter does not compress.
func largeDir(b *testing.B) *segmented {
	store, err := OpenDir(b.TempDir())
	must(b, err)
	b.Cleanup(func() { _ = store.Close() })
	_, err = load(store)
	must(b, err)
	s, r := store.(*segmented), rand.New(rand.NewPCG(1, 0))
	for part := range 15 {
		batch := map[string][]byte{}
		for i := range 10_000 {
			batch[fmt.Sprint("repository/", i*15+part)] = append(noise(r, 80), make([]byte, 240)...)
		}
		must(b, settle(s, batch))
	}
	return s
}

func BenchmarkApply_smallBatchOnLargeState(b *testing.B) {
	s, r := largeDir(b), rand.New(rand.NewPCG(2, 0))
	for b.Loop() {
		must(b, s.Apply(b.Context(), map[string][]byte{fmt.Sprint("repository/", r.IntN(150_000)): noise(r, 1000)}))
	}
}

func BenchmarkLoad_largeState(b *testing.B) {
	s := largeDir(b)
	b.ReportAllocs()
	for b.Loop() {
		must(b, newSegmented(s.medium, defaultLimits, nil).Load(b.Context(), func(string, []byte) error { return nil }))
	}
}
