package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func sampleRows(n, width int) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprint(i, strings.Repeat(`"é`, width))
	}
	return rows
}

// mustEncode also checks that the pieces make the very list that encoding/json does.
func mustEncode(t *testing.T, rows []string, before *encodedRows) *encodedRows {
	t.Helper()
	encoded, err := encodeRows(rows, before)
	if err != nil {
		t.Fatal(err)
	}
	got := bytes.Join(encoded.pieces, nil)
	if want, _ := json.Marshal(rows); "["+string(got)+"]" != string(want) || encoded.size != len(got) {
		t.Fatalf("%d rows give %d bytes, counted as %d, that are not their JSON", len(rows), len(got), encoded.size)
	}
	return encoded
}

func TestEncodeRows_anySizeGivesTheList(t *testing.T) {
	for _, rows := range [][]string{sampleRows(0, 0), sampleRows(1, 0), sampleRows(3, maxPiece/3)} {
		if mustEncode(t, rows, nil).digest() == 0 {
			t.Errorf("%d rows have the digest of no answer", len(rows))
		}
	}
}

func TestEncodeRows_changeSharesTheOtherPieces(t *testing.T) {
	rows := sampleRows(50*rowsPerPiece, 1)
	before, middle := mustEncode(t, rows, nil), len(rows)/2
	for name, changed := range map[string][]string{
		"nothing":     rows,
		"edited":      slices.Replace(slices.Clone(rows), middle, middle+1, "other"),
		"added":       slices.Insert(slices.Clone(rows), middle, "other"),
		"added first": slices.Insert(slices.Clone(rows), 0, "other"),
		"first gone":  rows[1:],
		"last gone":   rows[:len(rows)-1],
	} {
		after := mustEncode(t, changed, before)
		fresh := slices.DeleteFunc(slices.Clone(after.pieces), func(piece []byte) bool {
			return slices.ContainsFunc(before.pieces, func(old []byte) bool { return &old[0] == &piece[0] })
		})
		if len(fresh) > 2 || len(after.pieces) < 10 {
			t.Errorf("%s: %d of %d pieces are new", name, len(fresh), len(after.pieces))
		}
		if same := after.digest() == before.digest(); same != (name == "nothing") {
			t.Errorf("%s: that the digest is the same is %t", name, same)
		}
		if after.digest() != mustEncode(t, changed, nil).digest() {
			t.Errorf("%s: the digest depends on the answer before", name)
		}
	}
	if got, want := before.pieces, mustEncode(t, rows, nil).pieces; !slices.EqualFunc(got, want, bytes.Equal) {
		t.Error("the answer before was changed")
	}
}

func TestEncodeRows_equalHashIsNotEnoughToShare(t *testing.T) {
	forged := mustEncode(t, []string{"old"}, nil)
	forged.sums = mustEncode(t, []string{"new"}, nil).sums
	mustEncode(t, []string{"new"}, forged)
}
