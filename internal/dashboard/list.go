package dashboard

const pageSize = 50

// list is the part of some items that one page shows.
type list[T any] struct {
	Items []T
	// From and To count from 1.
	From, To, Total int
	// These are URLs, and empty where there is no such page.
	First, Previous, Next, Last string
}

// paged returns the page that was asked for, or the last: a list may have shrunk since its link was made.
func paged[T any](r Request, items []T, size int) list[T] {
	last := max(1, (len(items)+size-1)/size)
	at := min(r.Page, last)
	from, to := (at-1)*size, min(at*size, len(items))
	l := list[T]{Items: items[from:to], From: from + 1, To: to, Total: len(items)}
	if at > 1 {
		l.First, l.Previous = r.link(1), r.link(at-1)
	}
	if at < last {
		l.Next, l.Last = r.link(at+1), r.link(last)
	}
	return l
}

// head returns the first items, with no way to the rest.
func head[T any](items []T, size int) list[T] {
	to := min(size, len(items))
	return list[T]{Items: items[:to], From: 1, To: to, Total: len(items)}
}

// More counts the items that are not shown.
func (l list[T]) More() int { return l.Total - len(l.Items) }

// keep returns the items that pass, and leaves its argument as it is.
func keep[T any](items []T, pass func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if pass(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
