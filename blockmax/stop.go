package blockmax

import (
	"math"
	"slices"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/kernels"
)

// The stopping rule takes a granule's chance of holding a hit to be a power of its headroom: how far its
// bound is above what a hit needs. It fits the power to the hits so far, each with the headroom that its
// granule would have had were the hit only just one. It then sums the chances of the granules that are
// still shut, and stops when they are a small enough share of all.

// These were fitted together, so that the recall delivered is at or a little above that asked for,
// over text, expanded text and random data of seven shapes, with queries of 4 to 350 elements,
// in one part and in many, and under a filter.
const (
	// baseHeadroom is added to every headroom, as a share of what a hit needs.
	baseHeadroom = 0.053
	// priorHits imaginary hits vouch for priorPower, which steadies the fit for a small k.
	priorHits, priorPower = 4, 1.75
	// The power is at most mostTrust times that which explains where the hits really lay.
	mostTrust = 1.7
	// Traits are taken against what is usual, and held to the range over which they were fitted.
	usualDepth, usualReach                                  = 10, 32
	leastSpread, mostSpread, mostDepth, mostReach, mostMiss = 0.5, 1.33, 200, 4096, 0.3
)

// traits is what the rule knows of a query beside its hits, or the weight of each such thing in a logarithm.
type traits struct {
	one float64
	// spread is the logarithm of how many times the strongest element's share a hit needs. Where one
	// element can make a hit, bounds are tight and hits lie right down to the threshold.
	spread float64
	// crowd is the square of the share of the granules that reach the threshold. Where most do, bounds say little.
	crowd float64
	// byNorm is one if granules are opened by their squares.
	byNorm float64
	// depth and reach are the logarithms of k, and of how many granules reach the threshold for each hit.
	depth, reach float64
}

var (
	// powerScale corrects the fitted power, since the top granules cannot show how chances fall near the threshold.
	powerScale = traits{one: -1.02, spread: 3, crowd: -2.7, byNorm: 0.7}
	// The share of the chances let go is missScale × (1−recall)^missPower.
	missScale = traits{one: 1.4, spread: -0.24, crowd: -1.07, byNorm: 0.6, depth: 0.15, reach: 0.07}
	missPower = traits{one: 1.52, crowd: -0.55, byNorm: 0.09, depth: -0.032, reach: -0.04}
)

func (t *traits) dot(w *traits) float64 {
	return w.one + float64(t.spread*w.spread) + float64(t.crowd*w.crowd) + float64(t.byNorm*w.byNorm) + float64(t.depth*w.depth) + float64(t.reach*w.reach)
}

const (
	// A band is split while it adds over bandGrowth times the granules above it, up to mostRungs rungs.
	bandGrowth, mostRungs = 2, 14
	// fitRounds is how often the power is refined.
	fitRounds = 4
	// estimateGrowth is the most times more granules that are open before the rule is asked again.
	estimateGrowth = 4.4
	// The rule is not asked again after a wave that leaves under lastGrowth times more granules open.
	lastGrowth = 2.3
	// The rule spares a share of the shut granules that goes with the root of the misses allowed. Unless
	// that comes to askGranules, it would take longer than opening them all.
	askGranules = 18
)

// ladder is a histogram of the granules' keys: rungs by falling key, of which the first is above every granule.
type ladder []rung

// rung is a key and how many granules reach it.
type rung struct{ key, count int }

// band is the granules from one rung up to the one before it.
type band struct {
	count    float64
	headroom float64 // as a logarithm
	chance   float64 // of them all, to a common scale
}

func logHeadroom(bound, need float64) float64 {
	return log2(max(bound/need-1, 0) + baseHeadroom)
}

// estimatedCutoff returns where the next wave should end, or more than ceiling if there should be
// none, and how many open granules will then be enough. opened granules have keys above ceiling.
func (s *Searcher) estimatedCutoff(ceiling, opened int) (cutoff int, enough float64) {
	s.findHits()
	s.fitStretch()
	lowest := s.lowestKey()
	if lowest > ceiling {
		return lowest, 0
	}
	s.expand(lowest)
	trust := s.trust()
	reaching, miss := s.countKeys(lowest), float64(min(1-s.options.Recall, mostMiss)*trust)
	if float64(reaching-opened)*math.Sqrt(miss) <= askGranules {
		return lowest, 0
	}
	s.climb(rung{ceiling + 1, opened}, rung{lowest, reaching})
	var all [mostRungs]band
	rungs, need, open := s.ladder, float64(s.need), 0
	bands := all[:len(rungs)-1]
	for i := range bands {
		high, low := s.boundOf(rungs[i].key), s.boundOf(rungs[i+1].key)
		bands[i].count = float64(rungs[i+1].count - rungs[i].count)
		bands[i].headroom = logHeadroom(float64(0.4*high)+float64(0.6*low), need) // most lie low
		if rungs[i+1].key > ceiling {
			open = i + 1
		}
	}
	t := s.traits(reaching)
	total, _ := weigh(bands, s.fit(bands[:open], exp2(t.dot(&powerScale)))*trust)
	allowed := float64(total * exp2(t.dot(&missScale)+float64(t.dot(&missPower)*log2(miss))))
	if !(total > 0) {
		return lowest, 0
	}
	end := len(bands) - 1
	for ; end >= open && bands[end].chance <= allowed; end-- {
		allowed -= bands[end].chance
	}
	if end < open {
		return ceiling + 1, 0
	}
	wanted := float64(rungs[end].count) + float64(bands[end].count*(1-allowed/bands[end].chance))
	most := estimateGrowth * float64(opened)
	if cutoff = max(lowest, min(ceiling, s.ladder.keyAt(min(wanted, most+1)))); wanted > lastGrowth*float64(opened) {
		return cutoff, math.Inf(1)
	}
	return cutoff, wanted - min(wanted, float64(reaching)-wanted)/8 // a key between rungs is only a guess
}

func (s *Searcher) traits(reaching int) traits {
	k, crowd := float64(s.top.K()), float64(reaching)/float64(s.scope.granules)
	t := traits{
		spread: log2(max(leastSpread, min(float64(s.need)/s.share(0), mostSpread))),
		crowd:  crowd * crowd,
		depth:  log2(min(k, mostDepth) / usualDepth),
		reach:  log2(min(float64(reaching)/k, mostReach) / usualReach),
	}
	if s.byNorm {
		t.byNorm = 1
	}
	return t
}

// fit returns the power, given the open bands and a correction.
func (s *Searcher) fit(open []band, scale float64) float64 {
	var headroom, realHeadroom float64
	hits, need, allowance := float64(len(s.hits)), float64(s.need), s.allowance()
	for _, row := range s.hits {
		bound := s.boundOf(int(s.keys[row.place/rows.Granule]))
		headroom += logHeadroom(bound, max(row.score/s.unit-allowance, 1))
		realHeadroom += logHeadroom(bound, need)
	}
	power := 1.0
	for range fitRounds - 1 {
		_, mean := weigh(open, power)
		likeliest := (hits + priorHits) / (float64(math.Ln2*max(float64(hits*mean)-headroom, 0)) + priorHits/priorPower)
		power = math.Sqrt(power * likeliest)
	}
	low, high := 0.0, power*scale/mostTrust
	for range fitRounds {
		if _, mean := weigh(open, (low+high)/2); hits*mean < realHeadroom {
			low = (low + high) / 2
		} else {
			high = (low + high) / 2
		}
	}
	return high * mostTrust
}

// weigh sets the bands' chances under a power. It returns their sum, and the mean headroom by chance.
func weigh(bands []band, power float64) (total, mean float64) {
	for i := range bands {
		b := &bands[i]
		b.chance = float64(b.count * exp2(power*(b.headroom-bands[0].headroom)))
		total, mean = total+b.chance, mean+float64(b.chance*b.headroom)
	}
	return total, mean / total
}

// countKeys returns how many granules of expanded regions reach a key.
func (s *Searcher) countKeys(key int) int {
	return kernels.CountBounds(s.keys, s.reaching(s.peaks, key), uint16(key))
}

// climb makes the ladder end at bottom and have the rung shut, keeping what it can of the last one.
func (s *Searcher) climb(shut, bottom rung) {
	l := slices.DeleteFunc(s.ladder, func(r rung) bool { return r.key <= bottom.key || r.key == shut.key })
	if len(l) == 0 {
		l = append(l, rung{max(int(slices.Max(s.peaks[s.scope.first:s.scope.end])), shut.key) + 1, 0})
	}
	l = append(l[:min(len(l), mostRungs-2)], bottom)
	l = slices.Insert(l, slices.IndexFunc(l, func(r rung) bool { return r.key < shut.key }), shut)
	for len(l) < mostRungs {
		widest, most := 0, bandGrowth+1.0
		for i := 1; i < len(l); i++ {
			if growth := float64(l[i].count+4) / float64(l[i-1].count+4); growth > most && l[i-1].key-l[i].key > 1 {
				widest, most = i, growth
			}
		}
		if widest == 0 {
			break
		}
		key := l[widest].key + max((l[widest-1].key-l[widest].key)*2/5, 1) // most lie low
		l = slices.Insert(l, widest, rung{key, s.countKeys(key)})
	}
	s.ladder = l
}

// keyAt returns the key that about count granules reach.
func (l ladder) keyAt(count float64) int {
	i := 1
	for i < len(l)-1 && float64(l[i].count) < count {
		i++
	}
	high, low := l[i-1], l[i]
	along := log2((count+1)/float64(high.count+1)) / log2(float64(low.count+2)/float64(high.count+1))
	return high.key - int(along*float64(high.key-low.key)) - 1
}

// log2 and exp2 are good to about half a percent, and several times faster than those of package math.
// A float's bits are its logarithm, but for the curve between powers of two, which is near a parabola.
const bulge = 0.345

func log2(x float64) float64 {
	bits := int64(math.Float64bits(x))
	fraction := float64(bits&(1<<52-1)) / (1 << 52)
	return float64(bits>>52-1023) + fraction + float64(bulge*fraction*(1-fraction))
}

func exp2(x float64) float64 {
	fixed := int64((max(-1000, min(x, 1000)) + 1023) * (1 << 52))
	fraction := float64(fixed&(1<<52-1)) / (1 << 52)
	return math.Float64frombits(uint64(fixed - int64(bulge*(1<<52)*fraction*(1-fraction))))
}
