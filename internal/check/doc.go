// Package check tries what a configuration promises: its secrets, sources, registries, state and Argo CD. Each finding
// says how to mend what fails. It changes nothing, and shows no secret.
//
// It builds its clients as package service does, and only the command line imports it.
package check
