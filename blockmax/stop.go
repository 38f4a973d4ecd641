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

// These were fitted so that the recall delivered is at or a little above that asked for, over text,
// expanded text and eight shapes of random data.
const (
	// baseHeadroom is added to every headroom, as a share of what a hit needs.
	baseHeadroom = 0.1
	// priorHits imaginary hits vouch for priorPower, which steadies the fit for a small k.
	priorHits, priorPower = 2.6, 1.7
	// Where one element can make a hit, bounds are tight and hits lie right down to the threshold, which
	// the top granules cannot show. So the power is scaled by the square of how many times the strongest
	// element's share a hit needs, up to mostSpread, over evenSpread.
	evenSpread, mostSpread = 1.42, 1.75
	// Where most granules reach the threshold, bounds say little: the spread loses up to crowdedLoss.
	crowdedLoss = 0.35
	// The power is at most mostTrust times that which explains where the hits really lay.
	mostTrust = 1.6
	// The fit understates the far tail, so a share of missScale × (1−recall)^missPower is let go.
	missScale, missPower = 2.5, 1.6
)

const (
	// rungs is how many counts of granules the rule starts from, and mostRungs how many it keeps.
	rungs, mostRungs = 8, 40
	// fitRounds is how often the power is refined.
	fitRounds = 4
	// estimateGrowth is the most times more granules that are open before the rule is asked again.
	estimateGrowth = 3
	// closeEnough times the misses allowed is not worth another wave.
	closeEnough = 1.4
	// lastShare is the reciprocal of the share of the open granules under which the rest are opened too.
	lastShare = 8
)

// ladder is a histogram of the granules' keys.
type ladder struct {
	rungs   []rung   // by falling key; the first is above every granule
	regions []uint32 // those that reach the last
}

// rung is a key and how many granules reach it.
type rung struct{ key, count int }

// band is the granules from one rung up to the one before it.
type band struct {
	count    float64
	headroom float64 // as a logarithm
	chance   float64 // of them all, to a common scale
}

func logHeadroom(bound, need float64) float64 { return log2(max(bound/need-1, 0) + baseHeadroom) }

// estimatedCutoff returns where the next wave should end, or more than ceiling if there should be none.
func (s *Searcher) estimatedCutoff(ceiling int) int {
	s.fitStretch()
	lowest := s.lowestKey()
	if lowest > ceiling {
		return ceiling + 1
	}
	s.climb(ceiling, lowest)
	var all [mostRungs]band
	rungs, need, open := s.ladder.rungs, float64(s.need), 0
	bands := all[:len(rungs)-1]
	for i := range bands {
		if high, low := s.boundOf(rungs[i].key), s.boundOf(rungs[i+1].key); high > need {
			bands[i].count = float64(rungs[i+1].count-rungs[i].count) * min(1, (high-need)/(high-low))
			bands[i].headroom = logHeadroom(float64(0.4*high)+float64(0.6*max(low, need)), need) // most lie low
		}
		if rungs[i+1].key > ceiling {
			open = i + 1
		}
	}
	crowd := 0.0 // the share of the granules that reach the threshold
	for _, b := range bands {
		crowd += b.count / float64(s.scope.granules)
	}
	total, _ := weigh(bands, s.fit(bands[:open], crowd))
	var missed, shut float64
	for _, b := range bands[open:] {
		missed, shut = missed+b.chance, shut+b.count
	}
	opened, allowed := float64(rungs[open].count), total*missScale*exp2(missPower*log2(1-s.options.Recall))
	if s.byNorm {
		allowed *= 1 + float64(normMisses*(1-s.options.Recall)*(1-crowd))
	}
	switch {
	case !(total > 0) || lastShare*shut <= opened || len(rungs) == mostRungs:
		return lowest
	case missed <= closeEnough*allowed:
		return ceiling + 1
	}
	last := len(bands) - 1
	for ; last > open && bands[last].chance <= allowed; last-- {
		allowed -= bands[last].chance
	}
	wanted := float64(rungs[last].count) + float64(bands[last].count*(1-allowed/bands[last].chance))
	return max(lowest, min(ceiling, s.ladder.keyAt(min(wanted, float64(estimateGrowth*opened)+1))))
}

// fit returns the power, given the open bands.
func (s *Searcher) fit(open []band, crowd float64) float64 {
	var hits, headroom, realHeadroom float64
	need, threshold, allowance := float64(s.need), s.judge.Threshold(), s.allowance()
	for _, row := range s.seen {
		if bound := s.boundOf(int(s.keys[row.place/rows.Granule])); row.score >= threshold {
			hits++
			headroom += logHeadroom(bound, max(row.score/s.unit-allowance, 1))
			realHeadroom += logHeadroom(bound, need)
		}
	}
	power := 1.0
	for range fitRounds - 1 {
		_, mean := weigh(open, power)
		likeliest := (hits + priorHits) / (float64(math.Ln2*max(float64(hits*mean)-headroom, 0)) + priorHits/priorPower)
		power = math.Sqrt(power * likeliest)
	}
	spread := min(need/s.share(0), mostSpread) / evenSpread * (1 - float64(crowdedLoss*crowd*crowd))
	if s.byNorm {
		power *= normPower
	}
	low, high := 0.0, power*spread*spread/mostTrust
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

// climb starts the ladder if it is empty, and gives it a rung just above ceiling.
func (s *Searcher) climb(ceiling, lowest int) {
	if l := &s.ladder; len(l.rungs) == 0 {
		s.expand(lowest)
		l.regions = append(l.regions[:0], s.reaching(s.peaks, lowest)...)
		top := max(int(slices.Max(s.peaks[s.scope.first:s.scope.end])), ceiling) + 1
		l.rungs = append(l.rungs, rung{top, 0})
		// The rungs close up towards the bottom, where most granules are.
		foot := float64(0.7 * float64(lowest))
		height := float64(top) - foot
		for step := exp2(log2((float64(lowest)-foot)/height) / rungs); len(l.rungs) < rungs && s.addRung(int(foot+float64(height*step))); {
			height *= step
		}
		s.addRung(lowest)
	}
	s.addRung(ceiling + 1)
}

// addRung adds a rung for a key, and reports whether it was new and within the ladder.
func (s *Searcher) addRung(key int) bool {
	l := &s.ladder
	at, present := slices.BinarySearchFunc(l.rungs, key, func(r rung, key int) int { return key - r.key })
	if present || at == 0 {
		return false
	}
	l.rungs = slices.Insert(l.rungs, at, rung{key, kernels.CountBounds(s.keys, l.regions, uint16(key))})
	return true
}

// keyAt returns the key that about count granules reach.
func (l *ladder) keyAt(count float64) int {
	i := 1
	for i < len(l.rungs)-1 && float64(l.rungs[i].count) < count {
		i++
	}
	high, low := l.rungs[i-1], l.rungs[i]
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
