// Package version reports the version of this build of probe.
package version

import (
	"runtime/debug"
	"strings"
)

// stamped is set by the linker in release builds.
var stamped string

// Number is the version without its v, or "dev".
func Number() string {
	number := stamped
	if info, ok := debug.ReadBuildInfo(); ok && number == "" {
		number = info.Main.Version
	}
	if number == "" || number == "(devel)" {
		return "dev"
	}
	return strings.TrimPrefix(number, "v")
}

// UserAgent is what probe calls itself in requests.
var UserAgent = "probe/" + Number()
