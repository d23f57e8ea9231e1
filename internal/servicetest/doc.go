// Package servicetest tests the whole service through its HTTP routes: against stand-in forges, a registry and a
// simulated Argo CD, in memory and on the clock of a synctest bubble. It has nothing but tests, and nothing imports it.
package servicetest
