//go:build race

package simulation

// The race detector makes a seed much slower.
const defaultSeeds = 40
