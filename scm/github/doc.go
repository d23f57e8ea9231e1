// Package github reads a GitHub organisation or user: repositories, branches, files, pull requests, checks and
// webhooks. It alone imports the GitHub SDK; of our own packages it imports only scm and forgehttp.
//
// Nearly every read is GraphQL. That gives many repositories a call, and shows in one answer both that a repository
// is readable and that something is not in it, where REST has the same 404 for hidden and for gone.
package github
