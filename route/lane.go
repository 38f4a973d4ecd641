package route

import (
	"math/bits"

	"github.com/winnow/winnow/hnsw"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// lane is one part's share of a traversal.
type lane struct {
	part  uint32
	place uint32 // among the traversal's lanes
	field *Field
	// joint is set when the field is a Joint's, and members is then the filter of each of the snapshot's parts.
	joint   *Joined
	members []rows.Eligible
	// eligible is nil when every row is. masks holds all its granules, by slot, once they are known.
	eligible rows.Eligible
	masks    []uint64
	bounds   []uint16 // the sparse legs' bound on each granule
	routed   bool     // read by region, and not whole
	// late has the filter tested only on rows that make the cut.
	late, walks bool
	walk        hnsw.Walk

	// Queued for the next pricing: slots, and in a hybrid query, granules to pick slots from.
	slots   []uint32
	wanted  []wantedGranule
	nodes   []uint32  // to expand
	entered rowBounds // in a hybrid walk
	walked  []uint32  // a slot in each granule that has a bit in seen

	touched []uint64 // a bit for each granule read
	// seen and inside back the walk's masks. They are all zero between queries, unless dirty.
	seen, inside []uint64
	dirty        bool
}

func (l *lane) reset(part int, f *Field, eligible rows.Eligible) {
	l.part, l.field, l.eligible, l.masks, l.bounds, l.walks = uint32(part), f, eligible, nil, nil, false
	l.joint, l.members, l.late = nil, nil, false
	l.slots, l.wanted, l.nodes, l.walked = l.slots[:0], l.wanted[:0], l.nodes[:0], l.walked[:0]
	l.touched = resize(l.touched, rows.Granules(rows.Granules(f.Len())))
	clear(l.touched)
	l.learnMasks(false)
}

// learnMasks takes all the filter's masks, if they are at hand or worth evaluating.
func (l *lane) learnMasks(evaluate bool) {
	if l.eligible != nil && (evaluate || l.eligible.AllCost() == 0) {
		if masks, _ := l.eligible.All(); l.field.leads() {
			l.masks = masks
		}
	}
}

// Has reports whether a slot's row is eligible.
func (l *lane) Has(slot uint32) bool {
	if l.masks != nil {
		return l.masks[slot/rows.Granule]>>(slot%rows.Granule)&1 != 0
	}
	ref, eligible := l.ref(slot), l.eligible
	if l.joint != nil {
		eligible = l.members[ref.Part]
	}
	return eligible == nil || eligible.Has(ref.Row)
}

// sortOut splits places in slots into the eligible, which stay in that list's memory, and the others, which go to buf.
func (l *lane) sortOut(slots, places, buf []uint32) (eligible, others []uint32) {
	n := 0
	others = resize(buf, len(places))
	for i, place := range places { // with no branch on what may be a coin's toss
		places[n], others[i-n] = place, place
		if slot := slots[place]; l.masks != nil {
			n += int(l.masks[slot/rows.Granule] >> (slot % rows.Granule) & 1)
		} else if l.Has(slot) {
			n++
		}
	}
	return places[:n], others[:len(places)-n]
}

func (l *lane) ref(slot uint32) rows.Ref {
	if l.joint != nil {
		return l.joint.ref(slot)
	}
	return rows.Ref{Part: l.part, Row: l.field.row(slot)}
}

// fill writes the eligible slots of len(out) granules from first on.
func (l *lane) fill(first uint32, out []uint64) {
	switch {
	case l.masks != nil:
		copy(out, l.masks[first:])
	case l.field.leads():
		l.eligible.Fill(int(first), out)
	default:
		clear(out)
		base := first * rows.Granule
		for i, row := range l.field.rowOf[base:min(int(base)+len(out)*rows.Granule, l.field.Len())] {
			if l.eligible.Has(row) {
				out[i/rows.Granule] |= 1 << (i % rows.Granule)
			}
		}
	}
}

func (l *lane) touch(granule uint32) { l.touched[granule/64] |= 1 << (granule % 64) }

func (l *lane) granulesTouched() (count int) {
	for _, word := range l.touched {
		count += bits.OnesCount64(word)
	}
	return count
}

// startWalk readies the lane's masks for a walk, restricted to chosen regions or not.
func (l *lane) startWalk(restricted bool) {
	if l.dirty { // a panic cut the last query short
		clear(l.seen[:cap(l.seen)])
	}
	n := rows.Granules(l.field.Len())
	l.walks, l.dirty, l.seen = true, true, resize(l.seen, n)
	if l.bounds != nil {
		l.entered = rowBounds{resize(l.entered.places, n), l.entered.granules[:0], l.entered.sums[:0]}
	}
	l.walk.Reset(l.field.graph, l.seen)
	if restricted {
		l.inside = resize(l.inside, n)
		clear(l.inside)
		l.walk.Inside = l.inside
	}
}

// see marks the slots from first up to end as seen.
func (l *lane) see(first, end uint32) {
	for g := first / rows.Granule; g*rows.Granule < end; g++ {
		l.seen[g], l.walked = l.seen[g]|within(g, first, end), append(l.walked, g*rows.Granule)
	}
}

// endWalk clears the marks that a walk left, and returns how many granules it touched.
func (l *lane) endWalk() (granules int) {
	seen := l.seen
	for _, slot := range l.walked {
		word := seen[slot/rows.Granule]
		seen[slot/rows.Granule], granules = 0, granules+int((word|-word)>>63)
	}
	l.dirty = false
	return granules
}

// queue adds the slots in the masks of granules from first on to those to be priced, and returns how many there are.
func (l *lane) queue(first uint32, masks []uint64) int {
	start := len(l.slots)
	for len(masks) > 0 {
		// The granules of one word of touched.
		n := min(len(masks), int(64-first%64))
		slots, room := extend(l.slots, n*rows.Granule)
		count, occupied := kernels.Positions(masks[:n], first*rows.Granule, room)
		l.slots = slots[:len(l.slots)+count]
		l.touched[first/64] |= occupied << (first % 64)
		first, masks = first+uint32(n), masks[n:]
	}
	return len(l.slots) - start
}

// appendRun appends n numbers that count up from first.
func appendRun(list []uint32, first uint32, n int) []uint32 {
	end := len(list) + n
	list, run := extend(list, (n+7)&^7)
	for ; len(run) >= 8; run, first = run[8:], first+8 {
		run[0], run[1], run[2], run[3] = first, first+1, first+2, first+3
		run[4], run[5], run[6], run[7] = first+4, first+5, first+6, first+7
	}
	return list[:end]
}
