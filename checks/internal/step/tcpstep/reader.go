package tcpstep

import (
	"errors"
	"os"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
)

const (
	// endOfAnswer is the silence after which an answer is taken to be whole.
	endOfAnswer = time.Second
	// A short answer is looked at whenever more of it has come. To keep the work linear, a long one is looked at when it
	// has grown by a quarter, or has paused for a lull.
	shortAnswer = 16 << 10
	lull        = 50 * time.Millisecond
)

// reader reads an answer that has no framing, until its step has enough.
type reader struct {
	sender *sender
	run    *step.Run
	socket *transport.Socket
	answer *answer.Answer

	small  []byte
	large  *answer.Intake // takes over from small
	size   int
	looked int // the size at the last look
}

func (t *reader) read(out *report.Step) error {
	defer func() {
		if t.large != nil {
			t.large.Close()
		}
	}()
	r := t.run
	start := time.Now()
	chunk := make([]byte, 32<<10)
	for {
		waitingSince := time.Now()
		silence := t.limitSilence()
		n, err := t.socket.Read(chunk)
		if t.size == 0 && n > 0 {
			out.Timings.FirstByte += time.Since(start)
		}
		if err := t.add(chunk[:n]); err != nil {
			return err
		}
		isSilent := errors.Is(err, os.ErrDeadlineExceeded)
		isLull := isSilent && t.looked < t.size
		if t.looked < t.size && (err != nil || t.size <= shortAnswer || t.size >= t.looked+t.looked/4) {
			if enough, err := t.look(); enough || err != nil {
				return err
			}
		}
		if err == nil || isLull {
			continue
		}
		lost, stalled := r.Budget.StalledThrough(waitingSince, silence)
		if isSilent && stalled {
			return r.Budget.Watch.Stalled(lost)
		}
		if err := t.show(); err != nil {
			return err
		}
		if t.sender.until == nil && t.size > 0 {
			r.Budget.NoteLack(err)
			return nil // the expectations will say what is missing
		}
		return err
	}
}

// limitSilence returns how long the next read may wait, or zero if only the run's deadline ends it.
func (t *reader) limitSilence() (silence time.Duration) {
	switch {
	case t.looked < t.size:
		silence = lull
	case t.sender.until == nil && t.size > 0:
		silence = min(endOfAnswer, time.Until(t.run.Budget.Deadline)/2)
	default:
		t.socket.SetReadDeadline(time.Time{})
		return 0
	}
	t.socket.SetReadDeadline(time.Now().Add(silence))
	return silence
}

func (t *reader) add(chunk []byte) (err error) {
	r := t.run
	t.size += len(chunk)
	if int64(t.size) > r.Journey.MaxBody {
		_ = t.show() // for what is kept of the answer
		return report.Errorf(report.Body, "%v", answer.TooLargeError(r.Journey.MaxBody))
	}
	if t.large != nil {
		_, err = t.large.Write(chunk)
		return err
	}
	t.small = append(t.small, chunk...)
	if t.size > answer.SmallBody {
		t.large, err = t.answer.TakeIn(t.small, r.Journey.MaxBody, 0)
		t.small = nil
	}
	return err
}

// show makes what has come the answer that expressions see.
func (t *reader) show() (err error) {
	a := t.answer
	t.run.Scope.Answer = a
	a.Body = t.small
	if t.large != nil {
		a.Body, err = t.large.SoFar()
	}
	return err
}

// look asks the step whether what has come is enough.
func (t *reader) look() (enough bool, err error) {
	t.looked = t.size
	if err := t.show(); err != nil {
		return false, err
	}
	r := t.run
	if t.sender.hasEnough(r) {
		return true, nil
	}
	r.EndWork()
	t.answer.Body = nil // the intake may have to throw it away
	return false, r.Budget.Lack()
}
