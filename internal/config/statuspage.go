package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/probe/probe/web"
)

var (
	hexColour  = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)
	imageTypes = map[string]string{
		".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp",
	}
)

func (s *sections) readStatusPage(c *Config) {
	site := &c.Site
	site.Title = "Status"
	site.Maintenance = c.Maintenance
	s.single("status_page").object("status_page", func(o *object) {
		site.Title = cmp.Or(o.get("title", scalar, "The default is Status.").name(), site.Title)
		site.URL = o.get("url", scalar, "Its public address, for feeds.").url()
		site.Accent = readAccent(o)
		o.get("logo", scalar, "The path of an image.").logo(site)
		for _, v := range o.get("links", mappings, "Links for visitors.").list() {
			v.object("a link", func(o *object) { site.Links = append(site.Links, readLink(o)) })
		}
	})
	for _, service := range c.Services {
		if service.Public != nil {
			site.Components = append(site.Components, *service.Public)
		}
	}
}

func readAccent(o *object) string {
	o.get("accent", scalar, "A colour, in quotes.", "#2457d6")
	// YAML takes an unquoted colour for a comment, so an empty accent is a mistake here, and not the same as none.
	accent, isWritten := o.descend("accent")
	if !isWritten {
		return ""
	}
	if !hexColour.MatchString(accent.word()) {
		accent.problemf(`accent must be a colour in quotes, such as "#2457d6"`)
	}
	return accent.word()
}

func readLink(o *object) web.Link {
	name := o.need("name", scalar, "Its text.", "Support").name()
	address := o.need("url", scalar, "Its address.", "https://example.com/support")
	if strings.HasPrefix(address.text(), "mailto:") {
		return web.Link{Name: name, URL: address.text()}
	}
	return web.Link{Name: name, URL: address.url()}
}

// logo is read from a file, so that visitors' browsers call no other host.
func (v value) logo(site *web.Site) {
	if !v.present() {
		return
	}
	path := v.text()
	site.LogoType = imageTypes[strings.ToLower(filepath.Ext(path))]
	if site.LogoType == "" || strings.Contains(path, "://") {
		v.problemf("logo must be the path of an .svg, .png, .jpg or .webp file")
		return
	}
	logo, err := v.include(path)
	if err != nil {
		v.problemf("cannot read the logo: %v", err)
	}
	site.Logo = logo
}
