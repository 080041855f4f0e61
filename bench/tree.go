package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	sampleEvery = 50 * time.Millisecond
	// longestFarewell is how long a program's descendants may outlive it.
	longestFarewell = 10 * time.Second
)

// treeUsage is what a program and all its descendants have used, from its start until the last of them has ended.
type treeUsage struct {
	CPU     time.Duration
	PeakPSS int64 // bytes
}

// meterTree runs a command, and writes its treeUsage to out. It needs a process of its own, because it adopts the
// descendants that lose their parent. Otherwise nobody would count their CPU, and a browser leaves many.
func meterTree(ctx context.Context, words []string, out io.Writer) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, words[0], words[1:]...) //nolint:gosec // the user names the programs
	command.Stdout = os.Stderr
	command.Stderr = os.Stderr
	command.SysProcAttr = dieWithParent()
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	var used treeUsage
	for len(ended) == 0 {
		used.PeakPSS = max(used.PeakPSS, pssBelow(os.Getpid()))
		time.Sleep(sampleEvery)
	}
	if err := <-ended; !command.ProcessState.Success() {
		return fmt.Errorf("%s: %w", words[0], err)
	}
	var total syscall.Rusage
	if err := errors.Join(awaitOrphans(), syscall.Getrusage(syscall.RUSAGE_CHILDREN, &total)); err != nil {
		return err
	}
	used.CPU = time.Duration(total.Utime.Nano() + total.Stime.Nano())
	return json.NewEncoder(out).Encode(used)
}

func awaitOrphans() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), longestFarewell, errors.New("it has left a process running"))
	defer cancel()
	return poll(ctx, func() (bool, error) {
		for {
			if reaped, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); reaped <= 0 {
				return errors.Is(err, syscall.ECHILD), nil
			}
		}
	})
}

// launchMetered starts a program whose whole tree of processes is measured. The caller must await its treeUsage.
func (t *trial) launchMetered(env []string, words ...string) (*process, error) {
	t.stopping.Store(true) // it is meant to exit
	// A browser is found on PATH, or is a script that needs it.
	return t.launchRole(role{Meter: words}, append(env, "PATH="+os.Getenv("PATH"))...)
}

// treeUsage waits for a metered program to end.
func (p *process) treeUsage() (used treeUsage, err error) {
	<-p.exited // the trial's deadline kills it
	lines := jsonLine.FindAllString(p.printed(), -1)
	if !p.command.ProcessState.Success() || len(lines) == 0 {
		return used, p.failure()
	}
	err = json.Unmarshal([]byte(lines[len(lines)-1]), &used)
	return used, err
}
