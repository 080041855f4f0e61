package main

import "context"

// secureLoad is a tenth of the standard one, since the target makes its half of each handshake on the same cores.
func (b *bench) secureLoad() load {
	l := b.standardLoad()
	l.Journeys = max(1, b.journeys/10)
	l.TLS = true
	return l
}

func (b *bench) oneSecureStep(ctx context.Context) error {
	const kind = "one HTTPS step"
	c := comparison{bench: b, load: b.secureLoad()}
	bare, ours := c.addInTurns(ctx, floor, b.ours(nil))
	each, asOne := c.addCloudprober(ctx)
	c.print("One HTTPS step", c.load.String()+", each run on a new connection, over HTTP/2.")
	c.judgeCPU(kind, ours, bare, "the floor", 0.7)
	c.judgeCPU(kind, ours, each, "Cloudprober", 0.5)
	c.judgeCPU(kind, ours, asOne, "Cloudprober as one probe", 0.5)
	return c.err
}

func (b *bench) threeSecureSteps(ctx context.Context) error {
	c := comparison{bench: b, load: b.secureLoad()}
	c.load.Checkout = true
	bare, ours := c.addInTurns(ctx, floor, b.ours(nil))
	c.print("Three steps over TLS", c.load.String()+": a login, a read and a dry run, over HTTP/2. "+
		"The floor makes one connection a run; probe makes a second for the dry run, so that it is never sent on a stale one.")
	c.judgeCPU("three steps over TLS", ours, bare, "the floor", 0.8)
	return c.err
}
