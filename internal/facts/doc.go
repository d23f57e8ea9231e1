// Package facts holds what generators read: an immutable snapshot of repositories, clusters, live Applications,
// look-ups and claims. Of our own packages it imports only scm.
//
// The JSON form of these types is the stored state: a field may be added, but never renamed or given a new meaning.
package facts
