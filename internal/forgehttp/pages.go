package forgehttp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/offshoot/offshoot/scm"
)

const (
	maxPages = 5000
	maxItems = 200_000
)

// Pages reads a whole list, or fails. It calls fetch with "", and then with each cursor that fetch returns, until
// that is empty. Items that share a key, as when the list shifts between pages, are returned once, in the later form.
func Pages[T any, K comparable](key func(T) K, fetch func(cursor string) (items []T, next string, err error)) ([]T, error) {
	var all []T
	index := map[K]int{}
	visited := map[string]bool{}
	for cursor := ""; ; {
		items, next, err := fetch(cursor)
		if cursor != "" && (errors.Is(err, scm.ErrNotFound) || errors.Is(err, scm.ErrGone)) {
			// The first page showed that the list exists.
			return nil, fmt.Errorf("%w: a later page of the list is missing", scm.ErrUnavailable)
		}
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			k := key(item)
			if i, ok := index[k]; ok {
				all[i] = item
				continue
			}
			index[k] = len(all)
			all = append(all, item)
		}
		switch {
		case next == "":
			return all, nil
		case visited[next]:
			return nil, fmt.Errorf("%w: the pages of the list form a loop", scm.ErrUnavailable)
		case len(visited)+1 >= maxPages || len(all) >= maxItems:
			return nil, fmt.Errorf("%w: the list has over %d pages or %d items; narrow the source", scm.ErrTooLarge, maxPages, maxItems)
		}
		visited[next] = true
		cursor = next
	}
}

// NextLink returns the address that a Link header marks as next, or "". Take only its query: behind a proxy its host
// is often wrong, and credentials must not follow it elsewhere.
func NextLink(header http.Header) string {
	for _, value := range header.Values("Link") {
		for link := range strings.SplitSeq(value, "<") {
			address, parameters, _ := strings.Cut(link, ">")
			if strings.Contains(parameters, `rel="next"`) || strings.Contains(parameters, "rel=next") {
				return address
			}
		}
	}
	return ""
}
