package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

// usage is what a process has used since it began.
type usage struct {
	cpu           time.Duration
	peak, written int64 // bytes
	// mapped is how much of its binary, and of any other mapped file, is resident now.
	mapped int64
}

// process is a program that runs until it is stopped, or its trial ends.
type process struct {
	command *exec.Cmd
	started time.Time
	exited  chan struct{}

	mu     sync.Mutex
	output []byte
}

// launch starts a program in the trial's folder. If it exits before it is told to, the trial ends with its output.
func (t *trial) launch(binary string, env []string, args ...string) (*process, error) {
	command := exec.CommandContext(t.ctx, binary, args...) //nolint:gosec // the user names the programs
	p := &process{command: command, started: time.Now(), exited: make(chan struct{})}
	p.command.Env = append(t.environment(), env...)
	p.command.Dir = t.folder
	p.command.Stdout = p
	p.command.Stderr = p
	p.command.SysProcAttr = dieWithParent()
	p.command.WaitDelay = time.Second
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	t.background.Go(func() {
		_ = p.command.Wait() // ProcessState has it
		close(p.exited)
		if !t.stopping.Load() {
			t.cancel(p.failure())
		}
	})
	return p, nil
}

// environment inherits little: a proxy or a cloud credential could lead a program off loopback.
func (t *trial) environment() []string {
	env := []string{"HOME=" + t.folder}
	for _, name := range []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG", "GORACE"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Write keeps the start of the output.
func (p *process) Write(text []byte) (int, error) {
	const most = 64 << 10
	p.mu.Lock()
	defer p.mu.Unlock()
	p.output = append(p.output, text[:min(len(text), most-len(p.output))]...)
	return len(text), nil
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.output)
}

func (p *process) failure() error {
	text := p.printed()
	return fmt.Errorf("%s ended with %s: %s", filepath.Base(p.command.Path), p.command.ProcessState, text[max(0, len(text)-2000):])
}

// await waits for the process to print something, and returns the submatches.
func (p *process) await(ctx context.Context, pattern *regexp.Regexp) (match []string, err error) {
	err = poll(ctx, func() (bool, error) {
		match = pattern.FindStringSubmatch(p.printed())
		return match != nil, nil
	})
	return match, err
}

func (p *process) usage() (usage, error) { return usageOf(p.command.Process.Pid) }

// stop asks the trial's contender to end, and returns what it used in doing so.
func (t *trial) stop() (usage, error) {
	p := t.process
	before, err := p.usage()
	if err != nil {
		return usage{}, err
	}
	t.stopping.Store(true)
	if err := p.command.Process.Signal(syscall.SIGTERM); err != nil {
		return usage{}, err
	}
	<-p.exited // the trial's deadline kills it
	total, ok := p.command.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok || t.ctx.Err() != nil {
		return usage{}, p.failure()
	}
	const block = 512
	cpu := time.Duration(total.Utime.Nano() + total.Stime.Nano())
	return usage{cpu: cpu - before.cpu, written: total.Oublock*block - before.written}, nil
}

// roleVariable makes this program the target, the floor or a meter, which need processes of their own to be measured apart.
const roleVariable = "PROBE_BENCH_ROLE"

type role struct {
	Floor bool
	Load  load
	Site  site
	// Meter is a command to run and measure.
	Meter []string
}

var jsonLine = regexp.MustCompile(`(?m)^\{.*\}\n`)

func (t *trial) launchRole(r role, env ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return t.launch(self, append(env, roleVariable+"="+string(encoded)))
}

func playRole(ctx context.Context, encoded string, out io.Writer) error {
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return fmt.Errorf("%s: %w", roleVariable, err)
	}
	if r.Meter != nil {
		return meterTree(ctx, r.Meter, out)
	}
	if r.Floor {
		return runFloor(ctx, r.Load, r.Site, out)
	}
	return serveTarget(ctx, r.Load, out)
}
