package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
)

const (
	reportEvery     = time.Second
	writesEachRound = 10
	// A resource's verdict and pods are written no more often than this.
	leastWriteGap = 5 * time.Second
	// After a write has failed, its namespace is left alone for so long.
	writeRetry = time.Minute
	// Another probe's differing status stands for firstPatience, and for twice as long each time that it comes back.
	firstPatience   = 5 * time.Minute
	longestPatience = 24 * time.Hour
)

// reporter writes the status and the events of Journey resources.
//
// Replicas have no contact and may disagree. So a probe writes when its own view changes, and not in answer to another's
// write. It corrects a differing status only slowly, in case the probe that wrote it has gone.
type reporter struct {
	source   *Source
	api      *cluster.Cluster
	journeys *cluster.Follower[journeyObject]
	accounts map[string]*account // by UID
	// retryAt is when a namespace in which a write has failed is next written to.
	retryAt map[string]time.Time
	// loggedAt is when a failure to write was last logged.
	loggedAt time.Time
}

// account is what the reporter remembers of one resource.
type account struct {
	// said is this probe's last view that has been in the status, whoever wrote it there.
	said      *journeystatus.Status
	writtenAt time.Time
	// overwritten is the resource's version before the last write. While the watch still shows that, it is behind.
	overwritten string
	// differsSince is when another probe's status was first seen to differ.
	differsSince time.Time
	patience     time.Duration
	// hasFailed says that the last write failed.
	hasFailed bool
}

// update is a status that is due to be written.
type update struct {
	*account
	object        journeyObject
	found, wanted journeystatus.Status
}

func (r *reporter) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(reportEvery):
		}
		due := r.dueUpdates(time.Now())
		slices.SortStableFunc(due, func(a, b update) int { return cmp.Or(a.rank()-b.rank(), a.writtenAt.Compare(b.writtenAt)) })
		maps.DeleteFunc(r.retryAt, func(_ string, at time.Time) bool { return time.Now().After(at) })
		writes := 0
		for _, u := range due {
			if _, hasFailed := r.retryAt[u.object.Metadata.Namespace]; !hasFailed && writes < writesEachRound {
				r.write(ctx, u)
				writes++
			}
		}
	}
}

func (r *reporter) dueUpdates(now time.Time) (due []update) {
	current := r.source.outcomes.Load()
	if current == nil || len(current.byKey) == 0 {
		return nil
	}
	services := map[string]alerting.ServiceStatus{}
	for _, s := range r.source.options.Services() {
		services[s.Name] = s
	}
	accounts := make(map[string]*account, len(current.byKey))
	for _, object := range r.journeys.All().Objects {
		o, isOwn := current.byKey[object.Metadata.key()]
		if !isOwn || o.uid != object.Metadata.UID {
			continue
		}
		u := update{account: cmp.Or(r.accounts[o.uid], &account{patience: firstPatience}), object: object}
		accounts[o.uid] = u.account
		u.found, u.wanted = object.Status.Status, statusOf(o, services)
		if u.isDue(now) {
			due = append(due, u)
		}
	}
	r.accounts = accounts
	return due
}

func (u update) isDue(now time.Time) bool {
	switch {
	case u.object.Metadata.ResourceVersion == u.overwritten && now.Sub(u.writtenAt) < writeRetry:
		return false
	case isSame(u.found, u.wanted):
		u.said, u.differsSince = &u.wanted, time.Time{}
		return false
	case u.found.ObservedGeneration != u.wanted.ObservedGeneration:
		// A status is later than this probe's if another has let a change in sooner, unless it came with a restored object.
		return u.found.ObservedGeneration < u.wanted.ObservedGeneration || u.found.ObservedGeneration > u.object.Metadata.Generation
	case u.said == nil && u.knowsLess():
	case u.said == nil || !isSameAcceptance(*u.said, u.wanted):
		return true
	case !isSame(*u.said, u.wanted):
		return now.Sub(u.writtenAt) >= leastWriteGap
	}
	if u.differsSince.IsZero() {
		u.differsSince = now
	}
	return now.Sub(u.differsSince) >= u.patience
}

// knowsLess keeps a probe that has just started from replacing what is known with what it has not found out yet.
func (u update) knowsLess() bool {
	if !isSameAcceptance(u.found, u.wanted) {
		return false
	}
	lacksVerdict := u.wanted.Verdict == string(alerting.NoData)
	return lacksVerdict || u.wanted.PodsReady == unknownPods && isSameHealth(u.found, u.wanted)
}

// rank puts bad news first, and then what a team is waiting to see.
// A write that has failed comes last, since it would otherwise use up each try of its namespace.
func (u update) rank() int {
	isNewlyRefused := conditionOf(u.wanted, journeystatus.Accepted).Status != isTrue && !isSameAcceptance(u.found, u.wanted)
	isUnwell := func(s journeystatus.Status) bool { return conditionOf(s, journeystatus.Healthy).Status == isFalse }
	wasOrIsUnwell := isUnwell(u.found) || isUnwell(u.wanted)
	switch {
	case u.hasFailed:
		return 3
	case isNewlyRefused, wasOrIsUnwell && !isSameHealth(u.found, u.wanted):
		return 0
	case u.found.ObservedGeneration > 0 && !isSameAcceptance(u.found, u.wanted):
		return 1
	default:
		return 2
	}
}

// statusPatch names the version that it replaces, so that of two probes with the same news only one writes it.
type statusPatch struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Status journeystatus.Status `json:"status"`
}

func (r *reporter) write(ctx context.Context, u update) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	now, m := time.Now(), u.object.Metadata
	accepted := conditionOf(u.wanted, journeystatus.Accepted)
	if accepted.Status == isFalse && accepted != conditionOf(u.found, journeystatus.Accepted) {
		r.noteFailure(createRefusalEvent(ctx, r.api, m, accepted, now))
	}

	patch := statusPatch{Status: withTimes(u.wanted, u.found, now)}
	patch.Metadata.ResourceVersion = m.ResourceVersion
	err := cluster.PatchStatus(ctx, r.api, journeyKind, m.Namespace, m.Name, patch)
	u.writtenAt, u.hasFailed = now, false
	switch {
	case err == nil:
		if u.said != nil && isSame(*u.said, u.wanted) {
			u.patience = min(2*u.patience, longestPatience)
		}
		u.said, u.overwritten, u.differsSince = &u.wanted, m.ResourceVersion, time.Time{}
	case errors.Is(err, cluster.ErrConflict), errors.Is(err, cluster.ErrNotFound):
		u.overwritten = m.ResourceVersion
	default:
		u.hasFailed = true
		r.retryAt[m.Namespace] = now.Add(writeRetry)
		r.noteFailure(err)
	}
}

func (r *reporter) noteFailure(err error) {
	const logEvery = 10 * time.Minute
	if err == nil || errors.Is(err, context.Canceled) || !r.loggedAt.IsZero() && time.Since(r.loggedAt) < logEvery {
		return
	}
	r.loggedAt = time.Now()
	r.source.options.Logger.Warn("the status or the events of resources cannot be written; their journeys go on", "error", err)
}
