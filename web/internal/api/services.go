package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/web/internal/query"
)

func (a *API) listServices(r *http.Request) (apijson.ServiceList, error) {
	params := query.ParamsOf(r)
	_, matching := a.Reader.Services(params)
	page, err := query.PageOf(params, matching)
	if err != nil {
		return apijson.ServiceList{}, err
	}
	services := apijson.Each(a.Reader.Statuses(page.Items), apijson.FromService)
	var unseen []string
	if kept, err := a.Records.Record(r.Context()); err == nil { // the verdicts must not depend on the history
		unseen = apijson.Each(notify.Unseen(kept.Entries(), "", time.Now()), notify.UnseenLine)
	}
	return apijson.ServiceList{
		Services: services, NextCursor: page.Next, ConfigProblem: a.Monitor.ConfigProblem(), Resources: journeystatus.ReportOf(a.Monitor),
		Unseen: unseen, Fleet: census.Of(a.Monitor),
	}, nil
}

func (a *API) getService(r *http.Request) (apijson.Service, error) {
	service, err := a.Reader.Service(r.PathValue("name"))
	return apijson.FromService(service), err
}

func (a *API) getHistory(r *http.Request) (apijson.History, error) {
	params := query.ParamsOf(r)
	window := params.Window(params.Zone()).InWholeSteps()
	service, err := a.Reader.Service(r.PathValue("name"))
	// Without from or until, a 404 must go on telling callers that the service is gone, or on another shard.
	if window.Name == "" {
		service, _, err = a.Reader.ServiceOrFormer(r.Context(), r.PathValue("name"))
	}
	if err != nil {
		return apijson.History{}, err
	}
	series, err := a.Reader.Series(r.Context(), params, service, window)
	return fromSeries(series), err
}

func fromSeries(s query.Series) apijson.History {
	const mostIncidents = 100
	history := apijson.History{
		From:          apijson.Time(s.Total.Covered.From),
		To:            apijson.Time(s.Total.Covered.To),
		StepSeconds:   int64(s.Step / time.Second),
		Total:         apijson.FromTotals(s.Total),
		Buckets:       []apijson.Bucket{},
		Signals:       apijson.Each(s.Signals, fromSignal),
		Incidents:     apijson.Each(s.Incidents[:min(len(s.Incidents), mostIncidents)], apijson.FromIncident),
		IncidentCount: len(s.Incidents),
		Deploys:       apijson.List(s.Deploys),
	}
	for _, b := range s.Buckets {
		if b.Covered.To.After(b.Covered.From) {
			history.Buckets = append(history.Buckets, apijson.FromTotals(b))
		}
	}
	if len(s.Incidents) > mostIncidents {
		history.Partial = fmt.Sprintf("This lists the latest %d of %d incidents.", mostIncidents, len(s.Incidents))
	}
	if share, ok := s.Total.Uptime(); ok {
		history.Uptime = &share
	}
	return history
}

func fromSignal(s query.Signal) apijson.Signal {
	fromPoint := func(p query.Point) apijson.Point { return apijson.Point{At: apijson.Time(p.At), Value: p.Value} }
	return apijson.Signal{Name: s.Name, Points: apijson.Each(s.Points, fromPoint)}
}
