// Package images reads tags and digests from the configured image registries, and from no others.
// It alone imports go-containerregistry; of our own packages it imports only scm and forgehttp.
package images
