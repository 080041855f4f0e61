package config

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/web"
)

var (
	hexColour  = lazyregexp.New(`^#([0-9a-f]{3}){1,2}$`)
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
		c.readPrivacy(o)
		publish := o.get("publish", scalar, "With review, a detected incident waits for approval.", "auto", "review")
		c.Review = choice(publish, "auto", "auto", "review") == "review"
		site.Accent = readAccent(o)
		readLogos(o, site)
		site.Zone = o.get("timezone", scalar, "Where its days begin. The default is UTC.", "Europe/Berlin").zone()
		for _, v := range o.get("links", mappings, "Links for visitors.").list() {
			v.object("a link", func(o *object) { site.Links = append(site.Links, readLink(o)) })
		}
		c.Subscriptions = readSubscriptions(o, c)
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

func readLogos(o *object, site *web.Site) {
	light := o.get("logo", scalar, "The path of an image.")
	dark := o.get("logo_dark", scalar, "The path of an image that replaces the logo in dark mode.")
	site.Logo, site.LogoType = light.logo()
	site.DarkLogo, site.DarkLogoType = dark.logo()
	if dark.present() && !light.present() {
		dark.problemf("logo_dark replaces logo in dark mode; give logo too")
	}
}

// logo is read from a file, so that visitors' browsers call no other host.
func (v value) logo() (image []byte, contentType string) {
	if !v.present() {
		return nil, ""
	}
	path := v.text()
	contentType = imageTypes[strings.ToLower(filepath.Ext(path))]
	if contentType == "" || strings.Contains(path, "://") {
		v.problemf("%s must be the path of an .svg, .png, .jpg or .webp file", v.key)
		return nil, ""
	}
	image, err := v.include(path)
	if err != nil {
		v.problemf("cannot read the logo: %v", err)
	}
	return image, contentType
}

// warnOfSharedPublicNames looks for services that customers would know by the same name.
func (set *serviceSet) warnOfSharedPublicNames() {
	firstByName := map[string]*serviceDraft{}
	firstInGroup := map[[2]string]*serviceDraft{}
	for _, d := range set.inOrder {
		if d.Public == nil {
			continue
		}
		name := d.Public.Name
		place := [2]string{d.Public.Group, name}
		if twin := firstInGroup[place]; twin != nil {
			d.declaredAt.warnf("services %q and %q have the public name %q in one group, so customers cannot tell them apart; rename one",
				twin.Name, d.Name, name)
		} else if namesake := firstByName[name]; namesake != nil {
			d.declaredAt.warnf("services %q and %q have the public name %q, so incidents add the group to it; "+
				"link to their badges as /badges/GROUP/NAME/status.svg, or rename one", namesake.Name, d.Name, name)
		}
		firstByName[name] = cmp.Or(firstByName[name], d)
		firstInGroup[place] = cmp.Or(firstInGroup[place], d)
	}
}
