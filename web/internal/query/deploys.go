package query

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
)

// deployHistory is a History that has deploy markers.
type deployHistory interface {
	Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error)
}

// Deploys returns a service's markers from a time on, oldest first. For an empty name it returns those of every service.
func (r *Reader) Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error) {
	history, hasDeploys := r.history.(deployHistory)
	if !hasDeploys {
		return nil, nil
	}
	return history.Deploys(ctx, service, from)
}

// DeploysOf returns the markers for an incident's timeline.
func (r *Reader) DeploysOf(ctx context.Context, i alerting.Incident) ([]alerting.Deploy, error) {
	deploys, err := r.deploysAround(ctx, i.Service, i.Since.Add(-apijson.DeployLookBack), time.Now())
	return apijson.DeploysOf(i, deploys), err
}

// deploysAround returns the markers of a service and of those that it directly depends on, between two times.
func (r *Reader) deploysAround(ctx context.Context, service string, from, to time.Time) ([]alerting.Deploy, error) {
	const mostServices = 20
	if service == "" {
		return nil, nil
	}
	status, _ := r.monitor.Service(service)
	names := append([]string{service}, status.DependsOn...)
	var all []alerting.Deploy
	for _, name := range names[:min(len(names), mostServices)] {
		deploys, err := r.Deploys(ctx, name, from)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(deploys, func(d alerting.Deploy) bool { return d.At.After(to) })...)
	}
	slices.SortStableFunc(all, func(a, b alerting.Deploy) int { return a.At.Compare(b.At) })
	return all, nil
}
