// Package alerting turns runs and readiness into incidents, and delivers the notifications about them.
//
// # Deciding
//
// An [Engine] is given each run by [Engine.Observe], and each service's readiness by [Engine.SetReadiness].
// [Engine.Evaluate] then opens, changes and resolves incidents, and returns them with their notifications as [Changes].
// The engine does no I/O and reads no clock: its methods are given the time. After a restart it carries on from a [Memory].
//
// A journey's runs and its service's readiness give a [Verdict]. A bad verdict opens an [Incident]. An outage that
// returns soon after it ended continues its incident, and each stretch of it is an [Episode].
//
// With [Options.ByLocation], an engine weighs the runs of each location apart, and goes by their [Quorum].
//
// # Delivering
//
// An [Outbox] delivers each [Notification] to its [Destination], at least once and in order. To send somewhere new,
// implement [Notifier].
//
// # Asking about the past
//
// [RunQuery], [IncidentQuery] and [RollupQuery] describe what to read from a history, such as the one in package store.
package alerting
