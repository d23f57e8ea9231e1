package naming

import (
	"strings"

	"github.com/gosimple/slug"
)

// RefSlug is GitLab's CI_COMMIT_REF_SLUG. It may be empty, and two branches may share one.
func RefSlug(branch string) string {
	// Ruby lowers a dotted capital I to two characters, where Go gives one.
	s := dashes(strings.ReplaceAll(branch, "İ", "i-"), "")
	return strings.Trim(s[:min(len(s), MaxLabel)], "-")
}

// Normalized is Argo CD's branchNormalized and nameNormalized.
func Normalized(name string) string {
	s := dashes(name, ".")
	return strings.Trim(s[:min(len(s), 253)], "-.")
}

// PullSlug is the branch_slug of Argo CD's pullRequest generator.
func PullSlug(branch string) string {
	const limit = 50
	// Argo CD sets these two options in the library's global variables, which we leave alone.
	s := slug.Make(strings.ReplaceAll(branch, "_", "-"))
	if len(s) <= limit {
		return s
	}
	if i := strings.LastIndexByte(s[:limit+1], '-'); i >= 0 {
		return s[:i]
	}
	return s[:limit]
}
