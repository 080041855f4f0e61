package apijson

import (
	"time"

	"github.com/probe/probe/internal/planned"
)

// PauseRequest asks to pause a journey or a matrix. It has either a Duration or an Until.
type PauseRequest struct {
	Duration string `json:"duration,omitempty"`
	Until    string `json:"until,omitempty"`
	Timezone string `json:"timezone,omitempty"`
	Reason   string `json:"reason"`
}

// PauseList is a list of pauses.
type PauseList struct {
	Pauses []planned.Pause `json:"pauses"`
}

// WindowRequest asks for a maintenance window. It has either a Duration or an End. Without a Start, it begins at once.
type WindowRequest struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Services    []string `json:"services,omitempty"`
	Start       string   `json:"start,omitempty"`
	WindowEnd
}

// WindowEnd says when a window is to end. Duration counts from its start, so the same request always means the same time.
type WindowEnd struct {
	End      string `json:"end,omitempty"`
	Duration string `json:"duration,omitempty"`
	Timezone string `json:"timezone,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// WhyRequest is the body of a request that needs none, but may give a reason.
type WhyRequest struct {
	Reason string `json:"reason,omitempty"`
}

// Window is a maintenance window, and where it stands.
type Window struct {
	planned.Window
	Status planned.Status `json:"status"`
}

// WindowList is a list of maintenance windows.
type WindowList struct {
	Maintenance []Window `json:"maintenance"`
}

// FromWindow adds a window's present status.
func FromWindow(w planned.Window) Window { return Window{w, w.StatusAt(time.Now())} }
