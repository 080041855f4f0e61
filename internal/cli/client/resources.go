package client

import (
	"strings"

	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/humanize"
)

// printResources says nothing while every resource runs as it stands.
func printResources(out *terminal.Printer, report *journeystatus.Report) {
	if report == nil {
		return
	}
	if report.Lost != "" {
		out.Line("", out.Paint(terminal.Yellow, "probe cannot follow its resources in Kubernetes")+"; the journeys that it knows go on:")
		printIndented(out, report.Lost)
	}
	for _, r := range report.Refused {
		out.Line("", out.Paint(terminal.Yellow, humanize.Printable(r.Name))+" "+r.Consequence()+":")
		printIndented(out, r.Reason)
	}
}

func printIndented(out *terminal.Printer, text string) {
	for line := range strings.Lines(text) {
		out.Line("  " + strings.TrimRight(humanize.Printable(line), " "))
	}
}
