// Package render shows answers to people, as JSON, YAML or tables, alike on /params and on the command line.
//
// Of our own packages it imports only engine, generators, facts and document.
package render
