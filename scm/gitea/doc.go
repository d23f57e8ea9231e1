// Package gitea reads the repositories of an organisation or user on Gitea or Forgejo.
// Of our own packages it imports only scm and forgehttp.
package gitea
