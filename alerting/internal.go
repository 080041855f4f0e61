package alerting

import "github.com/probe/probe/internal/insider"

// internalEngine has the methods with which probe drives the engine of a hub or an agent.
type internalEngine struct{ *Engine }

// Internal is for probe itself. Other programs cannot call it.
func (e *Engine) Internal(insider.Key) internalEngine { //nolint:revive // an exported type would be a promise
	return internalEngine{e}
}

// internalOutbox has the methods with which one hub carries on the deliveries of another.
type internalOutbox struct{ *Outbox }

// Internal is for probe itself. Other programs cannot call it.
func (o *Outbox) Internal(insider.Key) internalOutbox { //nolint:revive // an exported type would be a promise
	return internalOutbox{o}
}
