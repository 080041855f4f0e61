package chromium

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// TestMain lets the test binary take a browser's place: it agrees to every command. Real Chromium is in e2e.
func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, "--remote-debugging-pipe") {
		os.Exit(m.Run())
	}
	commands, replies := bufio.NewReader(os.NewFile(3, "commands")), os.NewFile(4, "replies")
	for message, err := commands.ReadBytes(0); err == nil; message, err = commands.ReadBytes(0) {
		var command struct{ ID int }
		_ = json.Unmarshal(message[:len(message)-1], &command)
		_, _ = fmt.Fprintf(replies, `{"id": %d, "result": {}}`+"\x00", command.ID)
	}
}

func newTestPool(t *testing.T) *Pool {
	t.Setenv("TMPDIR", t.TempDir())
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := NewPool(Options{Path: program, Most: 1, TrustedKey: func() string { return "" }})
	t.Cleanup(p.Close)
	return p
}

// run opens and closes a tab, and returns the browser that is left idle, or nil.
func run(t *testing.T, p *Pool) *process {
	t.Helper()
	tab, err := p.Open(t.Context(), Proxy{})
	if err != nil {
		t.Fatal(err)
	}
	tab.Close()
	if len(p.idle) == 0 {
		return nil
	}
	return p.idle[0]
}

func wantGone(t *testing.T, browser *process) {
	t.Helper()
	if _, err := os.Stat(browser.keeper.folder); !errors.Is(err, os.ErrNotExist) || browser.command.ProcessState == nil {
		t.Errorf("the browser's folder gives %v, and its process is %v", err, browser.command.ProcessState)
	}
}

func TestBrowserIsReplacedByAgeAndByUse(t *testing.T) {
	for name, wear := range map[string]func(*process){
		"an hour":  func(b *process) { b.startedAt = b.startedAt.Add(-time.Hour) },
		"100 runs": func(b *process) { b.runs = 99 },
	} {
		t.Run(name, func(t *testing.T) {
			p := newTestPool(t)
			first := run(t, p)
			if run(t, p) != first {
				t.Fatal("a young browser was replaced")
			}

			wear(first)
			run(t, p)

			wantGone(t, first)
			if next := run(t, p); next == nil || next == first {
				t.Error("there is no new browser")
			}
		})
	}
}

func TestIdleBrowserIsStopped(t *testing.T) {
	p := newTestPool(t)
	browser := run(t, p)

	if !browser.idleTimer.Reset(0) {
		t.Fatal("no timer was running")
	}
	<-browser.lost

	if run(t, p) == browser {
		t.Error("the stopped browser was lent again")
	}
	p.Close()
	wantGone(t, browser)
}

func TestRunWaitsTwoMinutesForAFreeBrowser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(Options{Most: 1})
		p.slots <- struct{}{}
		start := time.Now()

		_, err := p.Open(t.Context(), Proxy{})

		if !errors.Is(err, ErrTrouble) || !strings.Contains(err.Error(), "browser.max_concurrent") || time.Since(start) != 2*time.Minute {
			t.Errorf("after %s: %v", time.Since(start), err)
		}
		ctx, shutDown := context.WithCancel(t.Context())
		shutDown()
		if _, err := p.Open(ctx, Proxy{}); !errors.Is(err, context.Canceled) {
			t.Errorf("a shutdown gave %v", err)
		}
	})
}
