package route

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// headStart is how many slots ahead of their pricing each lane of a batch starts loading, so
// that many small parts wait for memory together.
const headStart = 16

// stretch is the part of the priced slots that belongs to one lane.
type stretch struct {
	lane *lane
	end  int
}

// candidate is a row that its four-bit code has not ruled out.
type candidate struct {
	// key is an estimate and ceiling the most that it may plausibly be. An exact search has only a true ceiling.
	key, ceiling float32
	// found is the traversal's clock when the row was priced.
	found   float32
	slot    uint32
	lane    *lane
	offered bool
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
	if t.exact {
		t.admit(b)
		return
	}
	if blocks := t.depth + t.depth/2; len(t.best) < t.depth && len(b.keys) > 3*blocks {
		// There is no cut yet. The best of each of a few blocks set one that spares most of the rest.
		t.picks = t.picks[:0]
		for i := range blocks {
			lo, hi := i*(len(b.keys)/blocks), (i+1)*(len(b.keys)/blocks)
			best := lo + kernels.ArgMax(b.keys[lo:hi])
			t.picks, b.keys[best] = append(t.picks, uint32(best)), lowest
		}
		t.refine(t.picks)
	}
	t.refine(t.reaching(b.keys, t.cut))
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

// reaching returns the places of the keys that reach level, less those struck out with lowest.
func (t *traversal) reaching(keys []float32, level float32) []uint32 {
	t.picks = resize(t.picks, len(keys))
	return t.picks[:kernels.Select(keys, max(level, -math.MaxFloat32), t.picks)]
}

// refine prices some of the sifted batch again, from four-bit codes.
func (t *traversal) refine(places []uint32) {
	if len(places) == 0 {
		return
	}
	b := &t.fine
	b.pick(&t.coarse, places)
	t.priceBatch(b, true)
	if t.walking {
		t.beam.add(b)
	}
	t.admit(b)
}

// admit moves the rows of a finely priced batch that make the cut into the pool.
func (t *traversal) admit(b *batch) {
	stretches, held := b.stretches, len(t.pool)
	for _, place := range t.reaching(b.keys, t.cut) {
		for stretches[0].end <= int(place) {
			stretches = stretches[1:]
		}
		c := candidate{key: b.keys[place], ceiling: b.keys[place], found: t.clock, slot: b.slots[place], lane: stretches[0].lane}
		if c.ceiling < t.cut || t.late && !c.lane.Has(c.slot) {
			continue
		}
		if !t.exact {
			doubt := t.vector.Doubt(c.lane.field.vectors.Nibbles, c.slot)
			c.key -= doubt
			if t.hybrid() && c.key-b.bonus[place] > t.denseBest {
				t.denseBest = c.key - b.bonus[place]
				t.denseHope = t.denseBest + hopeSlack
			}
			if t.keepBest(c.key - doubt/3); len(t.best) == t.depth && t.top.Plain() {
				t.cut = max(t.cut, t.best[0])
			}
		}
		t.pool = append(t.pool, c)
	}
	// Estimates can stand in for scores until the end, unless bounds must hold or the collector may refuse rows.
	switch {
	case len(t.pool) == held:
	case t.exact:
		t.offerPool()
		t.cut, t.pool = t.thresholdKey(), t.pool[:0]
	case !t.top.Plain():
		if t.offerPool(); len(t.best) == t.depth {
			t.cut = min(t.thresholdKey(), t.best[0])
		}
	}
}

// prune drops the candidates that the cut has passed.
func (t *traversal) prune() {
	kept := t.pool[:0]
	for i := range t.pool {
		if !(t.pool[i].ceiling < t.cut) {
			kept = append(kept, t.pool[i])
		}
	}
	t.pool = kept
}

// keepBest keeps the depth greatest keys in a heap with the least on top.
func (t *traversal) keepBest(key float32) {
	h := t.best
	if key != key {
		return
	}
	if len(h) < t.depth {
		h = append(h, key)
		at := len(h) - 1
		for ; at > 0 && h[(at-1)/2] > key; at = (at - 1) / 2 {
			h[at] = h[(at-1)/2]
		}
		h[at], t.best = key, h
		return
	}
	if key <= h[0] {
		return
	}
	at := 0
	for child := 1; child < len(h); child = 2*at + 1 {
		if child+1 < len(h) && h[child+1] < h[child] {
			child++
		}
		if h[child] >= key {
			break
		}
		h[at], at = h[child], child
	}
	h[at] = key
}

var hopeSlack float32 = 0.05

func (t *traversal) thresholdKey() float32 { return t.vector.Key(t.threshold() / t.weight) }

// offerPool scores the pool's new rows exactly, best first, while they can still win.
func (t *traversal) offerPool() {
	const ahead = 3 // originals on their way while one is scored
	t.prune()
	slices.SortFunc(t.pool, func(a, b candidate) int {
		if a.offered != b.offered {
			if a.offered {
				return 1
			}
			return -1
		}
		return cmp.Compare(b.ceiling, a.ceiling)
	})
	fresh := t.pool[:sort.Search(len(t.pool), func(i int) bool { return t.pool[i].offered })]
	loaded, threshold := 0, t.thresholdKey()
	for i := range fresh {
		c := &fresh[i]
		if c.offered = true; c.ceiling < threshold && !t.query.Apart {
			continue
		}
		for ; loaded < min(i+ahead, len(fresh)) && !(fresh[loaded].ceiling < threshold); loaded++ {
			t.prefetch(&fresh[loaded])
		}
		// A query that must stop still finishes its best few, so that it has hits to give.
		if i%64 == 63 && i >= t.top.K() && t.meter.Spent() {
			return
		}
		t.offer(c.ref())
		threshold = t.thresholdKey()
	}
}

func (c *candidate) ref() rows.Ref { return rows.Ref{Part: c.lane.part, Row: c.lane.field.row(c.slot)} }

func (t *traversal) prefetch(c *candidate) {
	t.slot[0], t.ref[0] = c.slot, c.ref()
	c.lane.field.vectors.Prefetch(t.slot[:])
	if t.hybrid() {
		t.query.Sparse.Prefetch(t.ref[:])
	}
}
