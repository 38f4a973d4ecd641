package route

import (
	"github.com/winnow/winnow/kernels"
	"github.com/viterin/vek/vek32"
)

// Rows are priced in stages. The first, here, prices every row reached and files the best. A walk
// and the stopping rule need no more than that, so the second stage waits for the end if it can.

const (
	// headStart is how many slots ahead of their pricing each lane of a batch starts loading, so
	// that many small parts wait for memory together.
	headStart = 16
	// waitingRows is about the most rows that wait for the second stage.
	waitingRows = 3 * batchRows
	// A walk files beamReserve rows for each node that it has expanded, if the stopping rule wants fewer.
	beamReserve = 2
	// While a ladder holds too few rows, the level down to which they are filed falls by slackRungs at a time.
	slackRungs = 4
)

// price puts every queued slot through the first stage.
func (t *traversal) price() {
	b := &t.waiting
	first, stretches := len(b.slots), len(b.stretches)
	for _, l := range t.lanes {
		if t.hybrid() && len(l.slots) > 0 {
			t.lookUpBonuses(l)
		}
		if len(l.wanted) > 0 {
			t.pickByBonus(l)
		}
		if len(l.slots) > 0 {
			b.slots, l.slots = append(b.slots, l.slots...), l.slots[:0]
			b.stretches = append(b.stretches, stretch{l, len(b.slots)})
		}
	}
	if t.queued = 0; len(b.slots) == first {
		return
	}
	t.priceBatch(b, first, b.stretches[stretches:], t.fineFirst)
	if t.rehearsal != nil {
		t.rehearsal.watch(b.slots[first:], b.keys[first:], t.clock)
	}
	if t.watching() {
		t.file(first)
	}
	if t.exact || !t.trusting() || len(b.slots) > waitingRows {
		t.settle()
	}
}

// priceBatch fills in the keys of the stretches from a place on, from four-bit codes or from one-bit ones.
func (t *traversal) priceBatch(b *batch, first int, stretches []stretch, fine bool) {
	b.keys, _ = extend(b.keys[:first], len(b.slots)-first)
	start := first
	for i, s := range stretches {
		if i+1 < len(stretches) {
			next := stretches[i+1]
			codes, size := next.lane.codes(fine)
			kernels.Prefetch(codes, size, b.slots[s.end:min(next.end, s.end+headStart)])
		}
		codes, size := s.lane.codes(fine)
		if slots, keys := b.slots[start:s.end], b.keys[start:s.end]; fine {
			t.vector.Refine(codes, slots, keys)
		} else {
			t.vector.Sift(codes, slots, keys)
		}
		t.meter.Bytes += int64((s.end - start) * size)
		start = s.end
	}
	if len(b.bonus) > 0 {
		vek32.Add_Inplace(b.keys[first:], b.bonus[first:])
	}
	t.meter.Distances += start - first
}

// codes returns the lane's four-bit or one-bit records, and the size of one.
func (l *lane) codes(fine bool) (records []byte, size int) {
	v := &l.field.vectors
	if fine {
		return v.Nibbles, v.NibbleBytes()
	}
	return v.Signs, v.SignBytes()
}

// watching reports whether the search has a stopping rule, which goes by the first stage's keys.
func (t *traversal) watching() bool { return !t.exact && len(t.routed) > 0 }

// file puts the best of the waiting rows from a place on onto the ladder.
func (t *traversal) file(first int) {
	b, d := &t.waiting, &t.ladder
	keys, depth := b.keys[first:], max(t.evidence, beamReserve*t.expanded)
	switch level := d.level(depth); {
	case d.perKey == 0:
		t.startLadder(keys, depth)
	case level == lowest && d.level(t.evidence/2) > lowest: // it lacks only rows just under the last level
		t.filing -= slackRungs / d.perKey
	default:
		t.filing = level
	}
	t.picks = reaching(t.picks, keys, t.filing)
	b.eachLane(first, t.picks, func(l *lane, places []uint32) {
		if !l.routed {
			return
		}
		slots, common := b.slots[first:], label{lane: l.place, time: t.found, waits: l.walks}
		if l.late { // ineligible rows are only nodes to walk through
			places, t.ids = l.sortOut(slots, places, t.ids)
			d.add(keys, slots, t.ids, common)
			for _, place := range t.ids {
				keys[place] = lowest
			}
		}
		common.counts = true
		d.add(keys, slots, places, common)
		t.candidates += len(places)
	})
	d.refit(depth)
}

// startLadder fits the ladder to the first keys. If some are of ineligible rows, it must reach further to hold enough that count.
func (t *traversal) startLadder(keys []float32, depth int) {
	d, r := &t.ladder, &t.report
	density := float64(r.Eligible) / float64(t.rows)
	if t.late && (!r.Counted || density < walkDensity) {
		d.start(keys, depth)
		return
	} else if t.late {
		depth = int(float64(depth) / density)
	}
	if d.start(keys, depth); len(keys) > 2*depth {
		t.filing = d.base + (lowRung-1)/d.perKey
	}
}
