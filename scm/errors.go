package scm

import "errors"

// The kinds of error that a source returns, told apart with errors.Is. The text of an error is the same for the same
// cause, and holds no secret, request ID or time of day. An error of none of these kinds is a lasting fault.
var (
	// ErrGone is evidence: the forge shows the repository, and says that the thing asked for is not in it.
	ErrGone = errors.New("does not exist")
	// ErrNotFound is no evidence: what is deleted and what is hidden from the token look the same.
	ErrNotFound = errors.New("not found, or hidden from the token")
	// ErrDenied is a refused credential or a missing permission.
	ErrDenied = errors.New("access denied")
	// ErrUnavailable is a passing fault: a 5xx, a rate limit, a time-out, a network error, or a 200 that is not the
	// expected document.
	ErrUnavailable = errors.New("unavailable")
	// ErrTooLarge is a list or a file beyond our bounds. We never cut one short.
	ErrTooLarge = errors.New("too large")
	// ErrSignature is a webhook delivery that is not authentic.
	ErrSignature = errors.New("the signature is missing or wrong")
)
