package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/offshoot/offshoot/internal/document"
)

const (
	secretForms   = "a secret is written as {env: NAME} or {file: PATH}"
	maxSecretSize = 64 << 10
)

var (
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// tokenLike matches what may be a token pasted in place of a variable's name or a path.
	tokenLike = regexp.MustCompile(`-----BEGIN|(^|/)(gl[a-z]+-|gh[pousr]_|github_pat_|ATATT|ATCTT|BBDC-)[\w.=-]{16,}$|(^|/)[A-Za-z0-9]{32,}$`)
)

// Secret points to a credential. Exactly one of Env and File is set. It is safe for concurrent use.
type Secret struct {
	Env  string `key:"env"`
	File string `key:"file"`

	position  string
	multiline bool
	last      atomic.Pointer[string]
}

// UnmarshalNode refuses any other form without repeating it, as it is most likely the secret itself.
func (s *Secret) UnmarshalNode(n *document.Node) error {
	s.Env, s.File = n.Get("env").Value(), n.Get("file").Value()
	switch {
	case len(n.Fields) != 1 || s.Env == "" && s.File == "":
		return errors.New(secretForms + ", and never in this file")
	case s.Env != "" && !variablePattern.MatchString(s.Env):
		return errors.New("env takes the name of an environment variable, with no $, and not its value")
	}
	return nil
}

// Value returns the secret, less a byte order mark and the white space around it. A file is read on each call, and
// its last good value stands in while it is missing or empty, as it may be in the middle of a rotation.
func (s *Secret) Value() (string, error) {
	value, err := s.read()
	if err == nil {
		s.last.Store(&value)
		return value, nil
	}
	if last := s.last.Load(); last != nil {
		return *last, nil
	}
	return "", fmt.Errorf("%s: %s %w", s.position, s.origin(), err)
}

// Func returns Value as a function, or nil for a secret that is not configured.
func (s *Secret) Func() func() (string, error) {
	if s == nil {
		return nil
	}
	return s.Value
}

func (s *Secret) origin() string {
	kind, name := "the environment variable", s.Env
	if s.File != "" {
		kind, name = "the file", s.File
	}
	if tokenLike.MatchString(name) {
		return kind + " (its name looks like a secret, and is not shown)"
	}
	return kind + " " + name
}

// read returns errors that continue the sentence begun by origin.
func (s *Secret) read() (string, error) {
	data, err := s.raw()
	if err != nil {
		return "", err
	}
	if data, err = document.UTF8(data); err != nil {
		return "", errors.New("is not text")
	}
	value := strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
	switch {
	case value == "":
		return "", errors.New("is empty")
	case !s.multiline && strings.ContainsFunc(value, unicode.IsControl):
		return "", errors.New("must hold the secret alone, on one line")
	}
	return value, nil
}

func (s *Secret) raw() ([]byte, error) {
	if s.File == "" {
		value, set := os.LookupEnv(s.Env)
		if !set {
			return nil, errors.New("is not set")
		}
		return []byte(value), nil
	}
	var data []byte
	file, err := os.Open(s.File)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxSecretSize+1))
	}
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		err = cause.Err // The path is for origin to show or withhold.
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot be read: %w", err)
	case len(data) > maxSecretSize:
		return nil, fmt.Errorf("is larger than %d KiB", maxSecretSize>>10)
	}
	return data, nil
}
