package checks

import (
	"bytes"
	"errors"
	"time"

	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/internal/host"
)

const (
	// Bodies and work up to these sizes, which is nearly all, take nothing from the budget and so never wait.
	smallBody = 256 << 10
	smallWork = 1 << 20
)

var (
	errBodyNotKept = errors.New("the body was not kept")
	errTooLate     = errors.New("there is no memory to spare for an explanation")
)

// answerMemory is a run's part of the host's budget for answers. A run holds memory only for its latest answer, and
// gives it back before it next waits for a server.
type answerMemory struct {
	bodyHold, workHold host.Hold
	workingSince       time.Time // zero unless workHold holds something
	parsed             []*answer // what workHold is for
	// waited is the time spent waiting for memory, and worked that spent on large answers. Neither is the service's.
	waited, worked time.Duration
	// passedLarge has the large answers of steps that have passed, for as long as a template may still read them.
	passedLarge []*answer
}

// ownTime is the time that the run has spent on probe's own account.
func (r *run) ownTime() time.Duration {
	if r.workingSince.IsZero() {
		return r.waited + r.worked
	}
	return r.waited + r.worked + time.Since(r.workingSince)
}

// excuseSince takes probe's own time out of a step's duration, and of its answer's if there is one. before is what
// ownTime was.
func (r *run) excuseSince(before time.Duration, a *answer, out *StepResult) {
	own := r.ownTime() - before
	out.Duration -= own
	if a != nil {
		a.ownTime += own
	}
}

// reserve waits for memory with the run's clocks stopped.
func (r *run) reserve(hold *host.Hold, bytes int64, urgent bool) error {
	if r.host == nil {
		return nil
	}
	if r.explaining && !hold.TryGrow(bytes) {
		return errTooLate
	}
	if r.explaining || hold.TryGrow(bytes) {
		return nil
	}
	if r.lack != nil && !urgent {
		return r.lack
	}
	start := time.Now()
	r.clock.hold()
	r.proofClock.hold()
	err := hold.Grow(r.clock.Context, bytes, urgent)
	waited := time.Since(start)
	r.clock.resume(waited)
	r.proofClock.resume(waited)
	r.deadline = r.deadline.Add(waited)
	r.waited += waited
	r.noteLack(err)
	return err
}

// makeRoom comes before an answer is parsed into something of about this size.
func (a *answer) makeRoom(bytes int) error {
	r := a.run
	if r == nil || bytes <= smallWork {
		return nil
	}
	r.countWork()
	if err := r.reserve(&r.workHold, int64(bytes), a.isOfDryRun); err != nil {
		return err
	}
	r.workingSince = time.Now()
	r.parsed = append(r.parsed, a)
	return nil
}

func (r *run) countWork() {
	if !r.workingSince.IsZero() {
		r.worked += time.Since(r.workingSince)
		r.workingSince = time.Time{}
	}
}

// endWork frees what the latest answer was parsed into. It can be parsed again.
func (r *run) endWork() {
	for _, a := range r.parsed {
		a.forgetParsed()
	}
	r.parsed = nil
	if a := r.scope.answer; a != nil {
		a.forgetParsed()
	}
	r.countWork()
	r.workHold.Release()
}

// rest gives the budget back, so that no server's slowness can hold it.
func (r *run) rest() {
	r.endWork()
	r.bodyHold.Release()
}

// leaveFor comes before anything is sent for s, once its templates are filled.
func (r *run) leaveFor(s *step) {
	r.rest()
	steps := r.journey.steps
	if s.index < 0 || s.index >= len(steps) || steps[s.index] != s {
		return // it only prepares a step, as a token request does
	}
	r.sentAt = time.Now()
	if s.poll != nil || s.verifies != nil || r.verifiesAfter(s) {
		return // templates are going to read the answer before once more
	}
	for _, a := range r.passedLarge {
		a.discard()
	}
	r.passedLarge = nil
}

// discard lets go of a large body.
func (a *answer) discard() {
	if len(a.body) > smallBody {
		a.body, a.unusable = nil, errBodyNotKept
		a.forgetParsed()
	}
}

func (a *answer) forgetParsed() { a.decoded, a.decodedErr, a.page = nil, nil, nil }

// detached returns a captured value that does not keep a large body in memory.
func (a *answer) detached(value ref.Val) ref.Val {
	if object, ok := value.(*lazyObject); ok && len(a.body) > smallBody {
		return &lazyObject{text: bytes.Clone(object.text)}
	}
	return value
}

// The sizes below are estimates from the parsers' data structures, on the high side for ordinary documents.

func sizeOfJSON(document []byte) int {
	count := func(mark byte) int { return bytes.Count(document, []byte{mark}) }
	if len(document) < smallWork/512 {
		return 0 // too short to be worth counting
	}
	return 3*len(document) + 360*count('{') + 48*count('[') + 48*count(',')
}

func sizeOfHTML(document []byte) int {
	return 2*len(document) + 160*bytes.Count(document, []byte{'<'}) + 48*bytes.Count(document, []byte{'='})
}

func sizeOfProtobuf(payload []byte) int { return 64 * len(payload) }
