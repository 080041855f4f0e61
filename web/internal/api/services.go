package api

import (
	"net/http"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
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
	return apijson.ServiceList{Services: services, NextCursor: page.Next, ConfigProblem: a.Monitor.ConfigProblem()}, nil
}

func (a *API) getService(r *http.Request) (apijson.Service, error) {
	service, err := a.Reader.Service(r.PathValue("name"))
	return apijson.FromService(service), err
}

func (a *API) getHistory(r *http.Request) (apijson.History, error) {
	service, err := a.Reader.Service(r.PathValue("name"))
	if err != nil {
		return apijson.History{}, err
	}
	series, err := a.Reader.Series(r.Context(), query.ParamsOf(r), service)
	return fromSeries(series), err
}

func fromSeries(s query.Series) apijson.History {
	history := apijson.History{
		From:        apijson.Time(s.From),
		To:          apijson.Time(s.To),
		StepSeconds: int64(s.Step / time.Second),
		Buckets:     apijson.Each(s.Buckets, apijson.FromRollup),
		Signals:     apijson.Each(s.Signals, fromSignal),
		Incidents:   apijson.Each(s.Incidents, apijson.FromIncident),
		Deploys:     apijson.List(s.Deploys),
		Partial:     s.Partial,
	}
	var total alerting.Counts
	for _, bucket := range s.Buckets {
		total.Add(bucket.Counts)
	}
	if share, ok := total.Uptime(); ok {
		history.Uptime = &share
	}
	return history
}

func fromSignal(s query.Signal) apijson.Signal {
	fromPoint := func(p query.Point) apijson.Point { return apijson.Point{At: apijson.Time(p.At), Value: p.Value} }
	return apijson.Signal{Name: s.Name, Points: apijson.Each(s.Points, fromPoint)}
}
