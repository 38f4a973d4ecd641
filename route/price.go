package route

import (
	"cmp"
	"slices"

	"github.com/winnow/winnow/kernels"
)

const (
	// headStart is how many slots ahead of their pricing each lane of a batch starts loading, so
	// that many small parts wait for memory together.
	headStart = 16
	// cutDoubt is the share of its doubt by which an estimate is lowered before it may raise the cut.
	cutDoubt = 1.0 / 3
)

// stretch is the part of the priced slots that belongs to one lane.
type stretch struct {
	lane *lane
	end  int
}

// candidate is a row that its four-bit code has not ruled out.
type candidate struct {
	// ceiling is the most that its key can be: for certain in an exact search, and plausibly otherwise.
	ceiling float32
	slot    uint32
	lane    *lane
}

// batch is slots from any number of lanes, with their keys.
type batch struct {
	slots     []uint32
	stretches []stretch
	keys      []float32
	bonus     []float32 // in a hybrid query, each row's sparse bound as a key
}

func (b *batch) reset() { b.slots, b.stretches, b.bonus = b.slots[:0], b.stretches[:0], b.bonus[:0] }

// pick makes b the slots of from at the given places, which must rise.
func (b *batch) pick(from *batch, places []uint32) {
	b.reset()
	b.slots = resize(b.slots, len(places))
	for i, place := range places {
		b.slots[i] = from.slots[place]
	}
	if len(from.bonus) > 0 {
		for _, place := range places {
			b.bonus = append(b.bonus, from.bonus[place])
		}
	}
	start := 0
	for _, s := range from.stretches {
		end := start
		for end < len(places) && int(places[end]) < s.end {
			end++
		}
		if end > start {
			b.stretches = append(b.stretches, stretch{s.lane, end})
		}
		start = end
	}
}

// price puts every queued slot through the codes, and leaves the survivors in the pool.
func (t *traversal) price() {
	b := &t.coarse
	b.reset()
	for _, l := range t.lanes {
		if len(l.granules) > 0 {
			t.pickByBonus(l)
		}
		if len(l.slots) == 0 {
			continue
		}
		if len(b.slots) == 0 {
			b.slots, l.slots = l.slots, b.slots
		} else {
			b.slots, l.slots = append(b.slots, l.slots...), l.slots[:0]
		}
		b.stretches = append(b.stretches, stretch{l, len(b.slots)})
	}
	if t.queued = 0; len(b.slots) == 0 {
		return
	}
	t.priceBatch(b, t.exact)
	if blocks := t.best.size + t.best.size/2; t.cut == lowest && len(b.keys) > 3*blocks {
		// There is no cut yet. The best of each of a few blocks set one that spares most of the rest.
		t.picks = t.picks[:0]
		for i := range blocks {
			lo, hi := i*(len(b.keys)/blocks), (i+1)*(len(b.keys)/blocks)
			t.picks = append(t.picks, uint32(lo+kernels.ArgMax(b.keys[lo:hi])))
		}
		t.refine(t.picks)
	}
	t.picks = reaching(t.picks, b.keys, t.cut)
	t.refine(t.picks)
}

// priceBatch fills in the keys, from four-bit codes or from one-bit ones.
func (t *traversal) priceBatch(b *batch, fine bool) {
	size := t.model.space.SignBytes()
	if fine {
		size = t.model.space.NibbleBytes()
	}
	b.keys = resize(b.keys, len(b.slots))
	start := 0
	for i, s := range b.stretches {
		if i+1 < len(b.stretches) {
			next := b.stretches[i+1]
			kernels.Prefetch(next.lane.codes(fine), size, b.slots[s.end:min(next.end, s.end+headStart)])
		}
		if codes, slots, keys := s.lane.codes(fine), b.slots[start:s.end], b.keys[start:s.end]; fine {
			t.vector.Refine(codes, slots, keys)
		} else {
			t.vector.Sift(codes, slots, keys)
		}
		start = s.end
	}
	for i, bonus := range b.bonus {
		b.keys[i] += bonus
	}
	t.meter.Distances += len(b.slots)
	t.meter.Bytes += int64(len(b.slots) * size)
}

func (l *lane) codes(fine bool) []byte {
	if fine {
		return l.field.vectors.Nibbles
	}
	return l.field.vectors.Signs
}

// refine takes some of the first batch further: to four-bit codes, unless that is what it came from.
func (t *traversal) refine(places []uint32) {
	if len(places) == 0 {
		return
	}
	b := &t.fine
	b.pick(&t.coarse, places)
	b.keys = resize(b.keys, len(places))
	for i, place := range places {
		b.keys[i], t.coarse.keys[place] = t.coarse.keys[place], lowest
	}
	if !t.exact {
		t.priceBatch(b, true)
	}
	if t.rehearsal != nil {
		t.rehearsal.watch(t, b)
	}
	if t.walking {
		t.beam.add(b)
	}
	t.admit(b)
}

// admit moves the rows of a finely priced batch that make the cut into the pool.
func (t *traversal) admit(b *batch) {
	stretches, held, level := b.stretches, len(t.pool), t.cut
	// If the collector may refuse rows, the stopping rule hears only of those that it takes.
	stops := !t.exact && len(t.routed) > 0 && t.top.Plain()
	if stops {
		level = min(level, t.evidence.least)
	}
	// Estimates stand in for scores until the end, unless the collector may refuse rows or they
	// include sparse bounds, which can be far above the truth.
	trusting := t.top.Plain() && !t.hybrid()
	t.picks = reaching(t.picks, b.keys, level)
	for _, place := range t.picks {
		for stretches[0].end <= int(place) {
			stretches = stretches[1:]
		}
		c := candidate{ceiling: b.keys[place], slot: b.slots[place], lane: stretches[0].lane}
		if c.lane.late && !c.lane.Has(c.slot) {
			continue
		}
		// Copies of a vector lie together and price alike. They are one piece of evidence.
		if c.lane.routed && c.ceiling > t.evidence.least && stops && (place == 0 || c.ceiling != b.keys[place-1]) {
			t.evidence.add(c.ceiling, t.found)
		}
		if c.ceiling < t.cut {
			continue
		}
		if t.pool = append(t.pool, c); t.exact {
			continue
		}
		doubt := t.vector.Doubt(c.lane.field.vectors.Nibbles, c.slot)
		if t.best.add(c.ceiling-doubt*(1+cutDoubt), 0); trusting {
			t.cut = t.best.least
		}
		if t.hybrid() {
			t.denseBest = max(t.denseBest, c.ceiling-b.bonus[place]+doubt)
		}
	}
	switch {
	case len(t.pool) == held:
	case t.exact:
		t.offerPool()
		t.cut = t.thresholdKey()
	case !trusting:
		t.offerPool()
		t.cut = min(t.thresholdKey(), t.best.least)
	}
}

func (t *traversal) thresholdKey() float32 { return t.vector.Key(t.threshold() / t.weight) }

// offerPool empties the pool, scoring its rows exactly, best first, while they can still win.
func (t *traversal) offerPool() {
	pool := slices.DeleteFunc(t.pool, func(c candidate) bool { return c.ceiling < t.cut })
	slices.SortFunc(pool, func(a, b candidate) int { return cmp.Compare(b.ceiling, a.ceiling) })
	t.pool = pool[:0]
	threshold := t.thresholdKey()
	for i := range pool {
		if pool[i].ceiling < threshold && (!t.query.Apart || i >= t.top.K()) {
			continue
		}
		if i+1 < len(pool) && !(pool[i+1].ceiling < threshold) {
			t.prefetch(&pool[i+1])
		}
		// A query that must stop still finishes its best few, so that it has hits to give.
		if i%64 == 63 && t.meter.Spent() {
			return
		}
		if c := &pool[i]; t.offer(c.lane.ref(c.slot)) && c.lane.routed && !t.top.Plain() {
			t.evidence.add(c.ceiling, t.found)
		}
		threshold = t.thresholdKey()
	}
}

func (t *traversal) prefetch(c *candidate) {
	ref := c.lane.ref(c.slot)
	f := t.legs[0].Fields[ref.Part]
	t.slot[0], t.ref[0] = f.slot(ref.Row), ref
	if f.vectors.Prefetch(t.slot[:]); t.hybrid() {
		t.query.Sparse.Prefetch(t.ref[:])
	}
}
