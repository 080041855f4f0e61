package step

import (
	"reflect"
	"sync/atomic"

	"github.com/probe/probe/checks/internal/guard"
)

// lastRead is the permit of the plain read that was compiled last. Neighbours in a config mostly go to one server, and a
// table of all permits would cost more than it saves where each journey has a server of its own.
var lastRead atomic.Pointer[guard.Permit]

// SharePermits comes last in compiling, since no permit may change afterwards. It shares only those that allow no more than
// a safe method. The guard tells the others apart by their addresses, to count their uses.
func (j *Journey) SharePermits() {
	for _, s := range j.Steps {
		if s.Permit.Ground != guard.SafeMethod {
			continue
		}
		if last := lastRead.Load(); reflect.DeepEqual(last, s.Permit) {
			s.Permit = last
		} else {
			lastRead.Store(s.Permit)
		}
	}
}
