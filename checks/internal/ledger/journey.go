package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/probe/probe/checks/internal/guard"
)

// Journey is what the ledger needs to know of a journey. It must not be copied once it is in use.
type Journey struct {
	Name string
	// Owner is empty but for a journey inside a fence.
	Owner   string
	Timeout time.Duration
	// Origins are those of its HTTP requests. Servers has them and every other server that a run can reach.
	Origins, Servers []guard.Origin
	// DryRuns and DryRunDigest are set by AddDryRun. The digest changes when a dry run is edited.
	DryRuns      []*DryRun
	DryRunDigest string
	// Undo is nil unless it writes.
	Undo *Undo

	lastWasBad  atomic.Bool
	lastWasLate atomic.Bool
}

// TakesTurns reports whether the journey's runs depend on what other runs do.
func (j *Journey) TakesTurns() bool { return len(j.DryRuns) > 0 || j.Undo != nil }

// AddDryRun adds the journey's next dry run.
func (j *Journey) AddDryRun(d *DryRun) {
	j.DryRuns = append(j.DryRuns, d)
	j.DryRunDigest = Digest(j.DryRunDigest, d.Digest, strconv.FormatBool(d.HasVerify))
}

// DryRun is what the ledger needs to know of a step that is a dry run.
type DryRun struct {
	Step string
	// Endpoint is a digest of where it goes. Digest adds its marker and proof.
	Endpoint, Digest string
	// Group is the digest of its group, or empty.
	Group string
	// Lanes has the endpoint, and the group if there is one.
	Lanes []string
	// Kin, if set, is the same for dry runs that may be one under several hosts. They share a quarantine, but no turns.
	Kin       string
	HasVerify bool
	// View is the same for dry runs whose verifies are sure to see each other's writes.
	View string
}

// Digest sums up some texts. Digests are stored, so their form must never change.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// Trigger is why a run starts.
type Trigger string

// The triggers of a run.
const (
	Scheduled Trigger = "schedule"
	Confirm   Trigger = "confirm"
	Manual    Trigger = "manual"
	Gate      Trigger = "gate"
)

// Occasion is what the ledger needs to know of the options of one run.
type Occasion struct {
	Trigger     Trigger
	OffSchedule bool
	AtPod       bool
	VerifyAfter bool
}
