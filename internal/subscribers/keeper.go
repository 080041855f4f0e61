package subscribers

import "context"

// Keeper is a monitor that can have subscribers.
type Keeper interface {
	// Subscribers returns nil while the config has no subscriptions.
	Subscribers() *List
}

// ListOf returns a monitor's list, or nil if it has none.
func ListOf[Monitor any](monitor Monitor) *List {
	if keeper, ok := any(monitor).(Keeper); ok {
		return keeper.Subscribers()
	}
	return nil
}

// Actions is what an operator can do with the list. Each is recorded under the name in by.
type Actions interface {
	ExportSubscribers(by string) ([]Subscriber, error)
	RemoveSubscriber(ctx context.Context, idOrAddress, by string) error
}
