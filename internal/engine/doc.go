// Package engine answers queries. It runs a generator, hands its needs to the inventory, waits for them and runs it
// again; stores claims before Argo CD gets an answer; and remembers what each ApplicationSet asked, so that it can
// tell whose answer has changed. It serves the HTTP server, the command line and the refresher.
//
// Of our own packages it imports only generators, inventory, facts and document.
package engine
