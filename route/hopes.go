package route

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/work"
)

const (
	// hopeProbes sampled rows are used as queries, and each reads one in hopeShare of the regions.
	hopeProbes, hopeShare = 512, 6
	// hopeWeight is how much of its measured excess a region's priority gets. A half took the
	// fewest rows to reach a recall of 0.95: the whole overrates regions for their size.
	hopeWeight = 0.5
	// hopeSamples is the fewest probes from which a region's median is trusted.
	hopeSamples = 5
)

// measureHopes finds, for each region, the median by which its best row beats its centre for the
// queries that rank it high, less the same for a typical region. Some regions spread towards likely
// queries and some do not, which neither a centre nor a radius shows.
func measureHopes(ctx context.Context, crew work.Crew, f *Field, vector func(slot uint32) []float32) ([]float32, error) {
	m := f.model
	hopes := make([]float32, m.Regions())
	if len(hopes) < 2*hopeShare {
		return hopes, nil
	}
	excesses := make([][][]float32, crew.Size()) // by worker, then by region
	for i := range excesses {
		excesses[i] = make([][]float32, len(hopes))
	}
	regions := appendRun(nil, 0, len(hopes))
	err := crew.Split(ctx, "measuring regions", min(hopeProbes, f.Len()/minRegionRows*4), 8, func(worker, lo, hi int) {
		var (
			q     dense.Query
			best  queue
			slots []uint32
			keys  []float32
		)
		centres := make([]float32, len(regions))
		for probe := lo; probe < hi; probe++ {
			if q.Prepare(m.space, vector(rand.New(rand.NewPCG(uint64(probe), 0)).Uint32N(uint32(f.Slots)))); q.Blind() {
				continue
			}
			q.ReadyEstimates(margins(Regions, probeRecall))
			q.Refine(m.nibbles, regions, centres)
			best.keys = append(best.keys[:0], centres...)
			for _, r := range best.take(len(regions) / hopeShare) {
				slots = appendRun(slots[:0], f.starts[r], int(f.starts[r+1]-f.starts[r]))
				if keys = resize(keys, len(slots)); len(keys) > 0 {
					q.Refine(f.vectors.Nibbles, slots, keys)
					excesses[worker][r] = append(excesses[worker][r], slices.Max(keys)-centres[r])
				}
			}
		}
	})
	var measured []uint32
	var medians []float32
	for r := range hopes {
		var all []float32
		for _, byRegion := range excesses {
			all = append(all, byRegion[r]...)
		}
		if len(all) >= hopeSamples {
			hopes[r] = median(all)
			measured, medians = append(measured, uint32(r)), append(medians, hopes[r])
		}
	}
	if len(medians) > 0 {
		typical := median(medians)
		for _, r := range measured {
			hopes[r] = hopeWeight * (hopes[r] - typical)
		}
	}
	return hopes, err
}

func median(values []float32) float32 {
	slices.Sort(values)
	return values[len(values)/2]
}
