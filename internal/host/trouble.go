package host

import (
	"fmt"
	"math/bits"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/internal/humanize"
)

const (
	// A shortage is trouble once it has shown on so many occasions, and has lasted. One pause is one
	// occasion, however many runs it drops.
	leastOccasions = 3
	occasionLength = 2 * time.Second
	longestGap     = time.Minute
	patience       = 15 * time.Second
	// A busy neighbour or a snapshot of the machine passes by itself.
	cpuPatience = 90 * time.Second
	// A single pause of this length is trouble at once, since nothing was watched meanwhile.
	longPause = time.Minute
	// Trouble is over after a quiet time, which grows if the trouble comes back soon.
	leastQuiet = 5 * time.Minute
	mostQuiet  = time.Hour
	// The figures are brought up to date only so often, since each change is stored and shown.
	updateEvery = time.Minute
)

// Trouble is a lasting shortage, in words for an operator.
type Trouble struct {
	Title, Detail string
	// Current says that work is still being given up, and not just that it is too soon to call the trouble over.
	Current bool
}

// record is the shortages that have been seen.
type record struct {
	mu       sync.Mutex
	spells   map[Resource]*spell
	askedAt  time.Time
	trouble  Trouble
	toldAt   time.Time
	quiet    time.Duration
	endedAt  time.Time
	lastLack time.Time // of the resources that are trouble
}

// spell is a series of shortages of one resource.
type spell struct {
	first, last, lastOccasion time.Time
	occasions, lacks          int
	cause                     error
	isTrouble                 bool
}

// add returns when the spell began.
func (r *record) add(lack *Lack, now time.Time) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.extend(lack, now).first
}

func (r *record) extend(lack *Lack, now time.Time) *spell {
	if r.spells == nil {
		r.spells = map[Resource]*spell{}
	}
	s := r.spells[lack.Of]
	if s == nil || !s.isTrouble && now.Sub(s.last) > longestGap {
		s = &spell{first: now}
		r.spells[lack.Of] = s
	}
	if now.Sub(s.lastOccasion) >= occasionLength {
		s.occasions++
		s.lastOccasion = now
	}
	s.lacks++
	s.last = now
	s.cause = lack.cause
	return s
}

func (s *spell) hasLasted(of Resource) bool {
	if of == CPU {
		return s.occasions >= leastOccasions && s.last.Sub(s.first) >= cpuPatience
	}
	return s.occasions >= leastOccasions && s.last.Sub(s.first) >= patience
}

// Trouble reports a lasting shortage, if there is one. Call it about once a second: a long gap is taken for a pause.
// reported says that operators have been told of one before a restart, so that it need not prove itself again.
func (h *Host) Trouble(reported bool) (Trouble, bool) {
	r := &h.record
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if gap := now.Sub(r.askedAt); !r.askedAt.IsZero() && gap >= longPause {
		pause := &Lack{Of: CPU, cause: fmt.Errorf("it did not run at all for %s", gap.Round(time.Second))}
		r.extend(pause, now).isTrouble = true
	}
	r.askedAt = now

	var short []Resource
	for _, of := range resources {
		s := r.spells[of]
		if s == nil {
			continue
		}
		s.isTrouble = s.isTrouble || s.hasLasted(of) || reported && r.toldAt.IsZero()
		if !s.isTrouble {
			continue
		}
		short = append(short, of)
		if s.last.After(r.lastLack) {
			r.lastLack = s.last
		}
	}
	if len(short) == 0 {
		return Trouble{}, false
	}
	if r.trouble.Title == "" {
		r.begin(now)
	}
	if now.Sub(r.lastLack) >= r.quiet {
		r.spells = nil
		r.trouble = Trouble{}
		r.endedAt = now
		return Trouble{}, false
	}
	if title := titleFor(short); title != r.trouble.Title || now.Sub(r.toldAt) >= updateEvery {
		r.trouble = Trouble{Title: title, Detail: h.describe(short)}
		r.toldAt = now
	}
	r.trouble.Current = now.Sub(r.lastLack) < longestGap
	return r.trouble, true
}

func (r *record) begin(now time.Time) {
	if r.endedAt.IsZero() || now.Sub(r.endedAt) > mostQuiet {
		r.quiet = leastQuiet
		return
	}
	r.quiet = min(4*r.quiet, mostQuiet)
}

func titleFor(short []Resource) string {
	names := make([]string, len(short))
	for i, of := range short {
		names[i] = of.inWords()
	}
	return "probe: its host is short of " + strings.Join(names, " and ")
}

func (h *Host) describe(short []Resource) string {
	var text strings.Builder
	for _, of := range short {
		s := h.record.spells[of]
		fmt.Fprintf(&text, "Since %s probe has lacked %s %s; the last time, %v. %s ",
			s.first.UTC().Format("15:04:05 UTC"), of.inWords(), humanize.Count(s.lacks, "time"), s.cause, h.remedy(of))
	}
	return text.String() + "The runs that this spoils are dropped and count against no service, so an outage may be noticed late."
}

func (h *Host) remedy(of Resource) string {
	switch of {
	case Descriptors:
		limit := h.machine.Descriptors
		return fmt.Sprintf("Its limit is %d open files, of which runs get %d. "+
			"Raise it to %d or more (ulimit -n, or LimitNOFILE in systemd); if the whole system has run out, raise fs.file-max.",
			limit, h.shares.runs, max(65536, 2<<bits.Len(uint(limit-1))))
	case Ports:
		return "Widen net.ipv4.ip_local_port_range, set net.ipv4.tcp_tw_reuse, or let journeys keep their connections."
	case Buffers:
		return "Raise net.ipv4.tcp_mem or net.ipv4.neigh.default.gc_thresh3, or give the machine more memory."
	case Memory:
		return fmt.Sprintf("Answers share %d MiB. Give probe more memory and set GOMEMLIMIT, of which they get half; or give it more CPU, "+
			"check smaller pages, or add shards.", mebibytes(h.machine.Memory))
	default:
		return fmt.Sprintf("It may use %s. Raise its CPU request and limit, find what pauses it, or add shards.",
			humanize.Count(runtime.GOMAXPROCS(0), "core"))
	}
}
