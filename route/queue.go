package route

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

var lowest = float32(math.Inf(-1))

// reaching returns, in buf, the places of the keys that reach level, less those struck out with lowest.
func reaching(buf []uint32, keys []float32, level float32) []uint32 {
	buf = resize(buf, len(keys))
	return buf[:kernels.Select(keys, max(level, -math.MaxFloat32), buf)]
}

// picker finds about so many of the greatest keys. Most keys are never wanted and the order within
// a handful does not matter, so a few vector passes beat a heap, which pays for every key.
type picker struct {
	// level is what the last handful reached, and the first guess for the next. Counts grow about
	// exponentially as it falls, by e for each scale. Both are unknown while scale is zero.
	level, scale float32
	places       []uint32
}

// best returns the places of about n of the greatest keys, in order of place. It returns none only
// when all are lowest.
func (p *picker) best(keys []float32, n int) []uint32 {
	if len(keys) <= n {
		p.scale = 0
		p.reach(keys, lowest)
	} else if n == 1 || !p.search(keys, n) {
		switch top := kernels.ArgMax(keys); {
		case !(keys[top] > lowest): // only NaN can be left
			p.reach(keys, lowest)
		case n == 1:
			p.places = append(p.places[:0], uint32(top))
		default:
			p.reach(keys, keys[top])
		}
	}
	p.places = p.places[:min(len(p.places), 2*n)]
	return p.places
}

// levelOf returns a key that about n of the keys reach.
func (p *picker) levelOf(keys []float32, n int) float32 {
	if n <= 1 || !p.search(keys, n) {
		return keys[kernels.ArgMax(keys)]
	}
	return p.level
}

func (p *picker) reach(keys []float32, level float32) int {
	p.places, p.level = reaching(p.places, keys, level), level
	return len(p.places)
}

// search moves the level until about n keys reach it, and reports whether it found any.
func (p *picker) search(keys []float32, n int) bool {
	const tries = 10
	if !(p.scale > 0) {
		p.guess(keys, n)
	}
	// The nearest levels known to be too high and too low, and the logarithms of their counts over n.
	var high, low struct{ level, excess float32 }
	for try := 0; try < tries && p.level-p.level == 0; try++ {
		found := p.reach(keys, p.level)
		if found <= n+n/3 && found >= n-n/4 {
			return true
		}
		excess, side := roughLog((float32(found)+0.25)/float32(n)), &low
		if found < n {
			side = &high
		}
		if side.level, side.excess = p.level, excess; high.excess == 0 || low.excess == 0 {
			p.level += excess * p.scale * float32(int(1)<<(try*try/2))
			continue
		}
		p.scale = (high.level - low.level) / (low.excess - high.excess)
		p.level = low.level + (high.level-low.level)*min(max(low.excess/(low.excess-high.excess), 0.15), 0.85)
	}
	// Ties, or too few keys. Too few are better than too many, of which the best might be cut off.
	p.scale = 0
	return high.excess != 0 && p.reach(keys, high.level) > 0 || low.excess != 0 && p.reach(keys, low.level) > 0
}

// guess sets the level and scale from the mean and spread of a few keys.
func (p *picker) guess(keys []float32, n int) {
	const samples, scalePerDeviation = 16, 0.7
	var count, first, sum, squares float32
	for i := 0; i < len(keys); i++ {
		if key := keys[i]; key-key == 0 {
			if count++; count == 1 {
				first = key
			}
			sum, squares = sum+(key-first), squares+(key-first)*(key-first)
			i += len(keys) / samples
		}
	}
	mean := sum / count
	p.scale = max(scalePerDeviation*root(max(squares/count-mean*mean, 0)), 1e-6)
	p.level = first + mean + p.scale*roughLog(float32(len(keys))/float32(2*n))
}

// roughLog is within 0.06 of the natural logarithm of a positive number.
func roughLog(x float32) float32 {
	const one = 0x3f800000
	return float32(int32(math.Float32bits(x))-one) * (math.Ln2 / (1 << 23))
}

// queue gives up its keys best first, a handful at a time.
type queue struct {
	keys []float32 // lowest once taken
	picker
}

func (q *queue) reset() { q.keys, q.scale = q.keys[:0], 0 }

// take removes about n of the greatest keys and returns their places, in order of place.
// It returns none only when none are left.
func (q *queue) take(n int) []uint32 {
	places := q.best(q.keys, n)
	for _, place := range places {
		q.keys[place] = lowest
	}
	return places
}
