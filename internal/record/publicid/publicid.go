// Package publicid makes the ids that customers see.
package publicid

import (
	"crypto/sha256"
	"encoding/hex"
)

// Of returns a stable id for a thing of some kind. The id does not spell out the name that it is made from.
func Of(kind, name string) string {
	sum := sha256.Sum256([]byte(kind + " " + name))
	return hex.EncodeToString(sum[:6])
}
