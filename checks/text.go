package checks

import "github.com/probe/probe/checks/internal/expr"

// Text is a string that may hold {{ CEL }} templates and values made by [Insert].
type Text string

// Insert returns Text that stands for value and is never evaluated, whatever it contains. Join it to other Text
// with +. Unless name is empty or the value is plainly harmless, results show ${name} in the value's place.
func Insert(name, value string) Text { return Text(expr.Insert(name, value)) }

// String returns the text as it may be shown: secrets appear by name.
func (t Text) String() string { return expr.Text(t).String() }
