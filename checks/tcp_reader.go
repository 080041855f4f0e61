package checks

import (
	"errors"
	"net"
	"os"
	"time"
)

const (
	// endOfAnswer is the silence after which an answer is taken to be whole.
	endOfAnswer = time.Second
	// A short answer is looked at whenever more of it has come. To keep the work linear, a long one is looked at when it
	// has grown by a quarter, or has paused for a lull.
	shortAnswer = 16 << 10
	lull        = 50 * time.Millisecond
)

// tcpReader reads an answer that has no framing, until its step has enough.
type tcpReader struct {
	step   *tcpStep
	conn   net.Conn
	answer *answer

	small  []byte
	large  *intake // takes over from small
	size   int
	looked int // the size at the last look
}

func (t *tcpReader) read(out *StepResult) error {
	defer func() {
		if t.large != nil {
			t.large.close()
		}
	}()
	r := t.answer.run
	start, chunk := time.Now(), make([]byte, 32<<10)
	for {
		waitingSince, silence := time.Now(), t.limitSilence()
		n, err := t.conn.Read(chunk)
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
		if lost, stalled := r.stalledThrough(waitingSince, silence); isSilent && stalled {
			return r.watch.Stalled(lost)
		}
		if err := t.show(); err != nil {
			return err
		}
		if t.step.until == nil && t.size > 0 {
			r.noteLack(err)
			return nil // the expectations will say what is missing
		}
		return err
	}
}

// limitSilence returns how long the next read may wait, or zero if only the run's deadline ends it.
func (t *tcpReader) limitSilence() (silence time.Duration) {
	switch {
	case t.looked < t.size:
		silence = lull
	case t.step.until == nil && t.size > 0:
		silence = min(endOfAnswer, time.Until(t.answer.run.deadline)/2)
	default:
		_ = t.conn.SetReadDeadline(time.Time{})
		return 0
	}
	_ = t.conn.SetReadDeadline(time.Now().Add(silence))
	return silence
}

func (t *tcpReader) add(chunk []byte) (err error) {
	r := t.answer.run
	t.size += len(chunk)
	if int64(t.size) > r.journey.maxBody {
		return failuref(ClassBody, "%v", tooLargeError(r.journey.maxBody))
	}
	if t.large != nil {
		_, err = t.large.Write(chunk)
		return err
	}
	t.small = append(t.small, chunk...)
	if t.size > smallBody {
		t.large, err = t.answer.takeIn(t.small, r.journey.maxBody, 0)
		t.small = nil
	}
	return err
}

// show makes what has come the answer that expressions see.
func (t *tcpReader) show() (err error) {
	a := t.answer
	a.run.scope.answer = a
	a.body = t.small
	if t.large != nil {
		a.body, err = t.large.sofar()
	}
	return err
}

func (t *tcpReader) look() (enough bool, err error) {
	t.looked = t.size
	if err := t.show(); err != nil {
		return false, err
	}
	r := t.answer.run
	if t.step.hasEnough(r) {
		return true, nil
	}
	r.endWork()
	t.answer.body = nil // the intake may have to throw it away
	return false, r.lack
}
