package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"
)

const (
	// passedOnHeader marks a request from a standby, and the response to one.
	passedOnHeader = "Offshoot-Passed-On"
	// passOnTimeout is above the 20 s that the active replica may wait, and below the 30 s that Argo CD does.
	passOnTimeout = 28 * time.Second
	maxPassedBack = 1 << 30
)

var (
	errNoActive = fail(http.StatusServiceUnavailable, "no replica is active at the moment; ask again")
	errTermOver = fail(http.StatusServiceUnavailable, "this replica stopped being the active one while it answered; ask again")
	errNoPeer   = fail(http.StatusServiceUnavailable, "the active replica does not answer; ask again")
)

// termEndpoint is an endpoint that only the active replica can answer.
type termEndpoint func(*http.Request, *term) (*response, error)

// onActive bounds the request, and has the active replica answer it.
func (s *Server) onActive(limit int64, e termEndpoint) endpoint {
	return func(r *http.Request) (*response, error) {
		if r.ContentLength > limit || int64(len(r.URL.RawQuery)) > limit {
			return nil, tooLarge(limit)
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		r = r.WithContext(ctx)
		if r.Body == nil {
			r.Body = http.NoBody
		}
		r.Body = http.MaxBytesReader(nil, r.Body, limit)

		t := s.active()
		if t == nil {
			return s.passOn(r)
		}
		defer context.AfterFunc(t.lasting, cancel)()
		resp, err := e(r, t)
		// Another replica may have given out newer rows meanwhile, which an older answer would delete.
		if s.active() != t {
			return nil, errTermOver
		}
		return resp, err
	}
}

// passOn asks the active replica. A request that has been passed on once goes no further.
func (s *Server) passOn(r *http.Request) (*response, error) {
	if s.opts.Election == nil || r.Header.Get(passedOnHeader) != "" {
		return nil, errNoActive
	}
	leader := s.opts.Election.LeaderURL()
	if leader == "" {
		return nil, errNoActive
	}
	resp, err := s.askPeer(r, leader)
	if over, is := errors.AsType[*http.MaxBytesError](err); is {
		return nil, tooLarge(over.Limit)
	}
	if err != nil {
		if r.Context().Err() == nil {
			s.opts.Log.Warn("the active replica does not answer", zap.String("url", leader), zap.Error(err))
		}
		return nil, errNoPeer
	}
	return resp, nil
}

// askPeer reads the whole response before any of it is passed back, which a reverse proxy would not.
func (s *Server) askPeer(r *http.Request, base string) (*response, error) {
	ctx, cancel := context.WithTimeout(r.Context(), passOnTimeout)
	defer cancel()
	method, body := r.Method, r.Body
	if method != http.MethodPost {
		method = http.MethodGet
	}
	if method == http.MethodGet || r.ContentLength == 0 {
		body = http.NoBody
	}
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(base, "/")+r.URL.RequestURI(), body)
	if err != nil {
		return nil, err
	}
	if req.Header = endToEnd(r.Header); body != http.NoBody {
		req.ContentLength = r.ContentLength
	}
	req.Header.Set(passedOnHeader, "true")
	resp, err := s.opts.Peer.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	// The address of a replica that has died may by now be another program's, whose 200 means nothing.
	if resp.Header.Get(passedOnHeader) == "" || resp.ContentLength <= 0 || resp.ContentLength > maxPassedBack {
		return nil, fmt.Errorf("its response, of status %d, is not one of ours", resp.StatusCode)
	}
	whole := make([]byte, resp.ContentLength)
	if _, err := io.ReadFull(resp.Body, whole); err != nil {
		return nil, fmt.Errorf("read its response: %w", err)
	}
	return &response{resp.StatusCode, resp.Header.Get("Content-Type"), endToEnd(resp.Header), [][]byte{whole}}, nil
}

// endToEnd copies a header, less what concerns one connection.
func endToEnd(header http.Header) http.Header {
	kept := http.Header{}
	for name, values := range header {
		switch name {
		case "Accept-Encoding", "Connection", "Expect", "Keep-Alive", "Proxy-Authorization", "Te", "Trailer", "Upgrade", passedOnHeader:
		default:
			kept[name] = values
		}
	}
	return kept
}
