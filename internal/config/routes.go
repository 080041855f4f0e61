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
			labels := o.get("labels")
			route := alerting.Route{
				Services: each(o.get("services"), services.refer), Labels: labels.labels(),
				Kinds: each(o.get("kinds"), func(v value) alerting.Kind {
					return choice(v, "", alerting.Kinds()...)
				}),
				Severities: each(o.get("severities"), func(v value) alerting.Severity { return choice(v, "", alerting.Critical, alerting.Warning) }),
				Remind:     o.get("remind").duration(0, time.Second),
				Mentions:   each(o.get("mention"), value.mention),
			}
			route.Destinations = slices.Concat(each(o.need("notifiers", "[oncall]"), notifiers.refer)...)
			for name, wanted := range route.Labels {
				if !inUse[label{name, wanted}] {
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
				Description: o.get("description").text(),
				Name:        taken.claim("maintenance window", o.need("name", "database upgrade")), Services: each(o.get("services"), services.refer),
			}
			readWindow(o, &m)
			c.Maintenance = append(c.Maintenance, m)
		})
	}
}

func readWindow(o *object, m *alerting.Maintenance) {
	start, cron, end, duration, zoneAt := o.get("start"), o.get("cron"), o.get("end"), o.get("duration"), o.get("timezone")
	zone := zoneAt.zone()
	if zoneAt.present() && zone == nil {
		zone = time.UTC // reported already
	}
	m.Start, m.Duration = start.moment(zone), duration.duration(0, time.Second)
	until := end.moment(zone)
	if began, ended := o.oneOf(start, cron), o.oneOf(end, duration); !began || !ended {
		return
	}
	switch {
	case cron.present() && end.present():
		end.problemf("a recurring window takes duration instead of end")
	case cron.present():
		schedule := cron.cron(zone)
		if m.Next = schedule.Next; schedule.IsCron() && m.Duration > schedule.Interval() {
			duration.problemf("the window lasts longer than the time until it starts again (%s); to start once an hour or a day, fix the minute, as in 0 23 * * *", schedule.Interval())
		}
	case end.present() && !until.IsZero() && !m.Start.IsZero():
		if m.Duration = until.Sub(m.Start); m.Duration <= 0 {
			end.problemf("end must be after start")
		}
	}
}
