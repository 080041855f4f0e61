package answer

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/probe/probe/checks/internal/budget"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/host"
)

// A large body that takes longer than SlowBody, or stands still for stalledBody, must not be in the way of others.
const (
	SlowBody    = time.Second
	stalledBody = 250 * time.Millisecond
)

var errThrownAway = errors.New("a large answer came slowly, while others needed its room")

// Intake collects a large body within the budget. If the body comes slowly and others need its room, the bytes are
// thrown away, but the reading goes on: a body that never ends is the service's failure all the same.
type Intake struct {
	budget *budget.Budget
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

// TakeIn waits for room, and goes on from the bytes that have come. The caller must close the intake.
func (a *Answer) TakeIn(start []byte, room, spare int64) (*Intake, error) {
	if err := a.Budget.ReserveBody(room+spare, a.Vital); err != nil {
		return nil, err
	}
	in := &Intake{budget: a.Budget, urgent: a.Vital, room: room, bytes: start, size: int64(len(start))}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.began = time.Now()
	in.seen = in.size
	in.timer = time.AfterFunc(stalledBody, in.stepAside)
	return in, nil
}

// stepAside makes way for other answers if the body has become slow, and throws it away if there is no room for that.
func (in *Intake) stepAside() {
	in.mu.Lock()
	defer in.mu.Unlock()
	isFast := in.size > in.seen && time.Since(in.began) < SlowBody
	in.seen = in.size
	switch {
	case in.timer == nil:
	case isFast || in.budget.Body.StepAside(in.urgent):
		in.timer.Reset(stalledBody)
	default:
		in.bytes = nil
		in.thrown = true
	}
}

func (in *Intake) Write(p []byte) (int, error) {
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

// SoFar returns the bytes that have come, unless they have been thrown away.
func (in *Intake) SoFar() ([]byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.thrown {
		return nil, in.budget.GiveUp(host.Memory, errThrownAway)
	}
	return in.bytes, nil
}

// Close ends the watch on the body's pace.
func (in *Intake) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.timer.Stop()
	in.timer = nil
}

// Receive reads up to one byte more than limit. announced is the size to expect, or -1, and spare is how much more
// memory a large body is going to need. If the transfer fails, it returns what had come.
func (a *Answer) Receive(from io.Reader, limit, announced, spare int64) ([]byte, error) {
	var start []byte
	room := min(announced, limit+1)
	if room <= SmallBody {
		var err error
		start, err = readAtMost(from, min(limit, SmallBody)+1, min(announced, SmallBody))
		if err != nil || len(start) <= SmallBody || limit <= SmallBody {
			return start, err
		}
		room = limit + 1
	}
	before := a.Budget.Waited()
	in, err := a.TakeIn(start, room, spare)
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(in, from, limit+1-int64(len(start)))
	in.Close()
	switch {
	case errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
	case err == nil && in.thrown:
		return nil, TooLargeError(limit)
	case err == nil:
	case !report.IsTimeout(err) && a.Budget.Waited()-before >= SlowBody:
		return nil, a.Budget.GiveUp(host.Memory, errors.New("a server hung up while its answer waited for room"))
	default:
		return in.bytes, err
	}
	return in.SoFar()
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
