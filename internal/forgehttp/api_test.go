package forgehttp

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/offshoot/offshoot/scm"
)

func TestAPI_token(t *testing.T) {
	for token, want := range map[string]string{
		"\ufeffs3cret\r\n": "Bearer s3cret",
		"bot:s3cret":       "Basic Ym90OnMzY3JldA==",
		"s3cret\nsecond":   "",
		" \n":              "",
	} {
		var sent string
		forge := newClient(t, Options{}, func(_ int, req *http.Request) (reply, error) {
			sent = req.Header.Get("Authorization")
			return answer(200, "{}"), nil
		})
		forge.Token = func() (string, error) { return token, nil }
		_, err := forge.get(t.Context(), "/x")
		if sent != want || errors.Is(err, scm.ErrDenied) != (want == "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%q: sent %q, got %v", token, sent, err)
		}
	}
}

func TestWebAddress(t *testing.T) {
	for address, want := range map[string]string{
		"https://git.example.com/sub/":       "https://git.example.com/sub",
		"git.example.com":                    "",
		"ssh://git.example.com":              "",
		"https://bot:s3cret@git.example.com": "",
		"https://git.example.com?k=s3cret":   "",
	} {
		got, err := WebAddress(address)
		if got != want || (err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%s: got %q, %v", address, got, err)
		}
	}
}

func TestEscapePath(t *testing.T) {
	if got, want := EscapePath("a+b/../é #?%"), "a%2Bb/%2E%2E/%C3%A9%20%23%3F%25"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCheckStatus(t *testing.T) {
	for status, want := range map[int]error{
		304: scm.ErrUnavailable, 400: nil, 401: scm.ErrDenied, 403: scm.ErrDenied, 404: scm.ErrNotFound,
		409: scm.ErrUnavailable, 410: scm.ErrNotFound, 429: scm.ErrUnavailable, 500: scm.ErrUnavailable,
	} {
		err := CheckStatus(status, []byte("request 1234"))
		if !errors.Is(errors.Unwrap(err), want) || strings.Contains(err.Error(), "1234") {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

func TestDecode_takesNothingElseForAnEmptyList(t *testing.T) {
	for _, body := range []string{"", " null\n", "<html>", "{}", "[1", "[] []"} {
		if err := Decode([]byte(body), new([]int)); !errors.Is(err, ErrUnexpected) {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

func TestVerifyHMAC(t *testing.T) {
	// The example in GitHub's documentation.
	const secret, signature = "It's a Secret to Everybody", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	for given, want := range map[string]error{
		signature: nil, "sha256=" + signature: nil,
		"": scm.ErrSignature, signature[:62]: scm.ErrSignature, "sha1=" + signature: scm.ErrSignature, "0" + signature[1:]: scm.ErrSignature,
	} {
		if err := VerifyHMAC(given, []byte("Hello, World!"), secret); !errors.Is(err, want) {
			t.Errorf("%q: got %v", given, err)
		}
	}
}

func TestTree_trustsOnlyAListing(t *testing.T) {
	// Every folder but the root answers 404, though the root shows one.
	tree := Tree(func(path string) ([]scm.Entry, error) {
		if path != "" {
			return nil, scm.ErrNotFound
		}
		return []scm.Entry{{Name: "folder", Folder: true}, {Name: "file"}}, nil
	})
	for path, want := range map[string]error{
		"folder": scm.ErrNotFound, "folder/a/b": scm.ErrNotFound, "file": ErrNotFolder, "file/a": scm.ErrGone, "other/a": scm.ErrGone,
	} {
		if _, err := tree.Folder(path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}
