package blockmax

import (
	"math"
	"slices"
)

// A search to a recall target saves work in two ways, and learns how far to go with each from the rows
// that it has scored for this query. It leaves the weakest elements out of the bounds and allows for
// what they add (this file), and it stops before the last granules that could hold a hit (stop.go).

// Leaving out more makes bounds cheaper but looser, so that more rows are scored.
const (
	// fewestElements are always kept.
	fewestElements = 6
	// The squares of the shares left out add up to at most leftMass of those of the strongest massElements.
	// A hit holds only so many, so in a longer query the rest say nothing of its score.
	leftMass, massElements = 0.072, 12
	// leftShare is the largest share of an element that is left out, against the largest of all.
	leftShare = 0.32
	// extraRows is about how many more rows are then scored for each hit.
	extraRows = 1.8
)

// Each of these, if larger, buys recall with rows scored.
const (
	// The allowance is the mean excess and baseDeviations standard deviations, and missDeviations
	// more for each halving of the misses allowed.
	baseDeviations, missDeviations = -0.08, 0.345
	// firstHitLift, over k, adds to missDeviations: the very best rows are those that gain the most.
	firstHitLift = 0.15
	// Hits that need over evenSpread times the strongest share hold more weak elements than the rows
	// seen do. Each further time adds a deviation, up to mostLift.
	evenSpread, mostLift = 2.2, 2
	// leastDeviation stands in for elements too rare to have shown in the rows seen: it is the least
	// deviation assumed, against the share of the strongest element left out. Under a heavy tail that
	// share is seldom reached, so no more is assumed than thresholdDeviation of the threshold.
	leastDeviation, thresholdDeviation = 0.5, 0.08
	// fewestSeen is the fewest rows from which the allowance is estimated.
	fewestSeen = 8
)

// estimator is what an approximate search has learned.
type estimator struct {
	approximate bool
	guessed     bool    // whether the search stopped before the last granule that could win
	active      int     // how many of the ranked elements are in the bounds
	leftOut     float64 // the most that the others can add, in units
	seen, hits  []sighting
	// The sum, and the sum of squares, of how far the scores seen exceeded their rows' bounds.
	excess, excessSquares float64
	offered               []uint32 // the sorted places of the outliers, and of the rows that a first attempt offered
}

// sighting is a candidate that was scored.
type sighting struct {
	place uint32
	score float64
}

// startEstimates decides which elements are left out.
func (s *Searcher) startEstimates(approximate bool) {
	s.estimator = estimator{approximate: approximate, active: len(s.ranked), seen: s.seen[:0], hits: s.hits[:0], offered: s.offered[:0]}
	if !approximate || s.active <= fewestElements {
		return
	}
	mass := 0.0
	for rank := range min(len(s.ranked), massElements) {
		mass += float64(s.share(rank) * s.share(rank))
	}
	for left := 0.0; s.active > fewestElements; s.active-- {
		share := s.share(s.active - 1)
		if left += float64(share * share); left > leftMass*mass || share > leftShare*s.share(0) {
			break
		}
		s.leftOut += share
	}
	if !s.worthLeavingOut() {
		s.active, s.leftOut = len(s.ranked), 0
	}
}

// worthLeavingOut reports whether the lists past s.active would cost more than the rows that are scored for want of them.
func (s *Searcher) worthLeavingOut() bool {
	blocks := 0
	for i := range s.parts {
		lists := s.listsOf(i)
		for _, key := range s.ranked[s.active:] {
			blocks += int(lists[uint16(key)].Blocks)
		}
	}
	return blockNanos*s.openedShare*float64(blocks) > extraRows*float64(s.top.K()+fewestSeen)*s.scoreNanos
}

// share returns the most that the element of a rank adds to a score, in units.
func (q *query) share(rank int) float64 { return q.elements[uint16(q.ranked[rank])].share / q.unit }

// note records a candidate's exact score.
func (s *Searcher) note(candidate uint64, score float64) {
	excess := score/s.unit - float64(candidate>>boundShift)
	s.seen = append(s.seen, sighting{uint32(candidate), score})
	s.excess, s.excessSquares = s.excess+excess, s.excessSquares+float64(excess*excess)
}

// allowance returns, in units, how much the elements left out may be expected to add to a hit.
func (s *Searcher) allowance() float64 {
	n := float64(len(s.seen))
	if n < fewestSeen || s.leftOut == 0 {
		return s.leftOut
	}
	mean := s.excess / n
	// A small sample understates the tail, as in Student's t.
	deviation := math.Sqrt(max(s.excessSquares/n-float64(mean*mean), 0)) * (1 + 3/n)
	threshold := s.judge.Threshold() / s.unit
	deviation = max(deviation, min(leastDeviation*s.share(s.active), thresholdDeviation*threshold))
	deviations := baseDeviations - float64(missDeviations*(1+firstHitLift/float64(s.top.K()))*log2(1-s.options.Recall))
	deviations += max(0, min(threshold/s.share(0)-evenSpread, mostLift))
	return max(0, min(mean+float64(deviations*deviation), s.leftOut))
}

// findHits lists the rows that are hits so far. Those that wait to be scored have tight bounds, which stand in.
func (s *Searcher) findHits() {
	s.hits = s.hits[:0]
	threshold := s.judge.Threshold()
	for _, row := range s.seen {
		if row.score >= threshold {
			s.hits = append(s.hits, row)
		}
	}
	for i := 0; i < len(s.pool) && s.patient; i++ {
		if score := s.least(int(s.pool[i]>>boundShift)) * s.unit; score >= threshold {
			s.hits = append(s.hits, sighting{uint32(s.pool[i]), score})
		}
	}
}

// retry readies an exact search if the elements left out have turned out to decide the ranking, as
// they do when few eligible rows hold the others, or if the answer is short. It reports whether it did.
func (s *Searcher) retry() bool {
	if s.active == len(s.ranked) || s.meter.Cut || s.top.Full() && 2*s.allowance() < s.top.Threshold()/s.unit {
		return false
	}
	offered := s.offered
	for _, row := range s.seen {
		offered = append(offered, row.place)
	}
	slices.Sort(offered)
	s.startEstimates(false)
	s.offered = offered
	return true
}
