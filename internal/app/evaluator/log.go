package evaluator

import (
	"context"
	"log/slog"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// incidentLog logs an incident when it opens, gets another title or resolves.
type incidentLog struct {
	logger *slog.Logger
	titles map[string]string // the title last logged, by open incident
}

func newIncidentLog(logger *slog.Logger, open []alerting.Incident) incidentLog {
	l := incidentLog{logger: logger, titles: map[string]string{}}
	for _, i := range open {
		l.titles[i.ID] = i.Title
	}
	return l
}

func (l incidentLog) note(i alerting.Incident) {
	if i.Resolved() {
		delete(l.titles, i.ID)
		l.write(slog.LevelInfo, "incident resolved", i)
		return
	}
	before, known := l.titles[i.ID]
	l.titles[i.ID] = i.Title
	switch {
	case !known:
		l.write(slog.LevelWarn, "incident opened", i)
	case before != i.Title:
		l.write(slog.LevelWarn, "incident changed", i)
	}
}

func (l incidentLog) write(level slog.Level, message string, i alerting.Incident) {
	const longestDetail = 1000
	attributes := []slog.Attr{slog.String("id", i.ID), slog.String("kind", string(i.Kind)), slog.String("summary", notify.Headline(i))}
	if !i.Resolved() {
		detail := humanize.Line(notify.Story(i), longestDetail)
		attributes = append(attributes, slog.String("verdict", string(i.Verdict)), slog.String("detail", detail))
	}
	l.logger.LogAttrs(context.Background(), level, message, attributes...)
}
