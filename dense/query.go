package dense

import (
	"math"
	"math/bits"
	"slices"

	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
)

const (
	signLimit, nibbleLimit = 15, 127
	// leanFloor keeps an anchor that is nearly zero from being stretched to match the query.
	leanFloor = 0.5
)

// Query is a vector prepared for one space. It prices records as keys: a key rises with the
// score, in step with it, and is small enough for float32. The zero value is ready for Prepare.
type Query struct {
	space *Space
	placer
	// A score is offset + slope*key.
	offset, slope float64
	square        float32 // of point
	levels        []int8
	weighted      []float32 // the point, for each bit of a sign code

	// AnchorKeys holds the key of each anchor.
	AnchorKeys []float32
	reach      []float32 // how far the query is from each anchor
	slop       []float32 // float32's worst error in a key near each anchor

	lean float32 // the multiple of an anchor that stands for the query

	signs        kernels.SignQuery
	nibbles      kernels.NibbleQuery
	sift, refine kernels.Pricing
}

// Prepare readies the query for a vector that passed CheckQuery.
func (q *Query) Prepare(s *Space, v []float32) {
	q.space = s
	q.load(s, v)
	anchors := s.anchors.Len()
	q.AnchorKeys, q.reach, q.slop = resize(q.AnchorKeys, anchors), resize(q.reach, anchors), resize(q.slop, anchors)
	if q.lean = 1; s.Metric == Dot {
		q.lean = q.placeDirection()
	} else {
		q.placePoint()
	}
}

// placePoint sets keys to p.y - y.y/2 for points p and y: the negated squared distance, halved and shifted.
func (q *Query) placePoint() {
	s := q.space
	q.project(s)
	if q.square = vek32.Dot(q.point, q.point); !(q.square < hugeSquare) {
		q.blind()
		return
	}
	q.slope = 2 / (s.scale * s.scale)
	q.offset = -float64(q.square) / 2 * q.slope
	if s.Metric == Cosine {
		q.offset, q.slope = 1+q.offset/2, q.slope/2
	}
	kernels.DotsHalf(q.point, s.anchors.Halves, q.AnchorKeys)
	own, n := q.square, len(s.anchorSquares)
	keys, slops, reaches := q.AnchorKeys[:n], q.slop[:n], q.reach[:n]
	for i, square := range s.anchorSquares {
		key, slop := keys[i]-square/2, roundoff*(own+square)+0x1p-100
		gap := own - 2*key
		if gap < 0 {
			gap = 0
		}
		keys[i], slops[i], reaches[i] = key, slop, root(gap+slop)
	}
}

// placeDirection sets keys to u.y, for the query's direction u. An inner product ignores the
// query's length, so it also returns the multiple of an anchor that best stands for u.
func (q *Query) placeDirection() (lean float32) {
	s := q.space
	if q.norm == 0 {
		q.blind()
		return 0
	}
	q.offset, q.slope, q.square = vek.Dot(q.exact, s.mean), q.norm/s.scale, 1
	q.turn(s, q.exact, 1/q.norm)
	kernels.DotsHalf(q.point, s.anchors.Halves, q.AnchorKeys)
	toOrigin, originSquare := vek32.Dot(q.point, s.origin), vek32.Dot(s.origin, s.origin)
	whole := func(i int) float32 { return s.anchorSquares[i] + 2*s.anchorOrigin[i] + originSquare }
	best := kernels.ArgMax(q.AnchorKeys)
	lean = max(q.AnchorKeys[best]+toOrigin, 0) / max(whole(best), leanFloor)
	for i, key := range q.AnchorKeys {
		size := 1 + lean*lean*(s.anchorSquares[i]+originSquare)
		q.reach[i] = root(max(1-2*lean*(key+toOrigin)+lean*lean*whole(i), 0) + roundoff*size)
		q.slop[i] = roundoff*root(s.anchorSquares[i]*size) + 0x1p-100
	}
	for d, x := range s.origin {
		q.point[d] -= lean * x
	}
	return lean
}

// blind gives up on keys for a query that float32 cannot place: Key lets every row through.
func (q *Query) blind() {
	q.offset, q.slope, q.square = 0, 0, 0
	clear(q.point)
	clear(q.AnchorKeys)
	clear(q.reach)
	clear(q.slop)
}

// Blind reports whether keys say nothing about this query, so that every row must be scored.
func (q *Query) Blind() bool { return q.slope == 0 }

// round quantises values into q.levels for codes whose middle level is mid.
func (q *Query) round(p *kernels.Pricing, values []float32, limit int8, mid float32) {
	step := max(kernels.MaxAbs(values)/float32(limit), 1e-35)
	q.levels = resize(q.levels, len(values))
	kernels.RoundBytes(q.levels, values, 1/step, limit)
	p.Step, p.Bias, p.Lean = step, -mid*step*float32(sumBytes(q.levels)), q.lean
	p.Centres = resize(p.Centres, 1<<bits.Len(uint(len(q.AnchorKeys)-1)))
}

// sumBytes adds a multiple of eight values, a word at a time.
func sumBytes(values []int8) int {
	const signs, evenBytes, everyPair = 0x8080808080808080, 0x00ff00ff00ff00ff, 0x0001000100010001
	sum := -128 * len(values)
	for _, word := range view.As[uint64](view.Bytes(values)) {
		word ^= signs
		sum += int((word&evenBytes + word>>8&evenBytes) * everyPair >> 48)
	}
	return sum
}

// roundingError is the distance from the point to levels that are step apart.
func (q *Query) roundingError(levels []int8, step float32) float32 {
	errors, point := q.spare[:len(levels)], q.point[:len(levels)]
	for d, level := range levels {
		errors[d] = point[d] - step*levelValues[uint8(level)]
	}
	return vek32.Norm(errors)
}

var levelValues = func() (values [256]float32) {
	for i := range values {
		values[i] = float32(int8(i))
	}
	return values
}()

// leastReach keeps an infinite error's price infinite.
const leastReach = 0x1p-100

// ReadyBounds makes Refine give keys that the originals cannot exceed.
func (q *Query) ReadyBounds() {
	q.round(&q.refine, q.point, nibbleLimit, nibbleMid)
	// By Cauchy-Schwarz a row's error meets at most reach of the query, and the query's
	// rounding meets a code no longer than the stored error over errorFloor.
	rounding := (q.roundingError(q.levels, q.refine.Step) + roundoff*vek32.Norm(q.point)) / errorFloor
	q.nibbles.Set(q.levels)
	for i, key := range q.AnchorKeys {
		q.refine.Centres[i] = kernels.Centre{Base: key + q.slop[i], Reach: (q.reach[i]+rounding)*1.001 + leastReach}
	}
}

// ReadyEstimates makes Sift and Refine each add so many standard deviations of its error to an estimate.
func (q *Query) ReadyEstimates(siftSigmas, refineSigmas float32) {
	q.round(&q.refine, q.point, nibbleLimit, nibbleMid)
	q.nibbles.Set(q.levels)
	rounding := q.refine.Step / errorFloor
	if q.sift.Centres = resize(q.sift.Centres, len(q.refine.Centres)); q.space.Sifts() {
		rounding = max(rounding, q.readySigns())
	}
	// Rotation makes an error's direction random, so it meets a share 1/sqrt(width) of the query.
	// The query's own rounding, a step over sqrt(12) in each coordinate, meets the whole code; it
	// counts only where the query lies almost on an anchor.
	width, n := root(float32(len(q.point))), len(q.AnchorKeys)
	noise := 2 * width / root(12) * rounding
	sift, refine, slops, reaches := q.sift.Centres[:n], q.refine.Centres[:n], q.slop[:n], q.reach[:n]
	siftShare, refineShare := siftSigmas/width, refineSigmas/width
	for i, key := range q.AnchorKeys {
		base, reach := key+slops[i], reaches[i]
		if reach < noise {
			reach = noise
		}
		sift[i] = kernels.Centre{Base: base, Reach: siftShare*reach + leastReach}
		refine[i] = kernels.Centre{Base: base, Reach: refineShare*reach + leastReach}
	}
}

// readySigns rounds the query for sign codes, and returns its step times a code's length over its error's.
func (q *Query) readySigns() float32 {
	const oneBit, twoBits = 1.04, 1.5
	weights := q.space.weights
	seconds := len(weights) - len(q.point)
	q.weighted = append(append(q.weighted[:0], q.point...), q.point[:seconds]...)
	vek32.Mul_Inplace(q.weighted, weights)
	q.round(&q.sift, q.weighted, signLimit, 0.5)
	q.signs.Set(q.levels)
	return q.sift.Step * (oneBit + (twoBits-oneBit)*float32(seconds)/float32(len(q.point)))
}

// Sift prices one-bit records, after ReadyEstimates in a space that Sifts.
func (q *Query) Sift(signs []byte, slots []uint32, keys []float32) {
	kernels.PriceSigns(&q.signs, &q.sift, signs, slots, keys)
}

// Refine prices four-bit records, after ReadyBounds or ReadyEstimates.
func (q *Query) Refine(nibbles []byte, slots []uint32, keys []float32) {
	kernels.PriceNibbles(&q.nibbles, &q.refine, nibbles, slots, keys)
}

// Doubt is what Refine adds to its plain estimate of a record's key.
func (q *Query) Doubt(nibbles []byte, slot uint32) float32 {
	size := len(q.point)/2 + factorBytes
	f := factorsOf(nibbles[int(slot)*size:][:size])
	return f.Error*q.refine.Centres[f.Centre].Reach + q.slop[f.Centre]
}

// Closeness turns a key into a measure that can be compared between queries: the product with the
// query's direction, or the logarithm of how much nearer than the table's mean the point is.
func (q *Query) Closeness(key float32) float32 {
	if q.space.Metric == Dot {
		return key
	}
	const nearest, tiny = 1e-3, 1e-20
	return -float32(math.Log(max(1-2*float64(key)/(float64(q.square)+tiny), nearest)))
}

// Outside reports whether the query is farther than radius from a point of the given key. A direction has no place, and never is.
func (q *Query) Outside(key, radius float32) bool {
	return q.space.Metric != Dot && q.square-2*key > radius*radius
}

// Gain is what the spread of a cluster adds to its centre's key, for a row that lies sigmas standard
// deviations towards the query in a random direction. Under a distance, spread also moves rows away.
type Gain struct{ linear, square float32 }

// Gain returns the gain for clusters about an anchor.
func (q *Query) Gain(anchor int, sigmas float32) Gain {
	return q.gain(anchor, sigmas/root(float32(q.space.Dimension)))
}

func (q *Query) gain(anchor int, linear float32) Gain {
	if q.space.Metric == Dot {
		return Gain{linear: linear}
	}
	return Gain{linear * q.reach[anchor], -0.5}
}

// Deviation is the standard deviation of the keys in a cluster about an anchor.
func (q *Query) Deviation(anchor int, spread float32) float32 {
	return q.Gain(anchor, 1).linear * spread
}

// Of returns the gain, which may be negative, for one spread.
func (g Gain) Of(spread float32) float32 { return spread * (g.linear + g.square*spread) }

// Widen adds to each key its cluster's gain, where that is positive.
func (g Gain) Widen(keys, spreads []float32) {
	for i, spread := range spreads[:len(keys)] {
		more := math.Float32bits(g.Of(spread))
		keys[i] += math.Float32frombits(more &^ uint32(int32(more)>>31)) // with no branch on its sign
	}
}

// WidenAnchors adds to each anchor's key the gain of a cluster about it, where that is positive.
func (q *Query) WidenAnchors(keys, spreads []float32, sigmas float32) {
	linear := sigmas / root(float32(q.space.Dimension))
	for i, spread := range spreads[:len(keys)] {
		if more := q.gain(i, linear).Of(spread); more > 0 {
			keys[i] += more
		}
	}
}

// BallCeiling bounds the keys of all points within radius of one whose key is at most key: by
// Cauchy-Schwarz for an inner product, and by the triangle inequality for a distance.
func (q *Query) BallCeiling(key, radius float32) float32 {
	if q.space.Metric == Dot {
		return key + radius
	}
	gap := max(root(max(q.square-2*key, 0))-radius, 0)
	return (q.square-gap*gap)/2 + roundoff*(q.square+gap*gap)
}

// AnchorCeiling is a key that the anchor cannot exceed.
func (q *Query) AnchorCeiling(anchor int) float32 { return q.AnchorKeys[anchor] + q.slop[anchor] }

// Slope is the score that one unit of key is worth.
func (q *Query) Slope() float64 { return q.slope }

// Key returns a key that every row of at least this score reaches.
func (q *Query) Key(score float64) float32 {
	if q.Blind() {
		return float32(math.Inf(-1))
	}
	key := (score - q.offset - q.scoreSlop(score)) / q.slope
	return float32(min(key-math.Abs(key)*roundoff, math.MaxFloat32))
}

// Score returns a score that no row of at most this key exceeds.
func (q *Query) Score(key float32) float64 {
	if q.Blind() || key != key {
		return math.Inf(1)
	}
	score := q.offset + q.slope*(float64(key)+math.Abs(float64(key))*roundoff)
	return score + q.scoreSlop(score)
}

// scoreSlop covers float64's own rounding, in an exact score and in offset.
func (q *Query) scoreSlop(score float64) float64 {
	return 1e-12 * (math.Abs(score) + math.Abs(q.offset))
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
