// Package leader picks the active replica with a Kubernetes Lease.
//
// No two clocks are compared. A holder counts from the moment it sent its last renewal, the others from the moment
// they saw it, and the holder stops well before they start.
//
// Of our packages it imports only kube.
package leader
