package service

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"github.com/offshoot/offshoot/internal/leader"
	"github.com/offshoot/offshoot/internal/store"
	"github.com/offshoot/offshoot/server"
)

// reloadPause follows a failed load of the state, so that a lasting fault floods neither the log nor Kubernetes.
const reloadPause = 2 * time.Second

// elected prepares a replica that has a term whenever it holds the Lease.
func (s *Service) elected(ctx context.Context) (run func() error, err error) {
	advertise, err := s.advertise()
	if err != nil {
		return nil, err
	}
	access, err := s.kubernetes()
	if err != nil {
		return nil, err
	}
	elector, err := leader.New(access, leader.Options{Namespace: s.cfg.State.Kubernetes.Namespace, Advertise: advertise, Log: s.log})
	if err != nil {
		return nil, err
	}
	opts := s.serverOptions()
	opts.Election, opts.Peer = elector, s.peerTransport()
	s.server = server.New(opts)
	return func() error {
		return elector.Run(ctx, func(ctx context.Context) error { return s.lead(ctx, access) })
	}, nil
}

// lead serves one term. It returns an error only for state that no later term could load either.
func (s *Service) lead(ctx context.Context, access *rest.Config) error {
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	state, err := store.OpenKubernetes(access, store.KubernetesOptions{Namespace: s.cfg.State.Kubernetes.Namespace, OnFenced: resign})
	if err != nil {
		return err
	}
	t, err := s.openTerm(ctx, state)
	switch {
	case errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrNewer):
		return err
	case err != nil && ctx.Err() == nil:
		s.log.Error("the state cannot be loaded", zap.Error(err))
		select {
		case <-time.After(reloadPause):
		case <-ctx.Done():
		}
	case err == nil:
		defer t.close()
		deactivate := s.server.Activate(t.engine, t.inventory)
		defer deactivate()
		<-ctx.Done()
	}
	return nil
}

// advertise returns the URL at which the other replicas reach this one.
func (s *Service) advertise() (string, error) {
	if configured := s.cfg.State.Kubernetes.Advertise; configured != "" {
		return strings.TrimRight(configured, "/"), nil
	}
	ip := os.Getenv("POD_IP")
	_, port, _ := net.SplitHostPort(s.cfg.Listen)
	if ip == "" || port == "0" {
		return "", errors.New("other replicas could not reach this one: set state.kubernetes.advertise, or POD_IP from the Pod's status.podIP")
	}
	if s.certificate != nil {
		return "https://" + net.JoinHostPort(ip, port), nil
	}
	return "http://" + net.JoinHostPort(ip, port), nil
}

// peerTransport returns nil where the server's default will do.
func (s *Service) peerTransport() http.RoundTripper {
	if s.opts.Transport != nil || s.certificate == nil {
		return s.opts.Transport
	}
	return &http.Transport{
		DialContext:     (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		TLSClientConfig: s.certificate.peerConfig(), TLSHandshakeTimeout: 3 * time.Second, IdleConnTimeout: idleTimeout / 2,
	}
}
