package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// The refusals that callers tell apart, with errors.Is.
var (
	ErrForbidden error = &statusError{Code: http.StatusForbidden}
	ErrNotFound  error = &statusError{Code: http.StatusNotFound}
	ErrConflict  error = &statusError{Code: http.StatusConflict}
	// ErrExpired ends a watch or a paged list that cannot be continued. List again.
	ErrExpired error = &statusError{Code: http.StatusGone}
)

type statusError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *statusError) Error() string {
	if e.Message != "" {
		return e.Message
	}
	return fmt.Sprintf("Kubernetes answered %d %s", e.Code, http.StatusText(e.Code))
}

func (e *statusError) Is(target error) bool {
	other, ok := target.(*statusError)
	return ok && other.Code == e.Code
}

func refusal(resp *http.Response) error {
	var status statusError
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&status) // a proxy's page has no message
	status.Code = resp.StatusCode
	return &status
}

// unreachable drops the URL, whose resourceVersion would give one cause a new text at each attempt.
func unreachable(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("call Kubernetes: %w", err)
}
