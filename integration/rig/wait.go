package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"
)

// Patience bounds every wait. It is far above what any step takes, so that a busy machine fails no test, and below the
// three minutes after which Argo CD tries a failed ApplicationSet again, so that no test passes by that retry.
const Patience = 170 * time.Second

// Eventually calls check until it returns nil. After Patience it ends the test with the last error.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	start := time.Now()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > Patience {
			t.Fatalf("waited in vain until %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// httpClient has a transport of its own, which knows no proxy.
var httpClient = &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}

// callJSON sends in, unless nil, and decodes a 2xx answer into out, unless nil. Any other status is an error.
func callJSON(method, url, authorization string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequest(method, url, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, bytes.TrimSpace(answer))
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer, out)
}

// answers is a readiness check that a URL gives 2xx.
func answers(url string) func() error {
	return func() error { return callJSON(http.MethodGet, url, "", nil, nil) }
}

// listens is a readiness check that an address accepts a connection.
func listens(network, addr string) func() error {
	return func() error {
		conn, err := net.Dial(network, addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
