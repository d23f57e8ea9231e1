// Package inventory is the only writer of facts. It polls sources, follows webhooks and watches, keeps look-ups
// fresh, and decides when something is really gone. Every change is stored first, and then published as an immutable
// snapshot, so that a restart never knows less than an earlier answer did.
//
// Of our own packages it imports only scm, facts, store and forgehttp.
package inventory
