package app

import (
	"context"
	"encoding/json"
	"time"

	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/insider"
)

// agentMemory is what one start of an agent leaves for the next, even if it is killed.
type agentMemory struct {
	// Starts are the last few, as the fleet's safety names them, the latest first.
	Starts []string `json:"starts"`
	// UnheardFor lets an agent that keeps restarting become alone.
	UnheardFor time.Duration `json:"unheard_for"`
	SavedAt    time.Time     `json:"saved_at"`
}

const agentMemoryKind = "agent-memory"

// recallAgent reads the memory of earlier starts, and adds this one.
func (m *Monitor) recallAgent(ctx context.Context, location string) (memory agentMemory, err error) {
	// longestBreak is above Kubernetes' longest wait before it restarts a container.
	const mostStarts, longestBreak = 10, 10 * time.Minute
	stored, err := m.store.Internal(insider.Key{}).Documents(ctx, agentMemoryKind)
	for _, d := range stored {
		if d.ID == location && json.Unmarshal(d.JSON, &memory) != nil {
			memory = agentMemory{} // the agent then only waits longer
		}
	}
	if time.Since(memory.SavedAt).Abs() > longestBreak {
		memory.UnheardFor = 0
	}
	start := m.fleet.safety.Succeed(memory.Starts)
	memory.Starts = append([]string{start}, memory.Starts[:min(len(memory.Starts), mostStarts)]...)
	return memory, err
}

// keepAgentMemory writes once at the start, and then only while no hub answers.
func (m *Monitor) keepAgentMemory(ctx context.Context) {
	memory := m.agent.memory
	for isDue := true; ; {
		if isDue {
			memory.SavedAt = time.Now()
			data, _ := json.Marshal(memory) // these types cannot fail
			m.store.Internal(insider.Key{}).SaveDocuments(runlog.Document{Kind: agentMemoryKind, ID: m.agent.location, JSON: data})
		}
		if !sleep.Jittered(ctx, 2*time.Second) {
			return
		}
		unheardFor := m.agent.UnheardFor()
		isDue, memory.UnheardFor = unheardFor != memory.UnheardFor, unheardFor
	}
}
