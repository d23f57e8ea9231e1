// Package kube is a small JSON client for the Kubernetes API. client-go supplies the configuration, the credentials
// and the transport. Its own clients are left out: a typed one links every API group, and the dynamic one builds a
// whole page of objects as maps, where we want a few fields of one object at a time.
//
// It imports none of our packages.
package kube
