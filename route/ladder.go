package route

import (
	"math"
	"slices"

	"github.com/winnow/winnow/internal/keyed"
)

const (
	rungs = 128
	// A fit puts the last key wanted on lowRung and the leaders-th best on highRung, which leaves room for better ones to come.
	lowRung, highRung, leaders = 12, 44, 8
	// A tally is a count of keys times oneKey, plus the sum of their times. A time is a logarithm, in ticks.
	oneKey, ticks = 1 << 38, 64
)

// ladder files a search's best keys on rungs of equal height, with the time at which each was found.
// It gives a walk its best nodes and the stopping rule its evidence. Keys are estimates, so their order
// within a rung does not matter, and filing one costs a fraction of what a heap would.
type ladder struct {
	entries []entry
	fitted  int // how many there were at the last fit

	base, perKey float32 // a key's rung is (key - base) * perKey, once there has been a fit
	tallies      [rungs]uint64
	// nodes starts each rung's list of the entries that wait to be expanded. A link is a place plus one.
	nodes [rungs]uint32
	top   int // no rung above it holds anything

	ranked []keyed.Entry
	picker picker
}

// entry is a row on a ladder.
type entry struct {
	key        float32
	slot, next uint32
	label
}

// label starts out the same for all the rows that one lane finds in one round.
type label struct {
	lane uint32
	time uint16
	// counts is set if the row is evidence, and waits until a walk has taken it.
	counts, waits bool
}

func tick(clock float64) uint16 { return uint16(ticks*math.Log(max(clock, 1)) + 0.5) }

func (d *ladder) reset() { d.entries, d.fitted, d.perKey, d.top = d.entries[:0], 0, 0, -1 }

// start spreads the rungs over about the depth best of the first keys.
func (d *ladder) start(keys []float32, depth int) {
	low, high := marks(len(keys), depth)
	d.picker.scale = 0
	d.fit(d.picker.levelOf(keys, low), d.picker.levelOf(keys, high))
}

// marks returns the ranks, among n keys, of those that go on lowRung and highRung.
func marks(n, depth int) (low, high int) {
	return max(min(depth, n*3/4), 1), max(min(leaders, n/4), 1)
}

// fit empties the rungs, and puts two keys on lowRung and highRung.
func (d *ladder) fit(low, high float32) {
	step := (high - low) / (highRung - lowRung)
	if d.base, d.perKey = low-lowRung*step, 1/step; !(step > 1e-30 && step < 1e30) { // a few keys, or ties
		d.base, d.perKey = -1, rungs/2
	}
	d.tallies, d.nodes, d.top = [rungs]uint64{}, [rungs]uint32{}, -1
}

// add files the rows at some places of a batch.
func (d *ladder) add(keys []float32, slots, places []uint32, common label) {
	first := len(d.entries)
	entries, added := extend(d.entries, len(places))
	last := math.Float32bits(lowest)
	for i, place := range places {
		e, key := &added[i], keys[place]
		e.key, e.slot, e.label = key, slots[place], common
		// Copies of a vector lie together and price alike. They are one piece of evidence.
		if math.Float32bits(key) == last {
			e.counts = false
		}
		last = math.Float32bits(key)
	}
	d.entries = entries
	d.place(first)
}

// place puts the entries from first on onto their rungs.
func (d *ladder) place(first int) {
	base, perKey, top, entries := d.base, d.perKey, d.top, d.entries[first:]
	for i := range entries {
		e := &entries[i]
		r := rungAt((e.key - base) * perKey)
		if top = max(top, r); e.counts {
			d.tallies[r] += oneKey + uint64(e.time)
		}
		if e.waits {
			e.next, d.nodes[r] = d.nodes[r], uint32(first+i+1)
		}
	}
	d.top = top
}

// await makes the entries of some lanes wait to be expanded. None may be waiting yet.
func (d *ladder) await(walks func(lane uint32) bool) {
	for i := range d.entries {
		d.entries[i].waits = walks(d.entries[i].lane)
	}
	d.tallies = [rungs]uint64{}
	d.place(0)
}

func (d *ladder) rung(key float32) int { return rungAt((key - d.base) * d.perKey) }

// rungAt may give NaN any rung: such a key says nothing.
func rungAt(height float32) int {
	if r := int(height); uint(r) < rungs {
		return r
	}
	if height < 0 {
		return 0
	}
	return rungs - 1
}

// refit fits the rungs anew if the depth best keys have outgrown them, or drawn together on a few.
func (d *ladder) refit(depth int) {
	if len(d.entries)-d.fitted <= max(leaders, d.fitted/8) {
		return
	}
	if last, _ := d.descend(depth); d.tallies[rungs-1]/oneKey <= 2*leaders && int(d.tallies[last]/oneKey) <= max(depth/3, 2*leaders) {
		return
	}
	d.ranked, d.fitted = d.ranked[:0], len(d.entries)
	for i := range d.entries {
		if e := &d.entries[i]; e.counts {
			d.ranked = append(d.ranked, keyed.Pack(e.key, 0))
		}
	}
	low, high := marks(len(d.ranked), depth)
	best := keyed.Top(d.ranked, low)
	d.fit(slices.Min(best).Key(), slices.Min(keyed.Top(best, high)).Key())
	d.place(0)
}

// descend returns the rung of the n-th best key that counts, or the bottom one, and the tally of the rungs above it.
func (d *ladder) descend(n int) (last int, above uint64) {
	wanted := uint64(n) * oneKey
	for last = max(d.top, 0); last > 0; last-- {
		with := above + d.tallies[last&(rungs-1)]
		if with >= wanted {
			break
		}
		above = with
	}
	return last, above
}

// level returns a key that the n best reach.
func (d *ladder) level(n int) float32 {
	last, _ := d.descend(n)
	if last == 0 {
		return lowest
	}
	return d.base + float32(last)/d.perKey
}

// typical returns the geometric mean of the times of the n best keys.
func (d *ladder) typical(n int) float64 {
	if d.top < 0 {
		return math.Inf(1)
	}
	last, above := d.descend(n)
	count, sum := float64(above/oneKey), float64(above%oneKey)
	if onLast := float64(d.tallies[last] / oneKey); onLast > 0 {
		more := min(onLast, float64(n)-count)
		count, sum = count+more, sum+more/onLast*float64(d.tallies[last]%oneKey)
	}
	return math.Exp(sum / count / ticks)
}

// shareSince is about the share of the n best keys that were found at or after a time.
func (d *ladder) shareSince(n int, time uint16) float64 {
	if len(d.entries) > 0 && d.entries[0].time >= time {
		return 1
	}
	last, above := d.descend(n)
	late := 0
	for i := len(d.entries) - 1; i >= 0 && d.entries[i].time >= time; i-- {
		if e := &d.entries[i]; e.counts && d.rung(e.key) >= last {
			late++
		}
	}
	return float64(late) / float64(max((above+d.tallies[last])/oneKey, 1))
}

// leadingBridges counts the entries that are no evidence, and lie on higher rungs than any that is.
func (d *ladder) leadingBridges() (count int) {
	first, _ := d.descend(1)
	for i := range d.entries {
		if d.rung(d.entries[i].key) > first {
			count++
		}
	}
	return count
}

// take hands over the n best entries that wait, or as many as there are, and counts them.
func (d *ladder) take(n int, use func(e *entry)) (taken int) {
	for r := d.top; r >= 0 && taken < n; r-- {
		for first := &d.nodes[r&(rungs-1)]; *first != 0 && taken < n; taken++ {
			e := &d.entries[*first-1]
			*first, e.waits = e.next, false
			use(e)
		}
	}
	return taken
}
