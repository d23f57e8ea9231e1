package generators

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

// expire applies ttl. A stack lives as long as the branch that moved last.
func (r *run) expire(e *environment) {
	if e.rule.TTL == 0 {
		return
	}
	var start facts.Instant
	for _, d := range e.members {
		if d.stack == "" || d.hasStackBranch() {
			start = max(start, d.clockStart())
		}
	}
	expires := start.Time().Add(time.Duration(e.rule.TTL))
	if !r.Now.Before(expires) {
		e.refuse(refuse(codeExpired, "it expired at %s, %s after its last push; a push brings it back", timestamp(expires), e.rule.TTL))
		return
	}
	r.wake(expires)
	for _, d := range e.members {
		d.clock, d.expires = start, expires
	}
}

// clockStart is when we last saw the head move or appear. For a head that was there when we first looked it is the
// commit's date, unless the preview was running then: a lost state must not expire it.
func (d *deployment) clockStart() facts.Instant {
	m := d.motion
	switch {
	case m.Dated == 0:
		return m.Moved
	case d.claim != nil && d.claim.Clock != 0:
		// The first answer has settled it. An Application's age is known only to the second, and by another clock.
		if d.claim.Clock >= m.Moved {
			return m.Moved
		}
		// Claims outlast what is known of a source whose name and owner both change.
		return max(m.Dated, d.claim.Clock)
	case d.app != nil && !d.app.Deleting && facts.At(d.app.Created) < m.Moved:
		return m.Moved
	}
	return m.Dated
}

// limit applies each rule's limit to what has passed the gates.
func (r *run) limit(environments []*environment) {
	running, queues := map[*rule]int{}, map[*rule][]*environment{}
	for _, e := range environments {
		switch {
		case e.rule.Limit == nil || !e.alive():
		case e.running():
			running[e.rule]++
		default:
			queues[e.rule] = append(queues[e.rule], e)
		}
	}
	for u, queue := range queues {
		slices.SortFunc(queue, func(a, b *environment) int { return cmp.Or(cmp.Compare(a.born, b.born), strings.Compare(a.key, b.key)) })
		queue = queue[min(len(queue), max(0, *u.Limit-running[u])):]
		for i, e := range queue {
			e.refuse(refuse(codeQueued, "its limit of %d is reached, and this is number %d of %d in the queue", *u.Limit, i+1, len(queue)))
		}
	}
}
