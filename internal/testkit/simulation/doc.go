// Package simulation tests the whole monitor in virtual time. Each seed draws a config and a story of faults, plays
// them against shops in memory, and judges probe by what the shops and the notifiers saw. It has only tests.
package simulation
