// Package conformance holds every source to the contract of package scm. Run tests a forge's source against its
// stand-in; RunCode is the part that needs only repositories, and so serves plain Git too.
// It imports scm, forgehttp and forgetest, and no source.
package conformance
