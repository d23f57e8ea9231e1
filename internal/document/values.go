package document

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"
)

// Duration is a time.Duration that is not negative, and also takes days: 7d, 1d12h.
type Duration time.Duration

const day = 24 * time.Hour

// ParseDuration reads the text form of a Duration.
func ParseDuration(text string) (Duration, error) {
	bad := fmt.Errorf("expected a duration such as 30s, 10m, 12h or 7d, not %q", clip(text))
	if text == "" || strings.ContainsAny(text, "+-") {
		return 0, bad
	}
	var total time.Duration
	rest := text
	if days, after, found := strings.Cut(text, "d"); found {
		hours, err := time.ParseDuration(days + "h")
		if err != nil || strings.Trim(days, "0123456789.") != "" || hours > math.MaxInt64/24 {
			return 0, bad
		}
		total, rest = 24*hours, after
	}
	if rest != "" {
		d, err := time.ParseDuration(rest)
		if err != nil || d > math.MaxInt64-total {
			return 0, bad
		}
		total += d
	}
	return Duration(total), nil
}

// UnmarshalNode implements Unmarshaler.
func (d *Duration) UnmarshalNode(n *Node) error {
	text, err := scalarText(n)
	if err == nil {
		*d, err = ParseDuration(text)
	}
	return err
}

// String returns the shortest usual form, such as 7d, 1d12h or 1m.
func (d Duration) String() string {
	var text string
	rest := time.Duration(d)
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if rest >= unit.size {
			text += fmt.Sprintf("%d%s", rest/unit.size, unit.name)
			rest %= unit.size
		}
	}
	if rest != 0 || text == "" {
		text += rest.String()
	}
	return text
}

// Regexp is a regular expression in Go's syntax. The embedded pointer is nil when it is absent or "".
type Regexp struct{ *regexp.Regexp }

// UnmarshalNode implements Unmarshaler.
func (r *Regexp) UnmarshalNode(n *Node) error {
	text, err := scalarText(n)
	if r.Regexp = nil; err != nil || text == "" {
		return err
	}
	r.Regexp, err = regexp.Compile(text)
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%q is not a regular expression: %s", clip(text), cause.Code)
	}
	return err
}

// String returns the expression, or "" when it is unset.
func (r Regexp) String() string {
	if r.Regexp == nil {
		return ""
	}
	return r.Regexp.String()
}
