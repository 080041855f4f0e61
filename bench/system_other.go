//go:build !linux

package main

import (
	"errors"
	"syscall"
	"time"
)

func dieWithParent() *syscall.SysProcAttr { return nil }

func usageOf(int) (usage, error) {
	return usage{}, errors.New("the benchmark reads /proc, so it needs Linux")
}

func adoptOrphans() error { return errors.ErrUnsupported }

func pssBelow(int) int64 { return 0 }

func idleTime() (time.Duration, error) { return 0, errors.ErrUnsupported }

func machine() string { return "" }
