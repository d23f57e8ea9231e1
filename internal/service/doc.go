// Package service wires a configuration into a running Offshoot: the sources, the store, the watches of Argo CD, the
// election and the HTTP server. It is the one place that knows every type of source and store.
//
// It may import any of our packages but check and demo, which build on it.
package service
