package kubernetes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
)

var eventKind = cluster.Kind{Version: "v1", Resource: "events"}

type event struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	InvolvedObject reference `json:"involvedObject"`
	Source         struct {
		Component string `json:"component"`
	} `json:"source"`
	Type           string    `json:"type"`
	Reason         string    `json:"reason"`
	Message        string    `json:"message"`
	Count          int       `json:"count"`
	FirstTimestamp time.Time `json:"firstTimestamp"`
	LastTimestamp  time.Time `json:"lastTimestamp"`
}

type reference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// createRefusalEvent names the event after what it says, so that no replica, retry or restart can make a second.
func createRefusalEvent(ctx context.Context, api *cluster.Cluster, about metadata, refusal journeystatus.Condition, now time.Time) error {
	now = now.UTC().Truncate(time.Second)
	e := event{
		APIVersion: "v1", Kind: "Event", Type: "Warning", Reason: refusal.Reason, Message: refusal.Message,
		Count: 1, FirstTimestamp: now, LastTimestamp: now,
		InvolvedObject: reference{
			APIVersion: journeyKind.Group + "/" + journeyKind.Version, Kind: "Journey",
			Namespace: about.Namespace, Name: about.Name, UID: about.UID,
		},
	}
	sum := sha256.Sum256(fmt.Appendln(nil, about.UID, refusal.ObservedGeneration, refusal.Message))
	e.Metadata.Name = fmt.Sprintf("journey-refused.%x", sum[:12])
	e.Source.Component = "probe"
	err := cluster.Create(ctx, api, eventKind, about.Namespace, e)
	if errors.Is(err, cluster.ErrConflict) {
		return nil
	}
	return err
}
