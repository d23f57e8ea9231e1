// Package generators turns a query and a snapshot of facts into the rows from which Argo CD makes Applications.
//
// It is pure: it reads no clock and makes no call, and the same facts give the same bytes. What it lacks it names
// as look-ups, for the inventory to fetch. Of our own packages it imports only scm, facts, naming and document.
//
// One rule runs through all of it: when something is unknown, what runs stays and what is new waits.
package generators
