package route

import (
	"math"
	"math/bits"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// A row's bonus is its sparse bound as a key. A reading finds bonuses first, and prices the rows that
// they leave a chance. A walk prices every row that it reaches.

// want queues the granules from first on whose sparse bound, with a dense key of at most ceiling, can reach the cut.
func (t *traversal) want(l *lane, first uint32, masks []uint64, ceiling float32) (count int) {
	need, bounds := t.bonusNeeded(ceiling), l.bounds[first:][:len(masks)]
	for i, mask := range masks {
		rowsIn := bits.OnesCount64(mask)
		if count += rowsIn; l.walks {
			mask &^= l.seen[first+uint32(i)]
		}
		if uint32(bounds[i]) >= need && mask != 0 {
			l.touch(first + uint32(i))
			l.wanted = append(l.wanted, wantedGranule{mask, first + uint32(i), ceiling})
			t.queued += rowsIn
		}
	}
	return count
}

// wantedGranule is some rows of one granule, whose dense keys are at most ceiling.
type wantedGranule struct {
	rows    uint64
	granule uint32
	ceiling float32
}

// bonusNeeded is the sparse bound, rounded down, with which a dense key would reach the cut.
func (t *traversal) bonusNeeded(key float32) uint32 {
	if gap := (t.cut - key) / t.unit; gap >= 1 {
		return uint32(min(gap, math.MaxUint16+1))
	}
	return 0
}

// pickByBonus turns a lane's wanted granules into the slots whose sparse score leaves them a
// chance, and appends each one's sparse bound, as a key, to the batch.
func (t *traversal) pickByBonus(l *lane) {
	wanted := l.wanted
	t.ids = resize(t.ids, len(wanted))
	for i := range wanted {
		t.ids[i] = wanted[i].granule
	}
	t.sums = resize(t.sums, len(wanted)*rows.Granule)
	t.query.Sparse.RowBounds(int(l.part), t.ids, t.sums)
	t.picks, t.ids = resize(t.picks, len(t.sums)), appendRun(t.ids[:0], 0, len(wanted))
	picked := 0
	for lo, hi := 0, 0; lo < len(wanted); lo = hi {
		for hi < len(wanted) && hi-lo < len(t.masks) && wanted[hi].ceiling == wanted[lo].ceiling {
			t.masks[hi-lo] = wanted[hi].rows
			hi++
		}
		room := t.picks[picked:]
		if need := t.bonusNeeded(wanted[lo].ceiling); need == 0 {
			count, _ := kernels.Positions(t.masks[:hi-lo], uint32(lo*rows.Granule), room)
			picked += count
		} else if need <= math.MaxUint16 {
			// The kernel takes 64 sums at a time, which here are one granule's.
			for _, place := range room[:kernels.SelectBounds(t.sums, t.ids[lo:hi], uint16(need), math.MaxUint16, room)] {
				t.picks[picked] = place
				picked += int(wanted[place/rows.Granule].rows >> (place % rows.Granule) & 1)
			}
		}
	}
	var (
		slots   []uint32
		bonuses []float32
	)
	l.slots, slots = extend(l.slots, picked)
	t.waiting.bonus, bonuses = extend(t.waiting.bonus, picked)
	sums, unit := t.sums, t.unit
	for i, place := range t.picks[:picked] {
		slots[i], bonuses[i] = wanted[place/rows.Granule].granule*rows.Granule+place%rows.Granule, float32(sums[place])*unit
	}
	l.wanted = wanted[:0]
}

// rowBounds keeps the sparse bounds of the granules that a walk has entered, since it comes back to most.
type rowBounds struct {
	// places has each granule's place in granules. It is never cleared: a place counts only if it points back.
	places, granules []uint32
	sums             []uint16
}

// lookUpBonuses appends the sparse bound of each of a walking lane's queued slots, as a key, to the batch.
func (t *traversal) lookUpBonuses(l *lane) {
	r := &l.entered
	places, granules := r.places, r.granules
	for _, slot := range l.slots {
		if g := slot / rows.Granule; places[g] >= uint32(len(granules)) || granules[places[g]] != g {
			places[g], granules = uint32(len(granules)), append(granules, g)
		}
	}
	var (
		fresh   []uint16
		bonuses []float32
	)
	r.sums, fresh = extend(r.sums, (len(granules)-len(r.granules))*rows.Granule)
	t.query.Sparse.RowBounds(int(l.part), granules[len(r.granules):], fresh)
	t.waiting.bonus, bonuses = extend(t.waiting.bonus, len(l.slots))
	r.granules = granules
	for i, slot := range l.slots {
		bonuses[i] = float32(r.sums[places[slot/rows.Granule]*rows.Granule+slot%rows.Granule]) * t.unit
	}
}
