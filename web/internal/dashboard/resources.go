package dashboard

import "github.com/probe/probe/internal/config/source/kubernetes/journeystatus"

// resourceNotices has only the first few refusals, so that they do not push the incidents off the screen.
type resourceNotices struct {
	Lost    string
	Refused []journeystatus.Refusal
	More    int
}

func noticesOf(report *journeystatus.Report) *resourceNotices {
	const most = 3
	if report == nil {
		return nil
	}
	shown := min(most, len(report.Refused))
	return &resourceNotices{Lost: report.Lost, Refused: report.Refused[:shown], More: len(report.Refused) - shown}
}
