package github

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

const (
	// labelBatch is the most IDs that a query may name. It costs one point.
	labelBatch = 100
	// labelLife bounds how long a label that was renamed or deleted shows: that changes no pull request's updatedAt.
	labelLife = 30 * time.Minute
	// labelSettling covers a change in the same second as the one before, which leaves updatedAt as it is too.
	labelSettling = 5 * time.Second
	// maxRereads bounds the labels that one listing reads only because they are due.
	maxRereads = 2 * labelBatch
)

func labelsField(arguments string) string {
	return `labels(first: 100 ` + arguments + `) { ` + pageInfo + ` nodes { name } }`
}

// labelCache holds the labels of the pull requests in the last listing, by node ID.
type labelCache struct {
	mu      sync.Mutex
	entries map[string]labelEntry
}

type labelEntry struct {
	names []string
	// updated is the pull request's updatedAt when the names were read.
	updated time.Time
	due     time.Time
}

// plan returns the entries that still hold, and the pull requests to read: all that changed, then those longest due.
func (c *labelCache) plan(open [][]pullRequest, now time.Time) (known map[string]labelEntry, read []pullRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known = map[string]labelEntry{}
	var due []pullRequest
	for _, ofRepository := range open {
		for _, p := range ofRepository {
			entry, ok := c.entries[p.ID]
			if !ok || !entry.updated.Equal(p.Updated) {
				read = append(read, p)
				continue
			}
			known[p.ID] = entry
			if !now.Before(entry.due) {
				due = append(due, p)
			}
		}
	}
	slices.SortStableFunc(due, func(a, b pullRequest) int { return known[a.ID].due.Compare(known[b.ID].due) })
	return known, append(read, due[:min(len(due), maxRereads)]...)
}

func (c *labelCache) replace(entries map[string]labelEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = entries
}

// addLabels gives each listing its pull requests, open[i], or none of them when the labels of one are unknown.
func (s *Source) addLabels(ctx context.Context, listings []scm.Listing, open [][]pullRequest) {
	known, read := s.labels.plan(open, time.Now())
	for batch := range slices.Chunk(read, labelBatch) {
		if s.readLabels(ctx, batch, known) != nil {
			break
		}
	}
	s.labels.replace(known)

	for i := range listings {
		listing := &listings[i]
		for _, p := range open[i] {
			entry, ok := known[p.ID]
			if !ok {
				listing.PullRequests, listing.HasPullRequests = nil, false
				break
			}
			listing.PullRequests = append(listing.PullRequests, p.convert(slices.Clone(entry.names)))
		}
	}
}

// readLabels enters the labels of those in the batch that GitHub shows.
func (s *Source) readLabels(ctx context.Context, batch []pullRequest, into map[string]labelEntry) error {
	ids := make([]string, len(batch))
	for i, p := range batch {
		ids[i] = p.ID
	}
	start := time.Now()
	nodes, err := s.labelPages(ctx, ids, "")
	if err != nil {
		return err
	}
	for i, p := range batch {
		p.Labels = nodes[i]
		names, err := s.allLabels(ctx, p)
		if err != nil {
			continue
		}
		entry := labelEntry{names: names, updated: p.Updated, due: start.Add(labelLife)}
		if start.Sub(p.Updated) < labelSettling {
			entry.due = time.Time{}
		}
		into[p.ID] = entry
	}
	return nil
}

var labelsQuery = `query($ids: [ID!]!, $after: String) { nodes(ids: $ids) { ... on PullRequest { ` + labelsField(`after: $after`) + ` } } }`

// labelPages returns a page of labels for each ID, or nil for one that has a problem.
func (s *Source) labelPages(ctx context.Context, ids []string, cursor string) ([]*connection[named], error) {
	vars := after(cursor)
	vars["ids"] = ids
	var data struct {
		Nodes []pullRequest `json:"nodes"`
	}
	problems, err := s.query(ctx, labelsQuery, vars, &data)
	if err != nil {
		return nil, err
	}
	byID, general := problems.byNode(1) // nodes, index
	if len(general) > 0 || len(data.Nodes) != len(ids) {
		return nil, problems.cause()
	}
	pages := make([]*connection[named], len(ids))
	for i, p := range data.Nodes {
		if len(byID[i]) == 0 {
			pages[i] = p.Labels
		}
	}
	return pages, nil
}

// allLabels completes the first page of labels that came with a pull request.
func (s *Source) allLabels(ctx context.Context, p pullRequest) ([]string, error) {
	if p.Labels == nil {
		return nil, forgehttp.ErrUnexpected
	}
	labels, err := allPages(p.Labels, func(cursor string) (*connection[named], error) {
		pages, err := s.labelPages(ctx, []string{p.ID}, cursor)
		if err != nil {
			return nil, err
		}
		return pages[0], nil
	})
	var names []string
	for _, label := range labels {
		names = append(names, label.Name)
	}
	return names, err
}
