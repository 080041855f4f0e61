// Package insider has the key to the methods named Internal in the public packages.
//
// Those methods give what only probe itself needs. Since no other program can import this package, none can call them, and
// what they return is no promise.
package insider

// Key is what a method named Internal takes. Its field keeps an empty struct from passing for it.
type Key struct{ _ struct{} }
