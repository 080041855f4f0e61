package render

import (
	"embed"
	"io/fs"
	"path"
)

// ContentPolicy is the Content-Security-Policy of every page. It allows probe's own assets, and nothing inline.
const ContentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'"

// Content types.
const (
	HTML = "text/html; charset=utf-8"
	CSS  = "text/css; charset=utf-8"
	SVG  = "image/svg+xml"
	JSON = "application/json"
)

var typeByExtension = map[string]string{".css": CSS, ".js": "text/javascript; charset=utf-8", ".svg": SVG}

//go:embed assets
var sharedAssets embed.FS

// Assets returns the shared assets and those in own's assets folder, by their paths, such as /assets/base.css.
func Assets(own embed.FS) map[string]*Resource {
	resources := map[string]*Resource{}
	for _, files := range []embed.FS{sharedAssets, own} {
		names, _ := fs.Glob(files, "assets/*") // the pattern is valid
		for _, name := range names {
			body, _ := files.ReadFile(name) // an embedded file can always be read
			resources["/"+name] = NewAsset(typeByExtension[path.Ext(name)], body)
		}
	}
	return resources
}
