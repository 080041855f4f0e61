package chromium

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// WatchCPU returns a function that tells how long the browser has since had work to do, but no CPU to do it on. Only
// Linux keeps that figure, so elsewhere it is zero.
func (t *Tab) WatchCPU() (waited func() time.Duration) {
	before := waitsOfGroup(t.group)
	return func() (longest time.Duration) {
		// Threads wait side by side, so their sum could be far more than the page has lost.
		for thread, wait := range waitsOfGroup(t.group) {
			longest = max(longest, wait-before[thread])
		}
		return longest
	}
}

// waitsOfGroup has the time that each thread of a process group has spent in the kernel's run queue.
func waitsOfGroup(group int) map[string]time.Duration {
	waits := map[string]time.Duration{}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		id, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		if its, err := syscall.Getpgid(id); err != nil || its != group {
			continue
		}
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", id))
		for _, thread := range threads {
			var ran, waited time.Duration
			figures, _ := os.ReadFile(thread) //nolint:gosec // the path is the kernel's
			if _, err := fmt.Sscan(string(figures), &ran, &waited); err == nil {
				waits[thread] = waited
			}
		}
	}
	return waits
}
