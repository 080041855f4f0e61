// Package journal is the form in which package subscribers hands its state to the store.
package journal

import "time"

// Entry is one small document.
type Entry struct {
	Kind, ID string
	// Document is JSON. An entry without one is removed.
	Document []byte
	// Expires, unless it is zero, is when the store may remove the entry by itself.
	Expires time.Time
	// Unsynced marks a write that comes with every mail. It survives a crash, but need not survive a power cut.
	Unsynced bool
}
