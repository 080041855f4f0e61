package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

func usageOf(pid int) (usage, error) {
	// This is the clock that clock_getcpuclockid names. /proc has the same time, but only to 10 ms.
	var cpu unix.Timespec
	cpuErr := unix.ClockGettime(int32(^pid<<3|2), &cpu)
	peak, peakErr := procNumber(fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
	mapped, mappedErr := procNumber(fmt.Sprintf("/proc/%d/status", pid), "RssFile")
	written, writtenErr := procNumber(fmt.Sprintf("/proc/%d/io", pid), "write_bytes")
	used := usage{cpu: time.Duration(cpu.Nano()), peak: peak << 10, mapped: mapped << 10, written: written}
	return used, errors.Join(cpuErr, peakErr, mappedErr, writtenErr)
}

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// pssBelow adds up the PSS of a process's descendants, in bytes. One that ends meanwhile counts as nothing.
func pssBelow(ancestor int) int64 {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent, _ := procNumber(fmt.Sprintf("/proc/%d/status", pid), "PPid")
			children[int(parent)] = append(children[int(parent)], pid)
		}
	}
	var kilobytes int64
	for queue := children[ancestor]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		pss, _ := procNumber(fmt.Sprintf("/proc/%d/smaps_rollup", queue[0]), "Pss")
		kilobytes += pss
	}
	return kilobytes << 10
}

// idleTime is how long the machine's cores have had nothing to do, all together.
func idleTime() (time.Duration, error) {
	text, err := os.ReadFile("/proc/uptime")
	if err != nil {
		return 0, err
	}
	_, seconds, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	return time.ParseDuration(seconds + "s")
}

func machine() string {
	model, _ := procField("/proc/cpuinfo", "model name") // not on every architecture
	memory, _ := procNumber("/proc/meminfo", "MemTotal")
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	busy, _ := os.ReadFile("/proc/loadavg")
	average, _, _ := strings.Cut(string(busy), " ")
	return fmt.Sprintf("%d cores (%s), %d GiB, Linux %s, %s, %s. Load average at the start: %s.",
		runtime.NumCPU(), model, memory>>20, strings.TrimSpace(string(release)), runtime.GOARCH, runtime.Version(), average)
}

func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path) //nolint:gosec // under /proc
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

func procNumber(path, name string) (int64, error) {
	value, err := procField(path, name)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSuffix(value, " kB"), 10, 64)
}
