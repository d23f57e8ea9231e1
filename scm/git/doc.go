// Package git reads plain Git repositories: all those below a folder, or a list of URLs. It needs no git program.
// Of our own packages it imports only scm and forgehttp.
package git
