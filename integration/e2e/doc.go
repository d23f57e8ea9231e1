// Package e2e tests the offshoot binary under a real Argo CD. It has only tests, behind the build tag e2e; package rig
// says how they work, and `make e2e` runs them.
package e2e
