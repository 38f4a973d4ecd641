package blockmax

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

const (
	// firstWave is how many granules the first wave opens, beyond one for each hit wanted. They are
	// opened with no threshold, to find one.
	firstWave = 16
	// waveGrowth is how many times more granules are open after each wave. Small waves keep nearer to
	// the order of bounds; large ones share more cache lines.
	waveGrowth = 8
	// Each wave has a fixed cost in each part, so waves grow faster by one for each, up to partsGrowth.
	partsGrowth = 16
	// firstRegions is how many regions are expanded to learn where the first wave ends.
	firstRegions = 24
)

// bestFirst opens the granules of s.scope in waves of falling key, until none reaches the threshold,
// or until those left are unlikely to hold enough hits to matter to the recall asked for.
func (s *Searcher) bestFirst() {
	ceiling := 0 // no granule that is still shut has a larger key
	for region := s.scope.first; region < s.scope.end; region++ {
		ceiling = max(ceiling, int(s.summits[region]), int(s.peaks[region]))
	}
	if ceiling < s.lowestKey() {
		return
	}
	want := firstWave + min(s.top.K(), s.scope.granules)
	s.expand(s.regionCutoff(s.summits, s.lowestKey(), ceiling, max(firstRegions, want)))
	s.stretch = math.Inf(1)
	s.ladder = s.ladder[:0]
	for opened, enough := 0, math.Inf(1); ceiling >= s.lowestKey() && !s.meter.Cut; {
		var cutoff int
		switch {
		case float64(opened) >= enough:
			s.guessed = true
			return
		case opened > 0 && s.approximate && (s.judge.Full() || s.patient && s.held >= s.top.K()) && s.trust() > 0:
			if cutoff, enough = s.estimatedCutoff(ceiling, opened); cutoff > ceiling {
				s.guessed = true
				return
			}
		default:
			cutoff = s.waveCutoff(s.lowestKey(), ceiling, want)
			if s.expand(cutoff) > 0 && opened == 0 {
				cutoff = s.waveCutoff(cutoff, ceiling, want)
			}
		}
		picked := s.picked[:kernels.SelectBounds(s.keys, s.reaching(s.peaks, cutoff), uint16(cutoff), uint16(ceiling), s.picked)]
		s.open(picked, true)
		s.settle()
		ceiling, opened, want = cutoff-1, opened+len(picked), min(want*(waveGrowth+min(len(s.parts)-1, partsGrowth)), s.scope.granules)
	}
}

// waveCutoff returns a key from low to high that about want granules of expanded regions reach.
func (s *Searcher) waveCutoff(low, high, want int) int {
	// A cutoff that want regions reach is low enough, and leaves only those to count in.
	if s.scope.end-s.scope.first > 3*want {
		low = s.regionCutoff(s.peaks, low, high, want)
	}
	regions := s.reaching(s.peaks, low)
	return search(low, high, want, func(low int) int { return kernels.CountBounds(s.keys, regions, uint16(low)) })
}

// regionCutoff returns a value from low to high that about want regions reach. Under Options.Apart
// other parts' regions would be counted too, so it returns low.
func (s *Searcher) regionCutoff(values []uint16, low, high, want int) int {
	if s.options.Apart {
		return low
	}
	return search(low, high, want, func(low int) int { return kernels.CountBounds(values, s.scopeGroups(), uint16(low)) })
}

// search returns a value from low to high at which count, which falls as its argument rises, is
// about want; or low, if it is not much more there.
func search(low, high, want int, count func(int) int) int {
	if count(low) <= 2*want {
		return low
	}
	for high-low > high/128 {
		middle := (low + high + 1) / 2
		switch n := count(middle); {
		case n > want+want/2:
			low = middle
		case n < want-want/3:
			high = middle - 1
		default:
			return middle
		}
	}
	return low
}
