package route

import (
	"context"
	"math"
	"slices"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/internal/keyed"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/topk"
	"github.com/winnow/winnow/internal/work"
)

const (
	// probeRecall and truthRecall set the margins: the usual one for a plan, and a wide one for the true hits.
	probeRecall, truthRecall = 0.95, 0.99
	// In a field of over twice truthRows, the true hits are taken to be those that regions give
	// with truthPatience, and in at least truthRows and truthShare of the rows.
	truthRows, truthShare, truthPatience = 100_000, 0.15, 16
	// markWords sizes the filter that spares most rows a look-up.
	markWords = 512
)

// rehearsal watches one search of a single field, in place of the stopping rule and of rescoring.
type rehearsal struct {
	hidden []uint32 // the rows that the probe was made from
	// sought gives the rank of each true hit not yet found. It is nil while those are being looked for.
	sought map[uint32]int
	// outlasted is the greatest patience that would have stopped the search by now, and needed what
	// that was when each true hit was found.
	outlasted float64
	needed    []float64
	// clocks has the clock at which each true hit was found.
	clocks []float32
	// marks has a bit, which many slots share, for each row that is hidden or sought.
	marks [markWords]uint64
}

// watch hides the probe's own rows among some that have been priced, and looks for its true hits.
func (r *rehearsal) watch(slots []uint32, keys []float32, clock float64) {
	for i, slot := range slots {
		if r.marks[slot/64%markWords]>>(slot%64)&1 == 0 {
			continue
		}
		if slices.Contains(r.hidden, slot) {
			keys[i] = lowest
		} else if rank, ok := r.sought[slot]; ok {
			r.needed[rank], r.clocks[rank] = r.outlasted, float32(clock)
			delete(r.sought, slot)
		}
	}
}

func (r *rehearsal) mark(slot uint32) { r.marks[slot/64%markWords] |= 1 << (slot % 64) }

// note records the end of a round, and reports whether there is no more to learn.
func (r *rehearsal) note(t *traversal) bool {
	if !t.short() {
		r.outlasted = max(r.outlasted, t.clock*weariness(t.clock*t.lanes[0].field.standsFor)/t.typicalFound())
	}
	if r.sought == nil {
		return r.outlasted >= truthPatience && t.clock >= max(truthRows, truthShare*float64(t.lanes[0].field.Slots))
	}
	return len(r.sought) == 0 || r.outlasted >= math.Pow(curveStep, curvePoints)
}

// outcome is how one probe fared, for the first so many classes of calibratedKs.
type outcome struct {
	closeness closeness
	missed    curves
	classes   int
	clocks    []float32 // at which its best minDepth hits were found
}

// prober runs probes on one goroutine.
type prober struct {
	searcher  Searcher
	top       topk.Collector
	meter     work.Meter
	rehearsal rehearsal
}

// probe finds a vector's true hits by a far longer search, then sees when the plan would have found them.
func (p *prober) probe(ctx context.Context, f *Field, plan string, v []float32, hidden []uint32, deep bool) (o outcome) {
	ks, t, r := calibratedKs[:], &p.searcher.ranked, &p.rehearsal
	if !deep {
		ks = ks[:len(ks)-1]
	}
	*r = rehearsal{hidden: hidden}
	thorough := Enumerate
	if f.Len() > 2*truthRows {
		thorough = Regions
	}
	if !p.search(ctx, f, thorough, truthRecall, v, ks[len(ks)-1]) {
		return o
	}
	truth := make([]keyed.Entry, len(t.pool))
	for i, c := range t.pool {
		truth[i] = keyed.Pack(c.ceiling-t.vector.Doubt(f.vectors.Nibbles, c.slot), c.slot)
	}
	keyed.Sort(truth)
	for class, k := range ks {
		depth := max(k, minDepth)
		if len(truth) < depth {
			break
		}
		if class == 0 || k > minDepth { // searches for up to minDepth hits run alike
			*r = rehearsal{hidden: hidden, sought: make(map[uint32]int, depth), needed: make([]float64, depth), clocks: make([]float32, depth)}
			for rank, hit := range truth[:depth] {
				r.sought[hit.Tag()] = rank
				r.mark(hit.Tag())
			}
			p.search(ctx, f, plan, probeRecall, v, depth)
			for _, rank := range r.sought {
				r.needed[rank], r.clocks[rank] = r.outlasted, float32(t.clock)
			}
			if class == 0 {
				o.closeness, _ = t.closeness()
				o.closeness[toHits], o.clocks = t.hitCloseness(), r.clocks
			}
		}
		for _, needed := range r.needed[:k] {
			for i, patience := 0, 1.0; i < curvePoints && patience <= needed; i, patience = i+1, patience*curveStep {
				o.missed[class][i] += 1 / float32(k)
			}
		}
		o.classes++
	}
	return o
}

// search reports whether the vector could be routed.
func (p *prober) search(ctx context.Context, f *Field, plan string, recall float64, v []float32, k int) bool {
	p.top.Reset(nil, topk.Options{K: k, Floor: math.Inf(-1)})
	p.meter.Reset(ctx, 0)
	for _, slot := range p.rehearsal.hidden {
		p.rehearsal.mark(slot)
	}
	s := &p.searcher
	s.begin(&Query{
		Rows: []int{f.Len()}, Eligible: []rows.Eligible{nil}, Dense: []DenseLeg{{Vector: v, Weight: 1, Fields: []*Field{f}}},
		Options: blockmax.Options{Plan: blockmax.Plan(plan), Recall: recall},
	}, &p.top, &p.meter)
	if s.report.Plan, s.ranked.rehearsal = plan, &p.rehearsal; s.unroutable() != "" {
		return false
	}
	s.ranked.run(s, f.model)
	return !p.meter.Cut
}
