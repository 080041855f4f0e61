// Package insider has the key to those methods of the public packages that are for probe itself.
//
// No other program can import this package. So none can call such a method, and what it returns is no promise.
package insider

// Key is what such a method takes. Its field keeps an empty struct from passing for it.
type Key struct{ _ struct{} }
