package kube_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/internal/kube"
	"github.com/offshoot/offshoot/internal/kube/kubetest"
)

func listNames(t *testing.T, server *kubetest.Server, hook kubetest.Hook) (names []string, err error) {
	client, err := kube.New(server.Hooked(hook))
	if err != nil {
		t.Fatal(err)
	}
	_, err = kube.List(t.Context(), client, kube.Selection{Collection: kube.ConfigMaps.In("a")}, func(c *kube.ConfigMap) {
		names = append(names, c.Meta.Name)
	})
	return names, err
}

func TestList_readsEveryPageOrFails(t *testing.T) {
	server := kubetest.New()
	for i := range 1100 {
		server.Put("configmaps", fmt.Sprintf(`{"metadata":{"namespace":"a","name":"%d"}}`, i))
	}
	server.Put("configmaps", `{"metadata":{"namespace":"a","name":"odd"},"data":["not a map"]}`)
	expired := false
	hook := func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
		if expired && r.URL.Query().Has("continue") {
			return kubetest.Refuse(http.StatusGone, "too old"), nil
		}
		return serve(), nil
	}
	if names, err := listNames(t, server, hook); err != nil || !slices.Equal(names, server.Names("configmaps", "a")) {
		t.Errorf("%d names, %v", len(names), err)
	}
	expired = true
	if _, err := listNames(t, server, hook); !errors.Is(err, kube.ErrExpired) || err.Error() != "too old" {
		t.Errorf("with a failing second page: %v", err)
	}
}

func TestList_takesNoOtherDocumentForAnEmptyList(t *testing.T) {
	for body, valid := range map[string]bool{
		`{"items":[],"metadata":{"resourceVersion":"1"}}`:   true,
		`{"metadata":{"resourceVersion":"1"},"items":null}`: true,
		``:                                     false,
		`<html>Sign in</html>`:                 false,
		`null`:                                 false,
		`{}`:                                   false,
		`{"items":[]}`:                         false,
		`{"metadata":{"resourceVersion":"1"}}`: false,
		`{"metadata":{"resourceVersion":"1"},"items":{}}`:    false,
		`{"metadata":{"resourceVersion":"1"},"items":["a"]}`: false,
		`{"metadata":{"resourceVersion":"1"},"items":[{}`:    false,
		`{"metadata":{"resourceVersion":"1"},"items":[]`:     false,
	} {
		_, err := listNames(t, kubetest.New(), func(*http.Request, func() *http.Response) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
		})
		if (err == nil) != valid {
			t.Errorf("%s: error %v", body, err)
		}
	}
}
