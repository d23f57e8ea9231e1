package forgehttp

import (
	"slices"

	"github.com/offshoot/offshoot/scm"
)

// Check is the latest result of one named check.
type Check struct {
	Name  string
	State scm.CheckState
}

// CombineChecks gives the result of a commit: a failure outweighs a check that has not ended, and that a pass.
func CombineChecks(checks []Check) scm.Checks {
	combined := scm.Checks{State: scm.ChecksNone}
	if len(checks) > 0 {
		combined.State = scm.ChecksPassed
	}
	for _, check := range checks {
		if check.State == scm.ChecksPassed {
			continue
		}
		combined.Blocking = append(combined.Blocking, check.Name)
		if check.State == scm.ChecksFailed {
			combined.State = scm.ChecksFailed
		} else if combined.State != scm.ChecksFailed {
			combined.State = scm.ChecksPending
		}
	}
	slices.Sort(combined.Blocking)
	combined.Blocking = slices.Compact(combined.Blocking)
	return combined
}
