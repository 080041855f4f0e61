package standby

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// version is raised only by a change that an older hub would misread.
	version = 1
	// largestDocket bounds a docket in the bucket, and largestText bounds its JSON.
	largestDocket, largestText = 256 << 10, 16 << 20
)

var errNewer = errors.New("it is from a newer version of probe; upgrade this hub")

// encode leaves out more and more of a docket that is too large: what is only shown, and then the oldest deliveries.
func (d *docket) encode() ([]byte, error) {
	smaller := *d
	smaller.Version = version
	for keep := 64; ; keep /= 4 {
		data, fits, err := compress(&smaller)
		if fits || err != nil {
			return data, err
		}
		if keep == 0 {
			return nil, fmt.Errorf("incident %s is too large to share", d.Incident.ID)
		}
		smaller.shrink(keep)
	}
}

func (d *docket) shrink(keep int) {
	d.Deliveries = slices.Clone(d.Deliveries)
	for at, each := range d.Deliveries {
		if each.Waiting != nil {
			n := *each.Waiting
			n.Incident.Evidence, n.Incident.Episodes = nil, nil
			n.Incident.Journeys = n.Incident.Journeys[:min(len(n.Incident.Journeys), keep)]
			d.Deliveries[at].Waiting = &n
		}
	}
	if keep > 4 {
		return
	}
	d.Incident.Evidence = nil
	d.Incident.Journeys = d.Incident.Journeys[:min(len(d.Incident.Journeys), 16*keep)]
	d.Deliveries = d.Deliveries[max(0, len(d.Deliveries)-mostReceipts*keep):]
}

// compressors saves the megabyte that each one takes to make.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(d *docket) (data []byte, fits bool, err error) {
	text, err := json.Marshal(d)
	if err != nil || len(text) > largestText {
		return nil, false, err
	}
	var packed bytes.Buffer
	w, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, err = w.Write(text)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), packed.Len() <= largestDocket, err
}

func decode(data []byte) (*docket, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var d docket
	if err := json.NewDecoder(io.LimitReader(r, largestText)).Decode(&d); err != nil {
		return nil, err
	}
	if d.Version > version {
		return nil, errNewer
	}
	d.Deliveries = slices.DeleteFunc(d.Deliveries, func(each delivery) bool { return each.Waiting == nil && each.Receipt == nil })
	return &d, nil
}
