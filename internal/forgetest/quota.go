package forgetest

import (
	"time"
)

// quota is a budget for each resource, renewed for all at the end of a window.
type quota struct {
	limit  int
	window time.Duration
	reset  time.Time
	used   map[string]int
}

// SetQuota allows so many calls, and as many GraphQL points, in each window from now on. Zero means no limit.
func (f *Forge) SetQuota(limit int, window time.Duration) {
	f.locked(func() { f.quota = quota{limit: limit, window: window} })
}

// QuotaUsed returns what has been drawn on a resource, "core" or "graphql", in the current window.
func (f *Forge) QuotaUsed(resource string) (used int) {
	f.locked(func() { used = f.quota.used[resource] })
	return used
}

// charge draws the cost of a call, and returns its answer with the quota's headers, or the refusal.
func (f *Forge) charge(c *call, answer reply) reply {
	q := &f.quota
	if q.used == nil || (q.limit > 0 && !c.Time.Before(q.reset)) {
		q.used, q.reset = map[string]int{}, wholeSecond(c.Time.Add(q.window))
	}
	if q.limit > 0 && q.used[c.resource] >= q.limit {
		return f.refuse(c, q.limit, q.reset)
	}
	q.used[c.resource] += c.cost
	if q.limit > 0 {
		f.dialect.quotaHeaders(c, answer.header, q.limit, max(q.limit-q.used[c.resource], 0), q.reset)
	}
	return answer
}

func (f *Forge) refuse(c *call, limit int, reset time.Time) reply {
	reset = wholeSecond(reset)
	refusal := f.dialect.rateLimited(c, reset)
	f.dialect.quotaHeaders(c, refusal.header, limit, 0, reset)
	return refusal
}

// wholeSecond rounds up, as headers give no fractions.
func wholeSecond(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }

// secondsUntil is the value of a Retry-After header.
func (c *call) secondsUntil(t time.Time) int {
	return int((t.Sub(c.Time) + time.Second - 1) / time.Second)
}
