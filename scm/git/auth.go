package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

// auth returns nil for an anonymous call, or for one with the credentials of its URL. What it opens closes when ctx ends.
func (r *remote) auth(ctx context.Context) (transport.AuthMethod, error) {
	var secret string
	if r.token != nil {
		var err error
		if secret, err = r.token(); err != nil {
			return nil, fmt.Errorf("%w: read the token: %w", scm.ErrDenied, err)
		}
	}
	isKey := strings.Contains(secret, "PRIVATE KEY-----")
	user := cmp.Or(r.endpoint.User, "git")
	switch {
	case r.endpoint.Protocol == "ssh" && isKey:
		return sshKey(user, secret)
	case r.endpoint.Protocol == "ssh":
		return sshAgent(ctx, user)
	case r.token == nil || isKey || r.endpoint.Password != "":
		return nil, nil
	}
	password, err := forgehttp.ReadToken(func() (string, error) { return secret, nil })
	if name, rest, ok := strings.Cut(password, ":"); ok {
		user, password = name, rest
	}
	return &githttp.BasicAuth{Username: user, Password: password}, err
}

func sshKey(user, pem string) (transport.AuthMethod, error) {
	auth, err := gitssh.NewPublicKeys(user, []byte(strings.TrimPrefix(pem, "\ufeff")), "")
	if err != nil {
		return nil, fmt.Errorf("%w: the token is not a private key without a passphrase", scm.ErrDenied)
	}
	return auth, checkKnownHosts()
}

// sshAgent is not go-git's, which never closes its connection to the agent.
func sshAgent(ctx context.Context, user string) (transport.AuthMethod, error) {
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, fmt.Errorf("%w: ssh needs a private key as the token, or an agent at SSH_AUTH_SOCK", scm.ErrDenied)
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return &gitssh.PublicKeysCallback{User: user, Callback: agent.NewClient(conn).Signers}, checkKnownHosts()
}

func checkKnownHosts() error {
	if _, err := gitssh.NewKnownHostsDb(); err != nil {
		return fmt.Errorf("%w: ssh needs a valid known_hosts file; name one in SSH_KNOWN_HOSTS", scm.ErrDenied)
	}
	return nil
}

// remoteError never quotes go-git, whose errors hold the URL with its credentials, and whatever the server sent.
func remoteError(err error) error {
	if e, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*githttp.Err](err); ok {
		return forgehttp.CheckStatus(e.StatusCode(), nil)
	}
	_, unknownHost := errors.AsType[*knownhosts.KeyError](err)
	_, fromClient := errors.AsType[*url.Error](err)
	_, fromNetwork := errors.AsType[net.Error](err)
	switch {
	case err == nil:
		return nil
	case unknownHost:
		return fmt.Errorf("%w: the server's ssh key is not the one in known_hosts", scm.ErrDenied)
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed),
		strings.Contains(err.Error(), "ssh: unable to authenticate"): // which has no type
		return fmt.Errorf("%w: the server refused the credentials", scm.ErrDenied)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return scm.ErrNotFound
	case errors.Is(err, scm.ErrTooLarge):
		return fmt.Errorf("%w; mirror the repository into a folder, and read that", forgehttp.Cause(err))
	case fromClient, fromNetwork, errors.Is(err, context.Canceled):
		return forgehttp.Cause(err)
	}
	return forgehttp.ErrUnexpected
}
