package route

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/topk"
	"github.com/winnow/winnow/internal/work"
)

const (
	// calibrateRows is the smallest table worth calibrating; a smaller one is usually read whole.
	calibrateRows = 2048
	// A calibration runs one probe for every rowsPerProbe rows, within these limits. At the upper one, a miss
	// rate of 0.05 is known to about 0.003.
	rowsPerProbe, minProbes, maxProbes = 16, 256, 640
	// deepShare is one in how many probes also looks for the largest k, where each says ten times as much.
	deepShare = 4
	// One more probe for every strangerShare is unlike any row. Their misses count at strangerWeight
	// and only up to strangerMiss: they protect the default recall and higher ones from queries that
	// the rows do not foretell, and leave lower recalls as fast as the blends allow.
	strangerShare, strangerWeight, strangerMiss = 3, 0.8, 0.045
	// probeRecall sets the one-bit margin: the usual one for a plan, and as wide for the true hits.
	probeRecall = 0.95
)

// blends is how many stored rows make each probe, in turn. A stored row has near twins that a
// question does not, and searching for those asks for far too little patience; a blend of rows
// keeps the data's spectrum and loses the twins.
// Questions are about as hard as blends of four for regions, and of three for a walk.
var blends = map[string][4]int{Regions: {3, 4, 4, 6}, Graph: {2, 3, 3, 4}}

// rehearsal watches one search of a single field, in place of the stopping rule and of rescoring.
type rehearsal struct {
	hidden []uint32 // the rows that the probe was made from
	seen   []sighting
	rounds []checkpoint
}

type sighting struct {
	key   float32
	slot  uint32
	round int
}

// checkpoint is the clock after a round, and the greatest patience that would have stopped there.
type checkpoint struct{ clock, patience float64 }

// watch hides the probe's own rows from a finely priced batch, and records the rest.
func (r *rehearsal) watch(t *traversal, b *batch) {
	for i, slot := range b.slots {
		if slices.Contains(r.hidden, slot) {
			b.keys[i] = lowest
		} else if b.keys[i] >= t.cut {
			r.seen = append(r.seen, sighting{b.keys[i] - t.vector.Doubt(t.lanes[0].field.vectors.Nibbles, slot), slot, len(r.rounds)})
		}
	}
}

// note records the end of a round, and reports whether every patience would have stopped.
func (r *rehearsal) note(t *traversal) bool {
	c := checkpoint{clock: t.clock}
	if t.cut > lowest {
		c.patience = t.clock / t.evidence.meanFound()
	}
	r.rounds = append(r.rounds, c)
	return c.patience >= math.Pow(curveStep, curvePoints)
}

// prober runs probes on one goroutine.
type prober struct {
	searcher  Searcher
	top       topk.Collector
	meter     work.Meter
	rehearsal rehearsal
	missed    [len(calibratedKs)][curvePoints]float64
	asked     [len(calibratedKs)]float64
}

// calibrate measures the misses of a plan on a field at each patience. The field needs no
// originals; vector gives them by slot.
func calibrate(ctx context.Context, crew work.Crew, f *Field, plan string, vector func(slot uint32) []float32) (calibration, error) {
	if f.Len() < calibrateRows {
		return uncalibrated, nil
	}
	probes := min(max(f.Len()/rowsPerProbe, minProbes), maxProbes)
	c, err := measure(ctx, crew, f, plan, probes, func(probe int, random *rand.Rand) (v []float32, hidden []uint32) {
		var parents [][]float32
		for range blends[plan][probe/deepShare%len(blends[plan])] {
			slot := uint32(random.IntN(f.Len()))
			hidden, parents = append(hidden, slot), append(parents, vector(slot))
		}
		return f.model.space.Blend(parents), hidden
	})
	if err != nil {
		return c, err
	}
	strangers, err := measure(ctx, crew, f, plan, probes/strangerShare, func(_ int, random *rand.Rand) ([]float32, []uint32) {
		return f.model.space.Stranger(random), nil
	})
	for k := range c {
		for i := range c[k] {
			c[k][i] = max(c[k][i], min(strangers[k][i]*strangerWeight, strangerMiss))
		}
	}
	return c, err
}

// measure runs probes, each a vector and the rows to hide from it.
func measure(ctx context.Context, crew work.Crew, f *Field, plan string, probes int, draw func(int, *rand.Rand) ([]float32, []uint32)) (calibration, error) {
	probers := make([]prober, crew.Size())
	err := crew.Split(ctx, "calibrating recall", probes, 8, func(worker, lo, hi int) {
		p := &probers[worker]
		for probe := lo; probe < hi; probe++ {
			var v []float32
			if v, p.rehearsal.hidden = draw(probe, rand.New(rand.NewPCG(uint64(probe), f.Slots))); f.model.Spec().CheckQuery(v) == nil {
				p.probe(ctx, f, plan, v, probe%deepShare == 0)
			}
		}
	})
	c := uncalibrated
	for k := range c {
		for i := range c[k] {
			var missed, asked float64
			for w := range probers {
				missed, asked = missed+probers[w].missed[k][i], asked+probers[w].asked[k]
			}
			if asked > 0 {
				c[k][i] = float32(missed / asked)
			}
		}
	}
	return c, err
}

// probe finds a vector's true hits by reading every row, then sees when the plan would have found them.
func (p *prober) probe(ctx context.Context, f *Field, plan string, v []float32, deep bool) {
	ks := calibratedKs[:]
	if !deep {
		ks = ks[:len(ks)-1]
	}
	p.search(ctx, f, Enumerate, v, ks[len(ks)-1])
	truth := slices.SortedFunc(slices.Values(p.rehearsal.seen), func(a, b sighting) int { return cmp.Compare(b.key, a.key) })
	for class, k := range ks {
		if len(truth) < k {
			return
		}
		if class == 0 || k > minDepth { // searches for up to minDepth hits run alike
			p.search(ctx, f, plan, v, k)
		}
		p.asked[class] += float64(k)
		stops := p.rehearsal.stops()
		for _, hit := range truth[:k] {
			found := math.Inf(1)
			if at := slices.IndexFunc(p.rehearsal.seen, func(s sighting) bool { return s.slot == hit.slot }); at >= 0 {
				found = float64(p.rehearsal.seen[at].round)
			}
			for i, stop := range stops {
				if found > stop {
					p.missed[class][i]++
				}
			}
		}
	}
}

// stops returns the round at which each patience would have ended the search: infinity if it would have read everything.
func (r *rehearsal) stops() (stops [curvePoints]float64) {
	for i := range stops {
		patience := math.Pow(curveStep, float64(i))
		stops[i] = math.Inf(1)
		if round := slices.IndexFunc(r.rounds, func(c checkpoint) bool { return c.patience >= patience }); round >= 0 {
			stops[i] = float64(round)
		}
	}
	return stops
}

func (p *prober) search(ctx context.Context, f *Field, plan string, v []float32, k int) {
	r := &p.rehearsal
	r.seen, r.rounds, p.searcher.ranked.rehearsal = r.seen[:0], r.rounds[:0], r
	p.top.Reset(nil, topk.Options{K: k, Floor: math.Inf(-1)})
	p.meter.Reset(ctx, 0)
	s := &p.searcher
	s.begin(&Query{
		Rows: []int{f.Len()}, Eligible: []rows.Eligible{nil}, Dense: []DenseLeg{{Vector: v, Weight: 1, Fields: []*Field{f}}},
		Options: blockmax.Options{Plan: blockmax.Plan(plan), Recall: probeRecall},
	}, &p.top, &p.meter)
	if plan == Enumerate {
		s.query.Recall = 0.99
	}
	if s.report.Plan = plan; s.unroutable() == "" {
		s.ranked.run(s, f.model)
	}
}
