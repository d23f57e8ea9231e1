package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fileSecret returns a token's secret, and a function that replaces its file.
func fileSecret(t *testing.T) (*Secret, func(string)) {
	t.Helper()
	c, err := Parse(filepath.Join(t.TempDir(), "c.yaml"), []byte("tokens: [{name: a, secret: {file: token}}]"))
	if err != nil {
		t.Fatal(err)
	}
	s := c.Tokens[0].Secret
	return s, func(content string) {
		if err := os.WriteFile(s.File, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func wantValue(t *testing.T, s *Secret, want string) {
	t.Helper()
	if got, err := s.Value(); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestSecret_spellingsGiveOneValue(t *testing.T) {
	for _, content := range []string{"ab", "ab\n", "ab\r\n", "\uFEFFab", " ab \n\n", "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		s, write := fileSecret(t)
		write(content)
		wantValue(t, s, "ab")
	}
	t.Setenv("TOKEN", "ab\n")
	wantValue(t, &Secret{Env: "TOKEN"}, "ab")
}

func TestSecret_keepsTheLastGoodValueThroughARotation(t *testing.T) {
	s, write := fileSecret(t)
	write("old")
	wantValue(t, s, "old")
	if err := os.Remove(s.File); err != nil {
		t.Fatal(err)
	}
	wantValue(t, s, "old")
	write("")
	wantValue(t, s, "old")
	write("new")
	wantValue(t, s, "new")
}

func TestSecret_unusable(t *testing.T) {
	for content, want := range map[string]string{
		"\n": "is empty", "# note\nab": "on one line", "\xe9": "is not text", strings.Repeat("x", 1<<17): "is larger than",
	} {
		s, write := fileSecret(t)
		write(content)
		if _, err := s.Value(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "c.yaml:1: tokens[0].secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecret_privateKeyKeepsItsLines(t *testing.T) {
	t.Setenv("KEY", "a\r\nb\r\n")
	c, err := Parse("c.yaml", []byte(oneToken+"sources: [{name: a, type: github, owner: a, app: {id: 1, installationId: 2, privateKey: {env: KEY}}}]"))
	if err != nil {
		t.Fatal(err)
	}
	wantValue(t, c.Sources[0].App.PrivateKey, "a\nb")
}

func TestParse_neverRepeatsAPastedSecret(t *testing.T) {
	const pasted = "ghp_NotARealTokenJustATest"
	t.Setenv("TOKEN", "set")
	for _, keys := range []string{
		"token: X", "token: {X}", "token: [X]", "token: {value: X}", "token: {env: X}", "token: {env: X-1}", "token: {file: X}",
		"token: *X", "token: !X ", "url: 'https://bot:X@example.com'", "url: 'https://X@example.com'",
		"url: 'https://example.com?token=X'", "url: 'https://bot:X%@example.com'",
	} {
		c, err := Parse("c.yaml", []byte(oneToken+"sources: [{name: a, type: gitlab, owner: a, "+strings.ReplaceAll(keys, "X", pasted)+"}]"))
		if err == nil {
			_, err = c.Sources[0].Token.Value()
		}
		if err == nil || strings.Contains(err.Error(), pasted) {
			t.Errorf("%s gives %v", keys, err)
		}
	}
}
