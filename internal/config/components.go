package config

import "github.com/probe/probe/internal/record"

// PublicComponents lists the services that are on the status page.
func (c *Config) PublicComponents() []record.Component {
	var all []record.Component
	for _, public := range c.Site.Components {
		all = append(all, record.Component{Service: public.Service, Name: public.Name, Group: public.Group})
	}
	return all
}
