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
	imageTypes = map[string]string{".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}
)

func (s *sections) readStatusPage(c *Config) {
	site := &c.Site
	site.Title, site.Maintenance = "Status", c.Maintenance
	s.single("status_page").object("status_page", func(o *object) {
		site.Title, site.URL = cmp.Or(o.get("title").name(), site.Title), o.get("url").url()
		// An unquoted colour is a comment to YAML, so the key is looked for even when it is empty.
		if accent := o.at("accent"); o.get("accent").present() || accent.node != o.node {
			if site.Accent = accent.word(); !hexColour.MatchString(site.Accent) {
				accent.problemf(`accent must be a colour in quotes, such as "#2457d6"`)
			}
		}
		o.get("logo").logo(site)
		for _, v := range o.get("links").list() {
			v.object("a link", func(o *object) {
				link, address := web.Link{Name: o.need("name", "Support").name()}, o.need("url", "https://example.com/support")
				if link.URL = address.text(); !strings.HasPrefix(link.URL, "mailto:") {
					link.URL = address.url()
				}
				site.Links = append(site.Links, link)
			})
		}
	})
	for _, service := range c.Services {
		if service.Public != nil {
			site.Components = append(site.Components, *service.Public)
		}
	}
}

// logo is read from a file, so that visitors' browsers call no other host.
func (v value) logo(site *web.Site) {
	if !v.present() {
		return
	}
	path := v.text()
	if site.LogoType = imageTypes[strings.ToLower(filepath.Ext(path))]; site.LogoType == "" || strings.Contains(path, "://") {
		v.problemf("logo must be the path of an .svg, .png, .jpg or .webp file")
		return
	}
	var err error
	if site.Logo, err = v.include(path); err != nil {
		v.problemf("cannot read the logo: %v", err)
	}
}
