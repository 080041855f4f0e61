// Package netns gives a test on Linux a network of its own, whose settings it may change without being root.
package netns
