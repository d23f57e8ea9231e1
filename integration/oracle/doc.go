// Package oracle holds Offshoot's answers to Argo CD's own code: its plugin client decodes them, and its built-in
// generators say what their keys must be on the same input. It has only tests, which drive the offshoot binary through
// package rig. Those on stand-in forges need only Go.
package oracle
