package github

import (
	"cmp"
	"sync"
)

const (
	// fullPage is the most repositories that GitHub, as a rule, gives with their branches inside its time limit.
	fullPage = 50
	// A size doubles after so many pages in a row were served at it.
	minPatience, maxPatience = 2, 64
)

// pageSizer remembers across listings how large a page GitHub can serve. It learns only from pages that were served,
// so an outage teaches it nothing.
type pageSizer struct {
	mu   sync.Mutex
	size int
	// streak counts the pages served at size, and patience is how many it takes to grow.
	streak, patience int
	// probing is set from a growth until the next page.
	probing bool
}

func (p *pageSizer) current() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.size, fullPage)
}

// served notes the size at which a page got through.
func (p *pageSizer) served(size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shrunk := size < cmp.Or(p.size, fullPage)
	switch {
	case shrunk && p.probing:
		// The limit lasts, and each time-out costs ten seconds and extra points.
		p.patience = min(2*p.patience, maxPatience)
	case shrunk || p.probing:
		p.patience = minPatience
	}
	if shrunk {
		p.streak = 0
	}
	p.size, p.streak = size, p.streak+1
	if p.probing = size < fullPage && p.streak >= p.patience; p.probing {
		p.size, p.streak = min(2*size, fullPage), 0
	}
}
