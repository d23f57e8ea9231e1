package rig

import (
	"bytes"
	"syscall"
	"testing"
	"time"
)

// Exec runs the server's program once with other arguments, in its folder and environment, and returns all that it
// wrote and its exit code.
func (p *Process) Exec(t testing.TB, args ...string) (output string, code int) {
	t.Helper()
	var out bytes.Buffer
	cmd := p.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	Must(t, cmd.Start())
	deadline := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // ProcessState holds the result.
	if !deadline.Stop() {
		t.Fatalf("%s does not end:\n%s", cmd, &out)
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

// Terminate is the first half of Stop: it sends SIGTERM, and does not wait.
func (p *Process) Terminate(t testing.TB) {
	t.Helper()
	p.run.ending.Store(true)
	Must(t, p.run.cmd.Process.Signal(syscall.SIGTERM))
}

// WaitExit is the second half of Stop.
func (p *Process) WaitExit(t testing.TB) {
	t.Helper()
	select {
	case <-p.run.done:
	case <-time.After(Patience):
		t.Fatalf("%s ignores SIGTERM", p.name)
	}
	if state := p.run.cmd.ProcessState; !state.Success() {
		t.Errorf("%s after SIGTERM: %s", p.name, state)
	}
}
