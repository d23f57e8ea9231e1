// Package config reads and validates the configuration file, and the secrets that it points to.
// Of our own packages it imports only document.
package config
