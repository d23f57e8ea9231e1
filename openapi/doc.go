// Package openapi holds the description of the HTTP API. It is kept by hand, and the server's tests check real
// responses against it. It imports nothing of ours.
package openapi
