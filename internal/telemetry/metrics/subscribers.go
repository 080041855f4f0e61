package metrics

import "github.com/probe/probe/internal/subscribers"

var (
	subscriberCount = describe("probe_subscribers", "Addresses that follow the status page, or have asked to.", "state")
	mailWaiting     = describe("probe_subscriber_mail_waiting", "Addresses with mail to come.")
	mailStuck       = describe("probe_subscriber_mail_stuck", "1 while mail waits and the relay takes none.")
	mailSent        = describe("probe_subscriber_mail_sent_total", "Mails that the relay took.")
	mailErrors      = describe("probe_subscriber_mail_errors_total", "Attempts to send that failed.")
	mailGivenUp     = describe("probe_subscriber_mail_given_up_total", "Mails that the relay has refused for good.")
	signUpsRefused  = describe("probe_subscriber_sign_ups_refused_total", "Uses of the form that a limit has stopped.")
)

func collectSubscribers(out sink, list *subscribers.List) {
	if list == nil {
		return
	}
	s := list.Status()
	out.gauge(subscriberCount, float64(s.Active), "active")
	out.gauge(subscriberCount, float64(s.SetAside), "set_aside")
	out.gauge(subscriberCount, float64(s.Unconfirmed), "unconfirmed")
	out.gauge(mailWaiting, float64(s.Waiting+s.ConfirmationsWaiting))
	out.flag(mailStuck, s.Problem != "")
	out.counter(mailSent, float64(s.Sent))
	out.counter(mailErrors, float64(s.Errors))
	out.counter(mailGivenUp, float64(s.GivenUp))
	out.counter(signUpsRefused, float64(s.SignUpsRefused))
}
