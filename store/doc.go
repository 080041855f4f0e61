// Package store keeps runs, rollups, incidents, unsent notifications and quarantines in one SQLite file.
//
// One process at a time opens the file with [Open], and restores its state with [Store.Load]. Its writes are queued
// and never block, so a stuck disk delays nothing else. A method that queues something important returns a channel,
// which is closed once that is on disk. [Store.Health] reports whether writes succeed.
//
// A short-lived process, such as a command, uses [OpenShared]. That works whether or not another process has the
// file open.
//
// A file written by any release opens in every later release. [Open] makes a backup before it migrates one.
package store
