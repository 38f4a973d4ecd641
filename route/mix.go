package route

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

// A region's hope is below the best dense key by fallShare of how far its centre is below the nearest, and
// by at most liftShare of the lift: where the sparse legs add little, hits have ordinary dense keys and lie anywhere.
const fallShare, liftShare = 0.3, 0.5

// mix is what a hybrid search knows of how its legs compare.
type mix struct {
	unit float32 // the key that one unit of sparse bound is worth
	// denseBest is the best dense key of a row that has made the cut, and denseTop as many of the best as set the cut.
	denseBest float32
	denseTop  shortlist
	nearest   float32 // the best key of a region taken
}

func (m *mix) resetMix(depth int) {
	m.denseBest, m.nearest = lowest, lowest
	m.denseTop.reset(depth)
}

// noteDense takes the dense ceiling of a row that has made the cut.
func (m *mix) noteDense(ceiling, doubt float32) {
	m.denseBest = max(m.denseBest, ceiling+doubt)
	m.denseTop.add(ceiling - doubt)
}

// lift is how far the sparse legs have raised the cut.
func (t *traversal) lift() float32 {
	if t.denseTop.least == lowest {
		return 0
	}
	return max(t.cut-t.denseTop.least, 0)
}

// strength is the lift in standard deviations of a region's keys.
func (t *traversal) strength() float64 {
	deviation := t.vector.Deviation(kernels.ArgMax(t.vector.AnchorKeys), root(float32(t.model.Distortion)))
	return float64(t.lift()) / (float64(deviation) + math.SmallestNonzeroFloat32)
}

// denseHope is the best dense key expected of a row not yet seen, in an approximate search: the
// best seen so far. A row whose bonus would not reach the cut even with that is passed over.
func (t *traversal) denseHope() float32 {
	if t.exact || t.denseBest == lowest {
		return float32(math.Inf(1))
	}
	if t.expanded > 0 { // a walk leaves few of the best unseen
		return t.denseTop.least
	}
	return t.denseBest
}

// regionHope is denseHope for the rows of a span.
func (t *traversal) regionHope(s span) float32 {
	return max(t.denseHope()-min(fallShare*max(t.nearest-s.key, 0), liftShare*t.lift()), s.key)
}
