// Package kubetest is a Kubernetes API server in memory, for tests. It knows resourceVersions, paging, watches,
// merge patches and access reviews, and no schema. It opens no socket, so it works in a synctest bubble.
//
// Of our packages it imports only kube.
package kubetest
