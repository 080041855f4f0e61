package slack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/record"
)

// status answers /probe status, for one service or for all. Anyone in the workspace can ask, so it has no evidence.
func status(probe Commands, service string) string {
	services := probe.Survey("")
	incidents := slices.Clone(probe.OpenIncidents())
	silences := slices.Clone(probe.Silences())
	lines := []string{"*" + countVerdicts(services) + "*"}
	if service != "" {
		at := slices.IndexFunc(services, func(s alerting.ServiceVerdict) bool { return s.Name == service })
		if at < 0 {
			return noSuchService(service, services)
		}
		lines[0] = "*" + code(service) + ": " + verdictWords(services[at].Verdict) + "*"
		incidents = slices.DeleteFunc(incidents, func(i alerting.Incident) bool { return i.Service != service })
		silences = slices.DeleteFunc(silences, func(s alerting.Silence) bool {
			return s.Service != service && s.Service != alerting.AllServices
		})
	}
	lines = append(lines, fleetLines(census.Of(probe))...)
	if probe.ConfigProblem() != "" {
		lines = append(lines, ":warning: The last change to the config was refused. The one before it is in force.")
	}

	adminURL := ""
	if bots := probe.SlackBots(); len(bots) > 0 {
		adminURL = bots[0].AdminURL
	}
	slices.SortStableFunc(incidents, func(a, b alerting.Incident) int {
		return cmp.Compare(notify.StateOf(a).Rank(), notify.StateOf(b).Rank())
	})
	describe := func(i alerting.Incident) string { return incidentLine(i, adminURL) }
	lines = append(lines, firstFew(incidents, 10, "more incident", describe)...)
	var unseen []apijson.Entry
	if keeper, keeps := probe.(record.Keeper); keeps {
		unseen = notify.Unseen(keeper.PublicRecord().Entries(), service, time.Now())
	}
	if len(incidents) == 0 && len(unseen) == 0 {
		lines = append(lines, "No incident is open.")
	}
	lines = append(lines, firstFew(unseen, 5, "more notice", unseenLine)...)
	return strings.Join(append(lines, firstFew(silences, 5, "more silence", silenceLine)...), "\n")
}

// fleetLines says how far the verdicts can be trusted.
func fleetLines(fleet *census.Report) []string {
	const mostNames = 8
	if caveat := fleet.Caveat(); caveat != "" {
		return []string{":warning: " + escape(caveat, longestTitle)}
	}
	if fleet.IsHub() && fleet.Unheard() != nil {
		return []string{":warning: Not heard, and without a vote: " + escape(humanize.List(fleet.Unheard(), mostNames), longestTitle)}
	}
	return nil
}

func unseenLine(e apijson.Entry) string {
	const longest = 400
	return ":mega: The status page says: " + escape(notify.UnseenLine(e), longest)
}

func countVerdicts(services []alerting.ServiceVerdict) string {
	counts := map[alerting.Verdict]int{}
	for _, s := range services {
		counts[s.Verdict]++
	}
	var parts []string
	for _, verdict := range alerting.Verdicts() {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], verdictWords(verdict)))
		}
	}
	return strings.TrimSuffix(humanize.Count(len(services), "service")+": "+strings.Join(parts, ", "), ": ")
}

func verdictWords(v alerting.Verdict) string { return strings.ReplaceAll(string(v), "_", " ") }

func noSuchService(name string, services []alerting.ServiceVerdict) string {
	var names []string
	for _, s := range services {
		names = append(names, s.Name)
	}
	return escape(fmt.Sprintf("There is no service named %q%s", name, humanize.DidYouMean(name, names, ".")), longestTitle)
}

func incidentLine(i alerting.Incident, adminURL string) string {
	const longestHeadline = 200
	parts := []string{icon(i) + " " + escape(notify.Headline(i), longestHeadline), "since " + localTime(i.Since)}
	if where := notify.Locations(i); where != "" && !i.Minority { // a minority's title names them
		parts = append(parts, escape(where, longestHeadline))
	}
	if i.AcknowledgedBy != "" {
		parts = append(parts, "acknowledged by "+escape(i.AcknowledgedBy, 100))
	}
	if address := notify.IncidentURL(adminURL, i); address != "" {
		parts = append(parts, link(address, "Open in probe"))
	}
	return strings.Join(parts, " · ")
}

func firstFew[T any](all []T, most int, more string, line func(T) string) (lines []string) {
	for _, one := range all[:min(len(all), most)] {
		lines = append(lines, line(one))
	}
	if len(all) > most {
		lines = append(lines, "And "+humanize.Count(len(all)-most, more)+".")
	}
	return lines
}
