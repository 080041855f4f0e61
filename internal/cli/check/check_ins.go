package check

import (
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

// planCheckIns says what a journey awaits, in place of what it would send.
func planCheckIns(out *terminal.Printer, j config.Journey) {
	out.Line("  sends nothing, and awaits POST " + j.CheckInPath() + " on the admin listener")
	if j.CheckIn.NeverLate {
		out.Line("  at any time: it is never late")
		return
	}
	out.Linef("  due: %s, with a grace of %s", j.Schedule, humanize.Duration(j.CheckIn.Grace))
}
