package config

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify/slack"
)

func (s *sections) readRoutes(c *Config, services *serviceSet, notifiers notifierSet) {
	type label struct{ name, value string }
	inUse := map[label]bool{}
	for _, service := range c.Services {
		for name, value := range service.Labels {
			inUse[label{name, value}] = true
		}
	}
	for _, v := range s.lists["routes"] {
		v.object("a route", func(o *object) {
			labels := o.get("labels", dictionary, "Only services with these labels.")
			remind := o.get("remind", scalar, "How often to repeat an alert that nobody has acknowledged.", "30m")
			route := alerting.Route{
				Destinations: slices.Concat(each(o.need("notifiers", scalars, "Who is told.", "[oncall]"), notifiers.refer)...),
				Services:     each(o.get("services", scalars, "Only these services."), services.refer),
				Labels:       labels.labels(),
				Kinds:        choices(o, "kinds", "Only these kinds.", alerting.Kinds()...),
				Severities:   choices(o, "severities", "Only these severities.", alerting.Critical, alerting.Warning),
				Remind:       remind.duration(0, time.Second),
				Mentions:     each(o.get("mention", scalars, "Slack member or group ids.", "@here"), value.mention),
			}
			for name, wanted := range route.Labels {
				mayCome := c.LearnsJourneys() || name == namespaceLabel && c.Cluster.Follows(wanted)
				if !inUse[label{name, wanted}] && !mayCome {
					labels.at(name).warnf("no service has the label %s: %s, so this route matches nothing", name, wanted)
				}
			}
			c.Routes = append(c.Routes, route)
		})
	}
}

func (v value) mention() string {
	who := v.name()
	if _, ok := slack.Mention(who); !ok {
		v.problemf(`Slack cannot mention %s by name; use a member id (U…), a group id (S…), "@here" or "@channel"`, v.typed())
	}
	return who
}

func (s *sections) readMaintenance(c *Config, services *serviceSet) {
	taken := names{}
	for _, v := range s.lists["maintenance"] {
		v.object("a maintenance window", func(o *object) {
			m := alerting.Maintenance{
				Name:        taken.claim("maintenance window", o.need("name", scalar, "Shown on the status page.", "database upgrade")),
				Description: o.get("description", scalar, "Shown on the status page.").text(),
				Services:    each(o.get("services", scalars, "The default is all."), services.refer),
			}
			readWindow(o, &m)
			c.Maintenance = append(c.Maintenance, m)
		})
	}
}

func readWindow(o *object, m *alerting.Maintenance) {
	start := o.get("start", scalar, "When a single window begins.", "2027-01-31 22:00Z")
	cron := o.get("cron", scalar, "When a recurring window begins.", "0 23 * * SUN")
	end := o.get("end", scalar, "When a single window ends.")
	duration := o.get("duration", scalar, "Instead of end.", "2h")
	timezone := o.get("timezone", scalar, "For start, end and cron.", "Europe/Berlin")

	zone := timezone.zone()
	if timezone.present() && zone == nil {
		zone = time.UTC // the unknown zone has been reported
	}
	m.Start = start.moment(zone)
	m.Duration = duration.duration(0, time.Second)
	until := end.moment(zone)
	hasBeginning := o.oneOf(start, cron)
	hasEnd := o.oneOf(end, duration)
	if !hasBeginning || !hasEnd {
		return
	}
	switch {
	case cron.present() && end.present():
		end.problemf("a recurring window takes duration instead of end")
	case cron.present():
		schedule := cron.cron(zone)
		m.Next = schedule.Next
		if schedule.IsCron() && m.Duration > schedule.Interval() {
			duration.problemf("the window lasts longer than the time until it starts again (%s); "+
				"to start once an hour or a day, fix the minute, as in 0 23 * * *", schedule.Interval())
		}
	case end.present() && !until.IsZero() && !m.Start.IsZero():
		m.Duration = until.Sub(m.Start)
		if m.Duration <= 0 {
			end.problemf("end must be after start")
		}
	}
}
