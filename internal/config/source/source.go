// Package source is what the config loader needs from a place that holds configs. Each such place is a folder below.
package source

// Document is one YAML text, which may have several parts between --- lines.
type Document struct {
	// Name stands in front of the line number in an error.
	Name string
	Text []byte
	// Err says why there is no text.
	Err error
	// Files reaches the files that the text refers to.
	Files Files
}

// Files reaches what a document names by a path: secrets, uploads, descriptors and the logo. A source whose authors
// may not read the machine's files refuses them in Read.
type Files interface {
	// Locate turns a path as it was written into one that the process can open.
	Locate(path string) string
	// Read takes a path as it was written.
	Read(path string) ([]byte, error)
}
