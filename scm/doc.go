// Package scm holds the plain types and small interfaces through which Offshoot reads a forge.
// Each forge has a sub-package. This package imports nothing of ours.
//
// Every list that a source returns is complete, or comes with an error: a shorter list deletes workloads.
package scm
