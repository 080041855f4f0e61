// Package outages measures how often probe names the right cause. It plays outages that are modelled on public
// post-mortems against the whole monitor in virtual time, and scores each incident's likely cause. It has only tests.
package outages
