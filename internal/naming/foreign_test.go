package naming

import "testing"

// GitLab lowers, replaces each character and not each byte, keeps the first 63, and trims dashes, in that order.
func TestRefSlug_isGitLabs(t *testing.T) {
	wantEach(t, RefSlug, map[string]string{
		"main":                 "main",
		"Feature/JIRA_12--Fix": "feature-jira-12--fix",
		"release/1.2.3":        "release-1-2-3",
		"_wip/été":             "wip--t",
		"İzmir":                "i-zmir",
		"__":                   "",
		"feature/" + x(52):     "feature-" + x(52),
		x(64):                  x(63),
		x(62) + "/y":           x(62),
		"_" + x(63):            x(62),
		"é" + x(63):            x(62),
	})
}

// integration/oracle compares these two with Argo CD's own generators.
func TestNormalized_isArgoCDs(t *testing.T) {
	wantEach(t, Normalized, map[string]string{
		"Feature/Login_v1.2": "feature-login-v1.2",
		".a__b.-":            "a--b",
		"__":                 "",
		x(300):               x(253),
		x(252) + ".y":        x(252),
	})
}

func TestPullSlug_isArgoCDs(t *testing.T) {
	wantEach(t, PullSlug, map[string]string{
		"Feature/Login_v1.2": "feature-login-v1-2",
		"größe-&-maß":        "grosse-and-mass",
		"__":                 "",
		x(50):                x(50),
		x(51):                x(50),
		x(50) + "/y":         x(50),
		"a/" + x(49):         "a",
	})
}
