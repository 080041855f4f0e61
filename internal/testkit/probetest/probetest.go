// Package probetest runs the real binary, found on PATH as probe, for tests.
package probetest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for anything. It is generous, since only a failing test waits that long.
const Patience = 90 * time.Second

// Eventually waits for something that another process or a real socket brings about.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for !happened() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Output collects what a process prints.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Probe is a folder with a config, and the probe run that may be running in it.
type Probe struct {
	Folder string
	// Program is probe, unless a test has a binary of its own.
	Program string
	// Env is added to the environment of every command. Token is sent with every request.
	Env   []string
	Token string
	// Admin and Public are the listeners' URLs, which change with each start.
	Admin, Public string
	Log           Output

	t       testing.TB
	running *exec.Cmd
}

// New writes a config. Unless it has a listen section, both listeners get free ports.
func New(t testing.TB, config string) *Probe {
	t.Helper()
	p := &Probe{t: t, Folder: t.TempDir(), Program: "probe"}
	p.Configure(config)
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Error("probe had a race or a panic")
		}
		if t.Failed() {
			t.Log("probe's log:\n" + p.Log.String())
		}
	})
	return p
}

// Configure replaces the config file.
func (p *Probe) Configure(config string) {
	p.t.Helper()
	if !strings.Contains(config, "listen:") {
		config += "\nlisten: {admin: '127.0.0.1:0', public: '127.0.0.1:0'}\n"
	}
	Must(p.t, os.WriteFile(filepath.Join(p.Folder, "probe.yaml"), []byte(config), 0o600))
}

func (p *Probe) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.Program, args...)
	command.Dir = p.Folder
	command.Env = append(os.Environ(), p.Env...)
	return command
}

// Command runs probe to its end, and returns all that it printed and its exit code.
func (p *Probe) Command(args ...string) (string, int) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	command := p.command(ctx, args...)
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Must(p.t, err)
	}
	return string(output), command.ProcessState.ExitCode()
}

// Expect runs probe, and checks its exit code and that its output has each of the texts.
func (p *Probe) Expect(args string, code int, texts ...string) string {
	p.t.Helper()
	output, got := p.Command(strings.Fields(args)...)
	if got != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		p.t.Fatalf("probe %s: want exit code %d and %q, got %d:\n%s", args, code, texts, got, output)
	}
	return output
}

var addresses = regexp.MustCompile(`dashboard=(\S+) status_page=(\S+)`)

// Launch begins probe run, and does not wait for it.
func (p *Probe) Launch(args ...string) {
	p.t.Helper()
	p.running = p.command(context.Background(), append([]string{"run"}, args...)...)
	p.running.Stderr = &p.Log
	Must(p.t, p.running.Start())
}

// Start begins probe run, with any further arguments, and waits until it is ready.
func (p *Probe) Start(args ...string) *Probe {
	p.t.Helper()
	before := len(p.Log.String())
	p.Launch(args...)
	Eventually(p.t, "probe to start", func() bool {
		log := p.Log.String()[before:]
		if strings.Contains("\n"+log, "\nprobe: ") {
			p.t.Fatal("probe did not start")
		}
		m := addresses.FindStringSubmatch(log)
		if m != nil {
			p.Admin = m[1]
			p.Public = m[2]
		}
		return m != nil
	})
	return p
}

// Kill is kill -9.
func (p *Probe) Kill() {
	if p.running != nil {
		_ = p.running.Process.Kill()
		_ = p.running.Wait()
		p.running = nil
	}
}

// Signal sends a signal to the running probe.
func (p *Probe) Signal(signal os.Signal) {
	p.t.Helper()
	Must(p.t, p.running.Process.Signal(signal))
}

// Stop shuts probe down, and expects a clean exit.
func (p *Probe) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	p.Wait()
}

// Wait expects the running probe to exit cleanly.
func (p *Probe) Wait() {
	p.t.Helper()
	running := p.running
	killer := time.AfterFunc(Patience, func() { _ = running.Process.Kill() })
	defer killer.Stop()
	p.running = nil
	Must(p.t, running.Wait())
}

// ProcessID is that of the running probe.
func (p *Probe) ProcessID() int { return p.running.Process.Pid }
