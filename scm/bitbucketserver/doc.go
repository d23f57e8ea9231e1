// Package bitbucketserver reads the repositories of a project on Bitbucket Data Center.
// Of our own packages it imports only scm and forgehttp.
package bitbucketserver
