package rig

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Process is a server that a test runs. It can be ended and started again, and its log goes on.
type Process struct {
	// Args and Env may be changed before a start. Env adds to a bare environment: PATH, HOME and TMPDIR.
	Args, Env []string

	name, program, dir string
	ready              func() error
	run                *run
}

// run is one life of a Process.
type run struct {
	cmd    *exec.Cmd
	done   chan struct{}
	ending atomic.Bool
}

// NewProcess prepares a server that ends with the test, and whose log is shown if that fails. Start waits until ready
// returns nil.
func NewProcess(t testing.TB, name, program string, ready func() error, args ...string) *Process {
	t.Helper()
	p := &Process{Args: args, name: name, program: program, dir: Dir(t, name), ready: ready}
	t.Cleanup(func() {
		if r := p.run; r != nil && r.exited() && !r.ending.Load() {
			t.Errorf("%s ended by itself: %s", name, r.cmd.ProcessState)
		}
		p.Kill()
		if t.Failed() {
			t.Logf("end of %s:\n%s", p.logFile(), p.tail())
		}
	})
	return p
}

// Start starts the server and waits until it is ready.
func (p *Process) Start(t testing.TB) {
	t.Helper()
	p.launch(t)
	p.waitReady(t)
}

func (p *Process) launch(t testing.TB) {
	t.Helper()
	log, err := os.OpenFile(p.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(t, err)
	defer log.Close()

	r := &run{cmd: p.command(p.Args...), done: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = log, log
	dieWithParent(r.cmd)
	started := make(chan error)
	go func() {
		// The kernel ties the child to the thread that started it, so that thread must stay.
		runtime.LockOSThread()
		defer close(r.done)
		err := r.cmd.Start()
		started <- err
		if err == nil {
			_ = r.cmd.Wait() // ProcessState holds the result.
		}
	}()
	Must(t, <-started)
	p.run = r
}

func (p *Process) waitReady(t testing.TB) {
	t.Helper()
	Eventually(t, p.name+" is ready", func() error {
		if p.run.exited() {
			t.Fatalf("%s did not start: %s\n%s", p.name, p.run.cmd.ProcessState, p.tail())
		}
		return p.ready()
	})
}

func (p *Process) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.program, args...)
	cmd.Dir = p.dir
	cmd.Env = append(bareEnv(p.dir), p.Env...)
	return cmd
}

// Stop sends SIGTERM, and fails the test unless the server then exits cleanly.
func (p *Process) Stop(t testing.TB) {
	t.Helper()
	p.Terminate(t)
	p.WaitExit(t)
}

// Kill sends SIGKILL and waits for the end. It does nothing to a server that does not run.
func (p *Process) Kill() {
	if p.run != nil {
		p.run.ending.Store(true)
		_ = p.run.cmd.Process.Kill() // It fails only when the process has ended.
		<-p.run.done
	}
}

// PID is the process ID of the last start.
func (p *Process) PID() int { return p.run.cmd.Process.Pid }

// Log is all that the server has written so far.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.logFile()) // There is no file before the first start.
	return string(log)
}

func (p *Process) logFile() string { return filepath.Join(p.dir, "log") }

func (p *Process) tail() string {
	const maxLines, maxWidth = 15, 400
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	var tail strings.Builder
	for _, line := range lines[max(0, len(lines)-maxLines):] {
		fmt.Fprintf(&tail, "%.*s\n", maxWidth, line)
	}
	return tail.String()
}

func (r *run) exited() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// bareEnv keeps the user's kubeconfig, Git settings, tokens and proxies away from a child.
func bareEnv(dir string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
}

// Run runs a program to its end and returns its standard output.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Dir makes a folder that is removed after the test, unless that fails. Unlike t.TempDir it has a path short enough
// for a Unix socket.
func Dir(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.MkdirTemp(runDir(t), name+"-")
	Must(t, err)
	t.Cleanup(func() {
		if !t.Failed() {
			_ = os.RemoveAll(dir) // Main removes what a straggling child still writes.
		}
	})
	return dir
}

// WriteFile writes a file below dir, with its folders, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

var givenPorts sync.Map

// FreeAddr returns a loopback address that nothing listens on. Its port lies below those that the kernel gives to
// outgoing connections, so it stays free while its server starts or is stopped.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 1000 {
		addr := "127.0.0.1:" + strconv.Itoa(12000+rand.IntN(18000))
		if _, given := givenPorts.LoadOrStore(addr, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", addr); err == nil {
			Must(t, listener.Close())
			return addr
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

func port(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }
