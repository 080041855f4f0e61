package store

import "context"

// Guest is another name for [Shared].
//
// Deprecated: Use [Shared].
type Guest = Shared

// Visit is another name for [OpenShared].
//
// Deprecated: Use [OpenShared].
func Visit(ctx context.Context, path string) (*Guest, error) { return OpenShared(ctx, path) }
