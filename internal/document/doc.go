// Package document reads YAML and JSON as people and templates write them, and decodes the result into structs.
// It imports nothing of ours.
//
// Every scalar stays the text that was typed, so that 1.30 and 010 mean what they say. The struct decides the type.
package document
