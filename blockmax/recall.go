package blockmax

import (
	"math"
	"slices"
)

// A search to a recall target saves work in two ways, and learns how far to go with each from the
// rows that it has scored for this query. It leaves the weakest elements out of the bounds, and
// allows for what they add. And it stops before the last granules that could hold a hit.

var (
	// fewestElements are always kept: leaving out so few saves little.
	fewestElements = 6
	// Elements are left out while their squared shares sum to at most leftMass of the query's, and
	// each has at most leftShare of the largest share.
	leftMass, leftShare = 230, 300
	// allowanceSpread: how many standard deviations
	allowanceSpread                                                                            = 65
	tightBase, tightCap, missScale, missPower, priorW, priorK, offset, recallGrowth, stopShare = 1420, 1750, 2200, 1600, 2600, 1700, 100, 3, 400
)

const (
	// rungs is how many counts of granules the stopping rule starts from.
	rungs = 10
)

// estimator is what an approximate search has learned.
type estimator struct {
	approximate bool
	guessed     bool    // whether anything was skipped that might have won
	active      int     // how many of the ranked elements are in the bounds
	leftOut     float64 // the most that the others can add, in units
	seen        []sighting
	// excess is how far scores have exceeded their rows' bounds: the sum, and the sum of squares.
	excess, excessSquares float64
	stop                  int // the bound at which the search expects to stop
	ladder                []rung
	offered               []uint32 // the sorted places of the rows that a first attempt offered
}

// sighting is a row that was scored.
type sighting struct {
	candidate uint64
	score     float64
}

// rung is a bound and how many granules reach it.
type rung struct{ bound, count int }

// startEstimates decides which elements are left out.
func (s *Searcher) startEstimates(approximate bool) {
	s.estimator = estimator{approximate: approximate, active: len(s.ranked), seen: s.seen[:0], ladder: s.ladder, offered: s.offered[:0]}
	if !approximate {
		return
	}
	mass, largest := 0.0, s.share(0)
	for rank := range s.ranked {
		mass += float64(s.share(rank) * s.share(rank))
	}
	for left := 0.0; s.active > fewestElements; s.active-- {
		share := s.share(s.active - 1)
		if left += float64(share * share); left > float64(leftMass)/1000*math.Sqrt(1-s.options.Recall)*mass || share > float64(leftShare)/1000*largest {
			break
		}
		s.leftOut += share
	}
}

// share returns the most that the element of a rank adds to a score, in units.
func (q *query) share(rank int) float64 { return q.elements[uint16(q.ranked[rank])].share / q.unit }

// note records a candidate's exact score.
func (s *Searcher) note(candidate uint64, score float64) {
	excess := score/s.unit - float64(candidate>>boundShift)
	s.seen, s.excess, s.excessSquares = append(s.seen, sighting{candidate, score}), s.excess+excess, s.excessSquares+float64(excess*excess)
}

// allowance returns how much the elements left out may be expected to add to a hit, in units: the
// mean seen so far, and more standard deviations the higher the recall.
func (s *Searcher) allowance() float64 {
	n := float64(len(s.seen))
	if n < 8 || s.leftOut == 0 {
		return s.leftOut
	}
	mean := s.excess / n
	deviation := math.Sqrt(max(s.excessSquares/n-float64(mean*mean), 0))
	return max(0, min(mean+float64(s.deviations*deviation), s.leftOut))
}

// retry readies an exact search if the elements left out have turned out to decide the ranking, as
// they do when few eligible rows hold the others. It reports whether it did.
func (s *Searcher) retry() bool {
	if s.active == len(s.ranked) || s.meter.Cut || 2*s.allowance() < s.judge.Threshold()/s.unit && s.judge.Full() {
		return false
	}
	offered := s.offered[:0]
	for _, row := range s.seen {
		offered = append(offered, uint32(row.candidate))
	}
	slices.Sort(offered)
	s.startEstimates(false)
	s.offered = offered
	return true
}

// estimatedCutoff returns where the next wave should end, or more than ceiling if there should be none.
func (s *Searcher) estimatedCutoff(ceiling int) int {
	threshold := s.judge.Threshold()
	level, allowance := float64(s.need), s.allowance() // the bound of a row that just wins
	s.climb(ceiling)
	looseness := func(ratio float64) float64 { return math.Log(max(ratio-1, 0) + float64(offset)/1000) }
	var hits, hitLooseness float64
	for _, row := range s.seen {
		if row.score >= threshold {
			hits++
			hitLooseness += looseness(float64(uint16(row.candidate>>granuleBoundShift)) / max(row.score/s.unit-allowance, 1))
		}
	}
	var counts, loose, chances [64]float64
	ladder, open := s.ladder[:min(len(s.ladder), len(counts))], 0
	for i := 1; i < len(ladder); i++ {
		high, low := float64(ladder[i-1].bound), float64(ladder[i].bound)
		if high > level {
			counts[i] = float64(ladder[i].count-ladder[i-1].count) * min(1, (high-level)/(high-low))
			low = max(low, level)
			loose[i] = looseness((low + float64(0.4*(high-low))) / level)
		}
		if ladder[i].bound > ceiling {
			open = i
		}
	}
	weigh := func(power float64, end int) (total, mean float64) {
		for i := 1; i < end; i++ {
			chances[i] = counts[i] * math.Exp(power*(loose[i]-loose[1]))
			total, mean = total+chances[i], mean+float64(chances[i]*loose[i])
		}
		return total, mean / total
	}
	power, pw := 1.0, float64(priorW)/1000
	for range 3 {
		_, mean := weigh(power, open+1)
		power = math.Sqrt(power * (hits + pw) / (max(float64(hits*mean)-hitLooseness, 0) + pw/(float64(priorK)/1000)))
	}
	spread := min(level/s.share(0), float64(tightCap)/1000) / (float64(tightBase) / 1000)
	total, _ := weigh(power*spread*spread, len(ladder))
	if !(total > 0) {
		return s.need
	}
	allowed := total * float64(missScale) / 1000 * math.Pow(1-s.options.Recall, float64(missPower)/1000)
	opened, wanted := float64(ladder[open].count), 0.0
	var missed, shut float64
	for i := open + 1; i < len(ladder); i++ {
		missed, shut = missed+chances[i], shut+counts[i]
	}
	if shut <= opened/8 {
		return s.need
	}
	if missed <= allowed*(1+float64(stopShare)/1000) {
		return ceiling + 1
	}
	for i := len(ladder) - 1; i > open && wanted == 0; i-- {
		if allowed -= chances[i]; allowed < 0 {
			wanted = float64(ladder[i-1].count) - counts[i]*allowed/chances[i]
		}
	}
	s.stop = s.boundAt(wanted)
	return max(s.need, min(ceiling, s.boundAt(min(wanted, float64(recallGrowth)*opened+1))))
}

// boundAt returns the bound that about count granules reach.
func (s *Searcher) boundAt(count float64) int {
	i := 1
	for i < len(s.ladder)-1 && float64(s.ladder[i].count) < count {
		i++
	}
	high, low := s.ladder[i-1], s.ladder[i]
	along := math.Log((count+1)/float64(high.count+1)) / math.Log(float64(low.count+2)/float64(high.count+1))
	return high.bound - int(along*float64(high.bound-low.bound)) - 1
}

var hopeShare = 100

// doubt returns how far past the threshold a granule must reach, once done elements are added.
func (s *Searcher) doubt(done int) int {
	if s.stop <= s.need {
		return 0
	}
	s.guessed = true
	var all, rest float64
	for rank := range s.active {
		if all += s.elements[uint16(s.ranked[rank])].share; rank >= done {
			rest += s.elements[uint16(s.ranked[rank])].share
		}
	}
	return int(float64(s.stop-s.need) * rest / all * float64(hopeShare) / 100)
}

// climb keeps the ladder: rungs of falling bound, from above every granule down to the threshold, with
// one just above ceiling.
func (s *Searcher) climb(ceiling int) {
	if len(s.ladder) == 0 {
		s.expand(s.need)
		top, foot := float64(slices.Max(s.peaks[s.scope.first:s.scope.end]))+1, 0.7*float64(s.need)
		s.ladder = append(s.ladder, rung{int(top), 0})
		for i, height, step := 1, top-foot, math.Pow((float64(s.need)-foot)/(top-foot), 1./rungs); i <= rungs; i++ {
			height *= step
			s.addRung(max(int(foot+height), s.need))
		}
	}
	s.addRung(ceiling + 1)
}

func (s *Searcher) addRung(bound int) {
	at, present := slices.BinarySearchFunc(s.ladder, bound, func(r rung, bound int) int { return bound - r.bound })
	if !present && at > 0 {
		s.ladder = slices.Insert(s.ladder, at, rung{bound, s.reached(bound)})
	}
}
