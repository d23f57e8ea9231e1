package rig

import (
	"fmt"
	"io"
	"net/http"
)

// Text is Call for a GET whose answer is no JSON, such as a table.
func (o *Offshoot) Text(path string) (string, error) {
	req, err := http.NewRequest(http.MethodGet, o.URL+path, nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+Token)
	resp, err := httpClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, resp.Status, body)
	}
	return string(body), err
}
