package blockmax

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

var (
	// firstWave is how many granules the first wave opens, beyond one for each hit wanted. They are
	// opened with no threshold, to find one.
	firstWave = 8
	// waveGrowth is how many times larger each wave is than the last. Smaller waves keep nearer to
	// the order of bounds; larger ones share more cache lines.
	waveGrowth = 6
)

// bestFirst opens the parts' granules in waves of falling bound, until none reaches the threshold.
func (s *Searcher) bestFirst(parts []part) {
	first, ceiling := parts[0].first, 0
	bounds := s.bounds[first:parts[len(parts)-1].end]
	for i := range parts {
		ceiling = max(ceiling, min(parts[i].bound, math.MaxUint16))
	}
	for want := firstWave + min(s.top.K(), len(bounds)); ceiling >= s.need && !s.meter.Cut; want = min(want*waveGrowth, len(bounds)) {
		cutoff := waveCutoff(bounds, s.need, ceiling, want)
		picked := s.picked[:kernels.SelectBounds(bounds, uint16(cutoff), s.picked)]
		for i := 0; first > 0 && i < len(picked); i++ {
			picked[i] += uint32(first)
		}
		s.open(picked, true)
		s.drain()
		ceiling = cutoff - 1
	}
}

// waveCutoff returns a bound from low to high that about want granules reach, or low if not many more reach that.
func waveCutoff(bounds []uint16, low, high, want int) int {
	if low > 1 && kernels.CountBounds(bounds, uint16(low)) <= 3*want {
		return low
	}
	for high-low > high/128 {
		middle := (low + high + 1) / 2
		switch count := kernels.CountBounds(bounds, uint16(middle)); {
		case count > want+want/2:
			low = middle
		case count < want-want/3:
			high = middle - 1
		default:
			return middle
		}
	}
	return low
}
