package route

import (
	"math"

	"github.com/winnow/winnow/internal/keyed"
)

// guessRungs is about how many rungs lower a key must be for e times as many to reach it.
const guessRungs = 10

// cutDoubt is the share of its doubt by which an estimate is lowered before it may raise the cut.
const cutDoubt = 1.0 / 3

// margins returns the standard deviations of a one-bit estimate within which a row is refined, and
// those of a four-bit one within which it is scored.
func margins(plan string, recall float64) (sift, refine float32) {
	// A row at the cut is then lost with a chance of about a third of the misses allowed, and most
	// hits lie well above it. A four-bit deviation lets few more rows through, so it can be generous.
	const risk, refineExtra = 0.48, 0.5
	sift = float32(math.Sqrt(2 * math.Log(risk/min(1-recall, 0.3))))
	if refine = sift + refineExtra; plan == Enumerate {
		// Nothing else loses rows, so one at the cut is kept with just the chance asked for.
		sift = float32(math.Sqrt2 * math.Erfinv(2*max(recall, 0.5)-1))
	}
	return sift, refine
}

// candidate is a row that its four-bit code has not ruled out.
type candidate struct {
	// ceiling is the most that its key can be: for certain in an exact search, and plausibly otherwise.
	ceiling float32
	slot    uint32
	lane    *lane
}

// trusting reports whether estimates may stand in for scores until the end. They may not if the
// collector can refuse rows, or if they include sparse bounds, which can be far above the truth.
func (t *traversal) trusting() bool { return t.top.Plain() && !t.hybrid() }

// settle refines every waiting row that reaches the cut. Where there are many, the best go first and raise it.
func (t *traversal) settle() {
	b, n := &t.waiting, 2*t.best.size
	if t.rehearsal != nil && t.rehearsal.sought != nil { // it asks only when rows are reached
		b.reset()
		return
	}
	if b.scale = 0; t.watching() && t.ladder.top >= 0 {
		b.level, b.scale = t.ladder.level(n), guessRungs/t.ladder.perKey
	}
	for ; ; n *= 2 {
		if t.cut > lowest || len(b.keys) <= 2*n {
			if t.ids = reaching(t.ids, b.keys, t.cut); len(t.ids) <= 2*n {
				break
			}
			if len(t.ids) < len(b.keys)/2 {
				t.fine.copyFrom(b, t.ids)
				t.fine, *b = *b, t.fine
				b.level, b.scale = t.fine.level, t.fine.scale
			}
		}
		if t.ids = append(t.ids[:0], b.best(b.keys, n)...); len(t.ids) == 0 || n > batchRows && t.meter.Spent() {
			break
		}
		t.refine(t.ids)
		for _, place := range b.places {
			b.keys[place] = lowest
		}
	}
	t.refine(t.ids)
	b.reset()
}

// refine prices the waiting rows at the given places, which must rise, by their four-bit codes if the first stage did not.
func (t *traversal) refine(places []uint32) {
	b := &t.fine
	if b.copyFrom(&t.waiting, places); len(b.slots) == 0 {
		return
	}
	if !t.fineFirst {
		t.priceBatch(b, 0, b.stretches, true)
	}
	t.admit(b)
}

// admit moves the rows of a finely priced batch that make the cut into the pool.
func (t *traversal) admit(b *batch) {
	stretches, before := b.stretches, len(t.pool)
	t.picks = reaching(t.picks, b.keys, t.cut)
	for _, place := range t.picks {
		for stretches[0].end <= int(place) {
			stretches = stretches[1:]
		}
		c := candidate{ceiling: b.keys[place], slot: b.slots[place], lane: stretches[0].lane}
		if t.top.Grouped() && t.outdone(&c) {
			continue
		}
		if t.pool = append(t.pool, c); t.exact {
			continue
		}
		doubt := t.vector.Doubt(c.lane.field.vectors.Nibbles, c.slot)
		if t.best.add(c.ceiling - doubt*(1+cutDoubt)); t.hybrid() {
			t.noteDense(c.ceiling-b.bonus[place], doubt)
		}
	}
	t.denseTop.trim()
	switch t.best.trim(); {
	case len(t.pool) == before:
	case t.exact:
		t.offerPool()
		t.cut = t.thresholdKey()
	case t.trusting():
		t.cut = t.best.least
	default:
		t.offerPool()
		t.cut = min(t.thresholdKey(), t.best.least)
	}
}

// outdone reports whether the candidate's group has a better hit already.
func (t *traversal) outdone(c *candidate) bool {
	outdone := t.top.Outdone(c.lane.ref(c.slot), t.weight*t.vector.Score(c.ceiling))
	if outdone {
		t.outdoneRows++
	}
	return outdone
}

func (t *traversal) thresholdKey() float32 { return t.vector.Key(t.threshold() / t.weight) }

// offerPool empties the pool, scoring its rows exactly, best first, while they can still win.
func (t *traversal) offerPool() {
	pool := t.pool
	t.pool, t.order = pool[:0], t.order[:0]
	for i := range pool {
		if !(pool[i].ceiling < t.cut) {
			t.order = append(t.order, keyed.Pack(pool[i].ceiling, uint32(i)))
		}
	}
	keyed.Sort(t.order)
	if len(t.order) > 0 {
		t.prefetch(&pool[t.order[0].Tag()])
	}
	threshold := t.thresholdKey()
	for i, ranked := range t.order {
		c := &pool[ranked.Tag()]
		if c.ceiling < threshold && (!t.query.Apart || i >= t.top.K()) || t.top.Grouped() && t.outdone(c) {
			continue
		}
		if i+1 < len(t.order) && !(t.order[i+1].Key() < threshold) {
			t.prefetch(&pool[t.order[i+1].Tag()])
		}
		// A query that must stop still finishes its best few, so that it has hits to give.
		if i%64 == 63 && t.meter.Spent() {
			return
		}
		if t.offer(c.lane.ref(c.slot)) {
			if threshold = t.thresholdKey(); c.lane.routed && !t.top.Plain() {
				t.noteTaken(c.ceiling)
			}
		}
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
