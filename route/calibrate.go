package route

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow/internal/work"
)

const (
	// calibrateRows is the smallest table worth calibrating; a smaller one is usually read whole.
	calibrateRows = 2048
	// A calibration runs one blend for every rowsPerProbe rows, within these limits. At the upper one, a miss
	// rate of 0.05 is known to about 0.003.
	rowsPerProbe, minProbes, maxProbes = 16, 320, 640
	// strangerShare is how many blends there are for each probe that is unlike any row.
	strangerShare = 3
	// deepShare is one in how many probes also looks for the largest k, where each says ten times as much.
	deepShare = 4
	// curvePoints patiences are measured, from 1 up, each curveStep times the last.
	curvePoints, curveStep = 48, 1.07
	// trustedMiss is the least miss rate that the probes can measure. Below it the patience grows
	// as the miss rate to the power -tailPower.
	trustedMiss, tailPower = 0.01, 0.55
	// A query is wholly strange at strangeAt of the way from the blends' closeness to the strangers'. It starts to
	// be at strangeLead before nearly all the strangers, within these limits: later spares the slowest queries.
	strangeAt, strangeLead, soonestStrange, latestStrange = 0.93, 0.2, 0.4, 0.6
	// It is also wholly strange if its hits lie remoteAt of that way.
	remoteAt = 0.8
	// strangeAim lowers the misses allowed to strangers, whose curves rest on fewer probes.
	strangeAim = 0.85
	// In a large field the probes' true hits are sought in part of the rows, which overlooks some of a
	// stranger's. A wholly strange query goes unsoughtSteps further along the curves to make up for them.
	unsoughtSteps = 6
	// mistakenWeight keeps the strangers that pass for familiar from taking all the misses allowed.
	mistakenWeight = 1.5
)

// blends is how many stored rows make each probe, in turn. A stored row has near twins that a
// question does not, and searching for those asks for far too little patience; a blend of rows
// keeps the data's spectrum and loses the twins.
var blends = map[string][4]int{Regions: {3, 3, 4, 6}, Graph: {2, 2, 2, 3}}

// calibratedKs are the numbers of hits for which misses are measured.
var calibratedKs = [...]int{2, 10, 100}

// curves gives, for each of calibratedKs, the share of true hits missed at each patience.
type curves [len(calibratedKs)][curvePoints]float32

// closeness is how near a query is to its best branch, to its best regions, and to its minDepth-th best row.
type closeness [3]float32

const toBranch, toRegions, toHits = 0, 1, 2

// calibration is how a plan misses. Queries that lie far from all the rows need up to twice the
// patience of those that lie among them, so each kind has its curves.
type calibration struct {
	Familiar, Strange curves
	// Blends and Strangers are the median closeness of the two kinds of probe.
	Blends, Strangers closeness
	StrangeFrom       float64
	// Hardness is how many times the usual effort the blends needed: far over one on data with little structure.
	Hardness float64
	// Rows is how many were searched, or zero if none were.
	Rows uint64
}

// uncalibrated serves tables too small to measure. It is about the slowest decay seen on real data.
var uncalibrated = func() (c calibration) {
	for k := range c.Familiar {
		for i := range c.Familiar[k] {
			c.Familiar[k][i] = float32(min(2.2*math.Pow(curveStep, -1.7*float64(i)), 1))
		}
	}
	c.Strange = c.Familiar
	return c
}()

// strangeness places a query, by one measure of its closeness, from 0 for a blend to 1 for a stranger.
func (c *calibration) strangeness(near closeness, by int) float64 {
	along := c.along(near, by)
	if !(c.Blends[by] > c.Strangers[by] && along > c.StrangeFrom) {
		return 0
	}
	return min((along-c.StrangeFrom)/(strangeAt-c.StrangeFrom), 1)
}

// remote reports whether a query's hits are about as far off as a stranger's, whatever lies nearer that cannot be one.
func (c *calibration) remote(hits float32) bool {
	return c.Blends[toHits] > c.Strangers[toHits] && c.along(closeness{toHits: hits}, toHits) > remoteAt
}

func (c *calibration) along(near closeness, by int) float64 {
	return float64((c.Blends[by] - near[by]) / (c.Blends[by] - c.Strangers[by]))
}

// patience returns the multiple at which a search for k hits misses that share of them.
func (c *calibration) patience(k int, miss, strangeness float64) float64 {
	steps := c.Familiar.steps(k, miss)
	if strangeness > 0 {
		steps += strangeness * max(c.Strange.steps(k, strangeAim*miss)-steps, 0)
	}
	if strangeness == 1 && c.Rows > 2*truthRows {
		steps += unsoughtSteps
	}
	return math.Exp(steps*math.Log(curveStep) + tailPower*math.Log(max(trustedMiss/miss, 1)))
}

// steps returns the point of the curve for k hits that has the given misses.
func (c *curves) steps(k int, miss float64) float64 {
	class := 1
	if k > calibratedKs[1] {
		class = 2
	}
	lo, hi := float64(calibratedKs[class-1]), float64(calibratedKs[class])
	along := min(max(math.Log(float64(k)/lo)/math.Log(hi/lo), 0), 1)
	wanted, before := max(miss, trustedMiss), 1.0
	for i := range curvePoints {
		measured := float64(c[class-1][i])*(1-along) + float64(c[class][i])*along
		if measured <= wanted {
			return max(float64(i)-(wanted-measured)/(before-measured), 0)
		}
		before = measured
	}
	return curvePoints - 1
}

// calibrate measures the misses of a plan on a field at each patience. The field needs no
// originals; vector gives them by slot.
func calibrate(ctx context.Context, crew work.Crew, f *Field, plan string, vector func(slot uint32) []float32) (calibration, error) {
	if f.Len() < calibrateRows {
		return uncalibrated, nil
	}
	blended := min(max(f.Len()/rowsPerProbe, minProbes), maxProbes)
	plain := blended + blended/strangerShare
	outcomes, probers := make([]outcome, plain+blended/deepShare), make([]prober, crew.Size())
	err := crew.Split(ctx, "calibrating recall", len(outcomes), 8, func(worker, lo, hi int) {
		for probe := lo; probe < hi; probe++ {
			parents := 1 // the last probes are single rows
			if probe < blended {
				parents = blends[plan][probe/deepShare%len(blends[plan])]
			} else if probe < plain {
				parents = 0
			}
			v, hidden := drawProbe(rand.New(rand.NewPCG(uint64(probe), f.Slots)), f, parents, vector)
			if f.model.Spec().CheckQuery(v) == nil {
				outcomes[probe] = probers[worker].probe(ctx, f, plan, v, hidden, probe%deepShare == 0 || probe >= plain)
			}
		}
	})
	c := summarise(outcomes[:blended], outcomes[blended:plain], outcomes[plain:])
	c.Rows, c.Hardness = f.Slots, effortOf(outcomes[:blended])/usualEffort(float64(f.Slots), minDepth, probeRecall)
	return c, err
}

// drawProbe returns a blend of so many rows and their slots, or with none a stranger.
func drawProbe(random *rand.Rand, f *Field, count int, vector func(slot uint32) []float32) (v []float32, slots []uint32) {
	if count == 0 {
		return f.model.space.Stranger(random), nil
	}
	var parents [][]float32
	for range count {
		slot := uint32(random.IntN(f.Len()))
		slots, parents = append(slots, slot), append(parents, vector(slot))
	}
	return f.model.space.Blend(parents), slots
}

// effortOf is the clock by which the probes had found probeRecall of their hits, with the usual margin.
func effortOf(outcomes []outcome) float64 {
	clocks := []float32{0}
	for i := range outcomes {
		clocks = append(clocks, outcomes[i].clocks...)
	}
	slices.Sort(clocks)
	return float64(clocks[int((1-safeAim*(1-probeRecall))*float64(len(clocks)))])
}

func summarise(blended, strangers, singles []outcome) calibration {
	c := calibration{Blends: medianCloseness(blended), Strangers: medianCloseness(strangers), StrangeFrom: soonestStrange}
	var alongs []float64
	for i := range strangers {
		if o := &strangers[i]; o.classes > 0 {
			alongs = append(alongs, c.along(o.closeness, toRegions))
		}
	}
	if slices.Sort(alongs); len(alongs) > 0 && alongs[len(alongs)/20] > soonestStrange+strangeLead {
		c.StrangeFrom = min(alongs[len(alongs)/20]-strangeLead, latestStrange)
	}
	familiarity := func(o *outcome) float64 { return 1 - c.strangeness(o.closeness, toRegions) }
	all := func(*outcome) float64 { return 1 }
	c.Familiar, c.Strange = missed(blended, familiarity, familiarity), missed(strangers, all, all)
	// Where strangers pass for familiar, the familiar curves must serve them too. So must they
	// single rows, which are the harder where a search goes on past their own small cluster.
	mistaken, single := missed(strangers, familiarity, all), missed(singles, all, all)
	for k := range mistaken {
		for i, miss := range mistaken[k] {
			c.Familiar[k][i] = max(c.Familiar[k][i], single[k][i], min(mistakenWeight*miss, c.Strange[k][i]))
		}
	}
	return c
}

// missed returns the weighted sum of the probes' misses, over the sum of their counts.
func missed(outcomes []outcome, weight, count func(*outcome) float64) curves {
	c := uncalibrated.Familiar
	for k := range c {
		var sums [curvePoints]float64
		var total float64
		for i := range outcomes {
			if o := &outcomes[i]; k < o.classes {
				for point, miss := range o.missed[k] {
					sums[point] += weight(o) * float64(miss)
				}
				total += count(o)
			}
		}
		for point := 0; point < curvePoints && total > 0; point++ {
			c[k][point] = float32(sums[point] / total)
		}
	}
	return c
}

func medianCloseness(outcomes []outcome) (typical closeness) {
	outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.classes == 0 })
	for by := 0; by < len(typical) && len(outcomes) > 0; by++ {
		values := make([]float32, len(outcomes))
		for i := range outcomes {
			values[i] = outcomes[i].closeness[by]
		}
		typical[by] = median(values)
	}
	return typical
}
