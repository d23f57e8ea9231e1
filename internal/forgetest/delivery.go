package forgetest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"

	"github.com/offshoot/offshoot/scm"
)

// Delivery is a webhook as the forge sends it.
type Delivery struct {
	Header http.Header
	Body   []byte
}

// Delivery builds the signed webhook that reports an event, from the repository's state now: for a branch that does
// not exist it reports the deletion. Of the event it reads Kind, and Branch, Number or SHA. Nothing is sent.
func (r *Repo) Delivery(event scm.Event, secret string) (d Delivery) {
	r.forge.locked(func() { d = r.forge.dialect.deliver(r, event, secret) })
	return d
}

// Request returns the POST that brings the delivery to url.
func (d Delivery) Request(ctx context.Context, url string) *http.Request {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Body))
	if err != nil {
		panic(err)
	}
	req.Header = d.Header.Clone()
	return req
}

// Sign returns the hex HMAC-SHA256 of a body.
func Sign(body []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

func newDelivery(payload object) Delivery {
	return Delivery{Header: http.Header{"Content-Type": {"application/json"}}, Body: mustJSON(payload)}
}

// hookCall stands for a call to URL, so that a payload can reuse the documents of the API.
func (f *Forge) hookCall() *call {
	req, _ := http.NewRequest(http.MethodGet, URL, nil) // URL is valid
	return &call{forge: f, request: req}
}
