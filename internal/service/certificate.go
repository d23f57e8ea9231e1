package service

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/offshoot/offshoot/internal/config"
)

// certificateAge is how long a certificate is used before its files are read again.
const certificateAge = 10 * time.Second

// certificate follows the files of a key pair as they are renewed.
type certificate struct {
	files config.TLS
	log   *zap.Logger

	mu     sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
	// former is the certificate before pair's, which another replica may still present.
	former *x509.Certificate
}

func newCertificate(files config.TLS, log *zap.Logger) (*certificate, error) {
	c := &certificate{files: files, log: log}
	return c, c.read()
}

func (c *certificate) read() error {
	c.readAt = time.Now()
	pair, err := tls.LoadX509KeyPair(c.files.CertFile, c.files.KeyFile)
	if err != nil {
		return fmt.Errorf("read the TLS certificate %s: %w", c.files.CertFile, err)
	}
	if c.pair != nil && !c.pair.Leaf.Equal(pair.Leaf) {
		c.former = c.pair.Leaf
	}
	c.pair = &pair
	return nil
}

// get keeps the last good pair while the files do not match, as in the middle of a renewal.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= certificateAge {
		if err := c.read(); err != nil {
			c.log.Warn("keeping the last good TLS certificate", zap.Error(err))
		}
	}
	return c.pair, nil
}

// peerConfig trusts a replica that presents our own certificate. Replicas are reached by Pod IP, which no certificate names.
func (c *certificate) peerConfig() *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection takes the place of the check of chain and name.
		VerifyConnection: func(state tls.ConnectionState) error {
			own, _ := c.get(nil)
			c.mu.Lock()
			defer c.mu.Unlock()
			if peer := state.PeerCertificates[0]; !peer.Equal(own.Leaf) && !peer.Equal(c.former) {
				return errors.New("the active replica has another TLS certificate than this one")
			}
			return nil
		},
	}
}
