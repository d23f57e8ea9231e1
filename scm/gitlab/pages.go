package gitlab

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	sdk "github.com/xanzy/go-gitlab"
	"golang.org/x/sync/errgroup"

	"github.com/offshoot/offshoot/internal/forgehttp"
)

const (
	pageSize = 100
	// pagesAtOnce leaves room for other reads. GitLab takes seconds over a page of projects.
	pagesAtOnce = 8
	// maxCountedPages is as far as GitLab counts: 10,000 rows.
	maxCountedPages = 100
)

var (
	byOffset = sdk.ListOptions{PerPage: pageSize}
	// byKeyset skips nothing when an earlier item goes. It also saves a call, as under offset paging some versions
	// announce a second page of every branch list and tree.
	byKeyset = sdk.ListOptions{PerPage: pageSize, Pagination: "keyset"}
)

// item is an element of a list. Its key is empty when the document is not what we asked for.
type item interface{ key() string }

// list is a paged resource.
type list[T item] struct {
	source  *Source
	path    string
	options any
}

type page[T item] struct {
	items []T
	// next is the query that leads to the next page, or empty.
	next string
	// total and pages are zero where GitLab does not count.
	total, pages int
}

func offsetCursor(number int) string { return "page=" + strconv.Itoa(number) }

func (l list[T]) page(ctx context.Context, cursor string) (page[T], error) {
	query, err := url.ParseQuery(cursor)
	if err != nil {
		return page[T]{}, forgehttp.ErrUnexpected
	}
	var items []T
	resp, err := l.source.get(ctx, l.path, l.options, query, &items)
	if err != nil {
		return page[T]{}, err
	}
	for _, it := range items {
		if it.key() == "" {
			return page[T]{}, forgehttp.ErrUnexpected
		}
	}
	p := page[T]{items: items, total: resp.TotalItems, pages: resp.TotalPages}
	if resp.NextPage > 0 {
		p.next = offsetCursor(resp.NextPage)
	} else if link := resp.Header.Get(nextLinkHeader); link != "" {
		u, err := url.Parse(link)
		if err != nil || u.RawQuery == "" {
			return page[T]{}, forgehttp.ErrUnexpected
		}
		p.next = u.RawQuery
	}
	return p, nil
}

// all reads page after page.
func (l list[T]) all(ctx context.Context) ([]T, error) {
	return forgehttp.Pages(T.key, func(cursor string) ([]T, string, error) {
		p, err := l.page(ctx, cursor)
		return p.items, p.next, err
	})
}

var errShifted = errors.New("the list changed between its pages")

// allAtOnce reads a long list that has only offset paging. The page count serves only to fetch ahead: the walk still
// follows each page's link. When the total moves an item may have slipped between two pages, so it starts again.
func (l list[T]) allAtOnce(ctx context.Context) ([]T, error) {
	first, err := l.page(ctx, "")
	if err != nil {
		return nil, err
	}
	fetched := l.fetchAhead(ctx, min(first.pages, maxCountedPages))
	fetched[""] = result[T]{page: first}
	items, err := forgehttp.Pages(T.key, func(cursor string) ([]T, string, error) {
		r, ok := fetched[cursor]
		if !ok {
			r.page, r.err = l.page(ctx, cursor)
		}
		if r.err == nil && r.total != first.total {
			r.err = errShifted
		}
		return r.items, r.next, r.err
	})
	if errors.Is(err, errShifted) {
		return l.all(ctx)
	}
	return items, err
}

type result[T item] struct {
	page[T]
	err error
}

// fetchAhead returns the pages from the second to last, by cursor.
func (l list[T]) fetchAhead(ctx context.Context, last int) map[string]result[T] {
	results := make([]result[T], max(last-1, 0))
	var group errgroup.Group
	group.SetLimit(pagesAtOnce)
	for i := range results {
		group.Go(func() error {
			results[i].page, results[i].err = l.page(ctx, offsetCursor(i+2))
			return nil
		})
	}
	_ = group.Wait() // each result holds its own error
	fetched := map[string]result[T]{}
	for i, r := range results {
		fetched[offsetCursor(i+2)] = r
	}
	return fetched
}
