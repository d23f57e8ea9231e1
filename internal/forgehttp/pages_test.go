package forgehttp

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/offshoot/offshoot/scm"
)

func TestPages(t *testing.T) {
	type page struct {
		items []string
		next  string
		err   error
	}
	first := page{items: []string{"a1", "b1"}, next: "2"}
	for name, c := range map[string]struct {
		pages map[string]page
		want  []string
		err   error
	}{
		"an empty page and a repeated item": {
			pages: map[string]page{"": first, "2": {next: "3"}, "3": {items: []string{"b2", "c1"}}},
			want:  []string{"a1", "b2", "c1"},
		},
		"missing list":       {pages: map[string]page{"": {err: scm.ErrNotFound}}, err: scm.ErrNotFound},
		"missing later page": {pages: map[string]page{"": first, "2": {err: scm.ErrGone}}, err: scm.ErrUnavailable},
		"refused later page": {pages: map[string]page{"": first, "2": {err: scm.ErrDenied}}, err: scm.ErrDenied},
		"loop":               {pages: map[string]page{"": first, "2": first}, err: scm.ErrUnavailable},
	} {
		got, err := Pages(func(item string) byte { return item[0] }, func(cursor string) ([]string, string, error) {
			p := c.pages[cursor]
			return p.items, p.next, p.err
		})
		if !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestPages_endlessListIsAnError(t *testing.T) {
	got, err := Pages(func(n int) int { return n }, func(cursor string) ([]int, string, error) {
		return []int{len(cursor)}, cursor + "x", nil
	})
	if got != nil || !errors.Is(err, scm.ErrTooLarge) {
		t.Errorf("got %d items, %v", len(got), err)
	}
}

func TestNextLink(t *testing.T) {
	for value, want := range map[string]string{
		``: "",
		`</?page=1>; rel="prev", </?page=3&ids=1,2>; rel="next", </?page=9>; rel="last"`: "/?page=3&ids=1,2",
		`</?page=1>; rel="first",</?rel=next>; rel="last"`:                               "",
		`</?page=2>;rel=next`: "/?page=2",
	} {
		if got := NextLink(http.Header{"Link": {value}}); got != want {
			t.Errorf("%s: got %q", value, got)
		}
	}
}
