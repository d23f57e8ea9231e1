//go:build !linux

package rig

import "os/exec"

// dieWithParent has no equivalent outside Linux, where only the test's clean-up ends the child.
func dieWithParent(*exec.Cmd) {}
