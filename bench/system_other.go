//go:build !linux

package main

import (
	"errors"
	"syscall"
)

func dieWithParent() *syscall.SysProcAttr { return nil }

func usageOf(int) (usage, error) {
	return usage{}, errors.New("the benchmark reads /proc, so it needs Linux")
}

func machine() string { return "" }
