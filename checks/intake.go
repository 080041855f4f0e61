package checks

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/probe/probe/internal/host"
)

// A large body that takes longer than slowBody, or stands still for stalledBody, must not be in the way of others.
const (
	slowBody    = time.Second
	stalledBody = 250 * time.Millisecond
)

var errThrownAway = errors.New("a large answer came slowly, while others needed its room")

// intake collects a large body within the budget. If the body comes slowly and others need its room, the bytes are
// thrown away, but the reading goes on: a body that never ends is the service's failure all the same.
type intake struct {
	run    *run
	urgent bool
	room   int64 // the most that the body is expected to need

	mu     sync.Mutex
	bytes  []byte
	size   int64
	thrown bool
	began  time.Time
	seen   int64       // the size when the timer last looked
	timer  *time.Timer // nil once it is closed
}

// takeIn waits for room, and goes on from the bytes that have come. The caller must close the intake.
func (a *answer) takeIn(start []byte, room, spare int64) (*intake, error) {
	r := a.run
	if err := r.reserve(&r.bodyHold, room+spare, a.isOfDryRun); err != nil {
		return nil, err
	}
	in := &intake{run: r, urgent: a.isOfDryRun, room: room, bytes: start, size: int64(len(start))}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.began, in.seen = time.Now(), in.size
	in.timer = time.AfterFunc(stalledBody, in.stepAside)
	return in, nil
}

func (in *intake) stepAside() {
	in.mu.Lock()
	defer in.mu.Unlock()
	isBrisk := in.size > in.seen && time.Since(in.began) < slowBody
	in.seen = in.size
	switch {
	case in.timer == nil:
	case isBrisk || in.run.bodyHold.StepAside(in.urgent):
		in.timer.Reset(stalledBody)
	default:
		in.bytes, in.thrown = nil, true
	}
}

func (in *intake) Write(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.size += int64(len(p))
	if in.thrown {
		return len(p), nil
	}
	if len(p) > cap(in.bytes)-len(in.bytes) {
		// Growing fourfold leaves little garbage, and the room has been set aside anyway.
		in.bytes = append(make([]byte, 0, max(min(4*in.size, in.room), in.size)), in.bytes...)
	}
	in.bytes = append(in.bytes, p...)
	return len(p), nil
}

// sofar returns the bytes that have come, unless they have been thrown away.
func (in *intake) sofar() ([]byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.thrown {
		return nil, in.run.giveUp(host.Memory, errThrownAway)
	}
	return in.bytes, nil
}

func (in *intake) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.timer.Stop()
	in.timer = nil
}

// receive reads up to one byte more than limit. announced is the size to expect, or -1, and spare is how much more
// memory a large body is going to need. If the transfer fails, it returns what had come.
func (a *answer) receive(from io.Reader, limit, announced, spare int64) ([]byte, error) {
	var start []byte
	room := min(announced, limit+1)
	if room <= smallBody {
		var err error
		start, err = readAtMost(from, min(limit, smallBody)+1, min(announced, smallBody))
		if err != nil || len(start) <= smallBody || limit <= smallBody {
			return start, err
		}
		room = limit + 1
	}
	before := a.run.waited
	in, err := a.takeIn(start, room, spare)
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(in, from, limit+1-int64(len(start)))
	in.close()
	switch {
	case errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
	case err == nil && in.thrown:
		return nil, tooLargeError(limit)
	case err == nil:
	case !isTimeout(err) && a.run.waited-before >= slowBody:
		return nil, a.run.giveUp(host.Memory, errors.New("a server hung up while its answer waited for room"))
	default:
		return in.bytes, err
	}
	return in.sofar()
}

// readAtMost starts with room for the size that was announced.
func readAtMost(r io.Reader, limit, announced int64) ([]byte, error) {
	const leastRoom = 512
	if announced < 0 {
		announced = leastRoom
	}
	body := make([]byte, 0, min(announced, limit)+1)
	for int64(len(body)) < limit {
		if len(body) == cap(body) {
			more := min(int64(max(leastRoom, len(body))), limit-int64(len(body)))
			body = append(make([]byte, 0, int64(len(body))+more), body...)
		}
		n, err := r.Read(body[len(body):min(int64(cap(body)), limit)])
		body = body[:len(body)+n]
		if err == io.EOF {
			break
		}
		if err != nil {
			return body, err
		}
	}
	return body, nil
}
