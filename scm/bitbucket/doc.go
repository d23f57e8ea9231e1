// Package bitbucket reads the repositories of a workspace on Bitbucket Cloud.
// Of our own packages it imports only scm and forgehttp.
package bitbucket
