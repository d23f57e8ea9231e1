package rig

import (
	"os/exec"
	"syscall"
)

// dieWithParent ends the child also when the test binary panics, times out or is killed.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
