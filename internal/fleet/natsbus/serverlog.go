package natsbus

import (
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// mostLinesAMinute keeps an agent with a wrong token, or a port scan, from filling the log.
const mostLinesAMinute = 5

// serverLog passes the embedded server's warnings and errors on, and keeps the error that stopped its start.
type serverLog struct {
	logger *slog.Logger

	mu         sync.Mutex
	fatalError error
	minute     time.Time
	lines      int
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}

func (l *serverLog) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *serverLog) Warnf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.minute) > time.Minute {
		l.minute, l.lines = time.Now(), 0
	}
	if l.lines++; l.lines <= mostLinesAMinute {
		l.logger.Warn("the fleet's NATS server warns", "warning", fmt.Sprintf(format, args...))
	}
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fatalError = fmt.Errorf(format, args...)
}

func (l *serverLog) fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fatalError
}
