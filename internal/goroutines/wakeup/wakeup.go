// Package wakeup tells a background loop that there is work.
package wakeup

// Send fills a channel of size one, unless it is full already. It never blocks.
func Send(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
