// Package demo runs the real service on sample Git repositories in a temporary folder, with a simulated Argo CD. It
// needs no network, token, cluster or git program.
//
// It builds on package service, and only the command line imports it.
package demo
