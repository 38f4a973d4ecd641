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

// queue gives up its keys best first, a handful at a time. Most keys are never taken and the order
// within a handful does not matter, so a few vector passes beat a heap, which pays for every key.
type queue struct {
	keys []float32 // lowest once taken
	// window is how far below the best key the last handful reached: the first guess for the next.
	window float32
	places []uint32
}

func (q *queue) reset() { q.keys, q.window = q.keys[:0], 0 }

// take removes about n of the greatest keys and returns their places, in order of place.
// It returns none only when none are left.
func (q *queue) take(n int) []uint32 {
	top := kernels.ArgMax(q.keys)
	switch {
	case top < 0:
		return nil
	case !(q.keys[top] > lowest): // only NaN can be left
		q.places = reaching(q.places, q.keys, lowest)
	case n == 1:
		q.places = append(q.places[:0], uint32(top))
	default:
		q.search(top, n)
	}
	q.places = q.places[:min(len(q.places), 2*n)]
	for _, place := range q.places {
		q.keys[place] = lowest
	}
	return q.places
}

// search adjusts the window until about n keys lie within it of the best.
func (q *queue) search(top, n int) {
	const tries, widest = 12, 1e30
	best := q.keys[top]
	if q.window == 0 { // start from the gap to the second best
		q.keys[top] = lowest
		gap := min(best, widest) - q.keys[kernels.ArgMax(q.keys)]
		if q.keys[top], q.window = best, widest; gap < widest {
			q.window = max(2*gap, 1e-6)
		}
	}
	narrow, wide := float32(0), float32(widest) // windows known to hold too few and too many
	for try := 1; ; try++ {
		q.places = reaching(q.places, q.keys, best-q.window)
		switch found := len(q.places); {
		case try == tries || found <= n+n/2 && found >= n-n/3:
			return
		case found < n:
			narrow = q.window
		default:
			wide = q.window
		}
		q.window *= min(max(root(float32(n)/float32(len(q.places))), 0.25), 4)
		if q.window <= narrow || q.window >= wide {
			q.window = (narrow + wide) / 2
		}
	}
}
