package host

import "syscall"

// shares divides the limit on open files. What is left over is the reserve of the notifiers, the controls, the database
// and the config, none of which has many open at once.
type shares struct {
	admin, public int // connections to the listeners
	checks        int // requests for readiness and signals
	runs          int
}

func shareOut(limit int) shares {
	const (
		mostAdmin    = 256
		mostPublic   = 2048
		leastShare   = 4
		leastReserve = 32
	)
	s := shares{
		admin:  min(max(limit/16, leastShare), mostAdmin),
		public: min(max(limit/8, leastShare), mostPublic),
		checks: max(limit/10, leastShare),
	}
	reserve := leastReserve + limit/32
	s.runs = max(limit-reserve-s.admin-s.public-s.checks, leastShare)
	return s
}

// descriptorLimit is the soft limit, which Go has raised to the hard one.
func descriptorLimit() int {
	const plenty = 1 << 20
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return plenty
	}
	return int(min(limit.Cur, plenty))
}

// Visitors is how many connections each listener may have open.
func (h *Host) Visitors() (admin, public int) { return h.shares.admin, h.shares.public }
