package chromium

import (
	"os"
	"strings"
)

// proxyHost is the one name that the browser can look up.
const proxyHost = "proxy.probe.invalid"

// closedNetwork leaves no way out but a run's proxy.
var closedNetwork = []string{
	// No other name or address resolves, so there is no direct connection and no question to DNS.
	"--host-resolver-rules=MAP " + proxyHost + " 127.0.0.1, MAP * ~NOTFOUND",
	// The browser's own traffic belongs to no run, and gets a proxy that does not exist.
	"--proxy-server=http://nowhere.probe.invalid:1",
	"--proxy-bypass-list=" + noBypass,
	"--disable-quic",
	// Chrome reads the first, and its headless shell the second.
	"--webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
}

// noBypass takes back the rule that sends requests for loopback past a proxy.
const noBypass = "<-loopback>"

var quiet = []string{
	"--no-first-run", "--no-default-browser-check", "--no-startup-window", "--enable-automation",
	"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-domain-reliability",
	"--disable-client-side-phishing-detection", "--disable-breakpad", "--disable-crash-reporter", "--disable-field-trial-config",
	"--disable-default-apps", "--disable-extensions", "--disable-component-extensions-with-background-pages",
	"--password-store=basic", "--use-mock-keychain", "--mute-audio",
}

var steady = []string{
	"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
	"--disable-hang-monitor", "--disable-ipc-flooding-protection", "--disable-back-forward-cache", "--disable-dev-shm-usage",
	// Otherwise an animated text is drawn ahead of its place in the layout, and slips out from under a screenshot's mask.
	"--disable-threaded-animation",
	// A page's frames share its process, which saves memory and lets one connection reach them all.
	"--disable-site-isolation-trials",
	// If the network code crashes, so does the browser. A crash of its own would look like the site's failure.
	"--enable-features=NetworkServiceInProcess2",
	"--js-flags=--max-old-space-size=512",
}

var disabledFeatures = []string{
	// These speak to the local network or to Google.
	"MediaRouter", "DialMediaRouteProvider", "WebRtcHideLocalIpsWithMdns", "AutofillServerCommunication", "OptimizationHints",
	"Translate", "NetworkTimeServiceQuerying",
	// These would ask for what the journey does not.
	"HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PreconnectToSearch",
	// These cost a process each.
	"IsolateSandboxedIframes", "SpareRendererForSitePerProcess", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI",
	// This one ignores clicks for a moment after a page has loaded.
	"PaintHolding",
}

func flagsFor(options Options, profile string) []string {
	flags := []string{
		"--remote-debugging-pipe",
		"--user-data-dir=" + profile,
		"--ignore-certificate-errors-spki-list=" + options.TrustedKey(),
		"--disable-features=" + strings.Join(disabledFeatures, ","),
	}
	flags = append(flags, closedNetwork...)
	flags = append(flags, quiet...)
	flags = append(flags, steady...)
	if !options.Headed {
		flags = append(flags, "--headless", "--disable-gpu", "--hide-scrollbars")
	}
	if options.NoSandbox || os.Geteuid() == 0 { // as root, it does not start with one
		flags = append(flags, "--no-sandbox")
	}
	return flags
}
