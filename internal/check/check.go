package check

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"github.com/offshoot/offshoot/internal/config"
)

const (
	// probeTimeout bounds the probes of one subject. Listing a large group takes the longest.
	probeTimeout   = 5 * time.Minute
	minTokenLength = 16
)

// Level says how much a Finding matters.
type Level int

// The levels. Only a Failure keeps Offshoot from doing its job.
const (
	OK Level = iota
	Warning
	Failure
)

func (l Level) String() string { return [...]string{"ok", "warn", "FAIL"}[l] }

// Finding is the outcome of one probe.
type Finding struct {
	Level   Level
	Subject string
	Text    string
	// Advice is empty when there is nothing to mend, or Text already says how.
	Advice string
}

// Options configures Run.
type Options struct {
	// Offline makes no call. A missing secret or file is then a warning, as in CI they are often absent.
	Offline bool
	// Transport and Kubernetes replace the network and the kubeconfig.
	Transport  http.RoundTripper
	Kubernetes *rest.Config
}

// Run passes each finding to report as it is made.
func Run(ctx context.Context, cfg *config.Config, opts Options, report func(Finding)) {
	c := &checker{cfg: cfg, opts: opts, report: report}
	c.secrets()
	c.certificate()
	for _, source := range cfg.Sources {
		c.source(ctx, source)
	}
	if opts.Offline {
		return
	}
	c.registries(ctx)
	c.stateFolder()
	c.kubernetes(ctx)
}

type checker struct {
	cfg    *config.Config
	opts   Options
	report func(Finding)
}

// subject reports findings about one thing.
type subject struct {
	name   string
	report func(Finding)
}

func (c *checker) about(name string) subject { return subject{name, c.report} }

func (s subject) okf(format string, args ...any) { s.say(OK, fmt.Sprintf(format, args...), "") }

func (s subject) say(level Level, text, advice string) {
	s.report(Finding{Level: level, Subject: s.name, Text: text, Advice: advice})
}

// local is the level of a missing secret or file.
func (c *checker) local() Level {
	if c.opts.Offline {
		return Warning
	}
	return Failure
}

func readable(secrets ...*config.Secret) bool {
	for _, secret := range secrets {
		if secret == nil {
			continue
		}
		if _, err := secret.Value(); err != nil {
			return false
		}
	}
	return true
}

func (c *checker) secrets() {
	s := c.about("secrets")
	if readable(c.cfg.Secrets()...) {
		s.okf("every secret can be read")
	}
	for _, secret := range c.cfg.Secrets() {
		if _, err := secret.Value(); err != nil {
			s.say(c.local(), err.Error(), "")
		}
	}
	holders := map[string]string{}
	for _, token := range c.cfg.Tokens {
		value, err := token.Secret.Value()
		switch s := c.about("token " + token.Name); {
		case err != nil:
		case holders[value] != "":
			s.say(Failure, "it has the same value as the token "+holders[value], "Give each token its own, so that its rights are its own.")
		case len(value) < minTokenLength:
			s.say(Warning, "it is short enough to be guessed", "Make one with `openssl rand -hex 32`.")
		}
		holders[value] = token.Name
	}
}

func (c *checker) certificate() {
	if c.cfg.TLS == nil {
		return
	}
	s := c.about("tls")
	pair, err := tls.LoadX509KeyPair(c.cfg.TLS.CertFile, c.cfg.TLS.KeyFile)
	switch {
	case err != nil:
		s.say(c.local(), err.Error(), "certFile takes a PEM certificate chain, and keyFile its PEM private key.")
	case time.Now().After(pair.Leaf.NotAfter):
		s.say(Failure, "the certificate expired on "+pair.Leaf.NotAfter.Format(time.DateOnly), "Renew it. No restart is needed.")
	default:
		s.okf("the certificate is valid until %s", pair.Leaf.NotAfter.Format(time.DateOnly))
	}
}

// stateFolder does not open the state, which a running service has locked.
func (c *checker) stateFolder() {
	if c.cfg.State.Kubernetes != nil {
		return
	}
	s := c.about("state")
	dir, err := c.cfg.State.Folder()
	if err == nil {
		err = writable(dir)
	}
	if err != nil {
		s.say(Failure, err.Error(), "Set state.dir to a folder that this user may write, and that outlasts a restart.")
		return
	}
	s.okf("%s can be written", dir)
}

// writable tries a folder, or the nearest one above it that exists.
func writable(dir string) error {
	probe, err := os.MkdirTemp(dir, ".check")
	if os.IsNotExist(err) && dir != filepath.Dir(dir) {
		return writable(filepath.Dir(dir))
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", dir, err)
	}
	return os.Remove(probe)
}
