//go:build race

package servicetest

import "runtime"

// In Go 1.26 the timers of a synctest bubble share one context of the race detector, which crashes when two fire at
// once (go.dev/issue/78156). On one processor it still finds races: it judges by ordering, and not by overlap.
func init() { runtime.GOMAXPROCS(1) }
