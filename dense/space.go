package dense

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/kernels"
	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
)

const (
	// codeGroup is the number of dimensions that kernels take at once.
	codeGroup = 64
	// rotationRounds of 64-point transforms, dealt out dealSize coordinates at a time in between,
	// spread one coordinate over any width.
	rotationRounds, dealSize = 3, 4
	// outlierNorm is how many median norms a sampled vector may have and still set the origin and scale.
	outlierNorm = 64
)

// Space turns users' vectors into points: normalised under cosine, moved to the data's mean,
// scaled to about unit length, padded, and rotated at random so that every coordinate carries a
// like share. Codes, regions and graphs are all made from points.
type Space struct {
	Spec
	scale   float64
	mean    []float64
	signs   []float32 // for each round, each coordinate's factor: plus or minus 1/8, which makes the transform orthonormal
	weights []float32 // of the bits of a sign code
	origin  []float32 // the mean, scaled and rotated

	// Codes hold a point's residual from one of these anchors.
	anchors       Points
	anchorSquares []float32
	anchorOrigin  []float32 // each anchor's product with origin
}

// NewSpace fits a space to a sample of valid vectors. SetAnchors completes it.
func NewSpace(spec Spec, sample [][]float32) *Space {
	s := &Space{Spec: spec, weights: spec.signWeights(), scale: 1, mean: make([]float64, spec.Dimension)}
	random := rand.New(rand.NewPCG(uint64(spec.Dimension), rotationRounds))
	for range rotationRounds * spec.Width() {
		s.signs = append(s.signs, float32(random.IntN(2))/4-0.125)
	}
	s.fit(sample)
	s.placeOrigin()
	return s
}

// fit sets the mean and scale from the sample's ordinary vectors, so that a few huge ones cannot
// take all of float32's precision from the rest.
func (s *Space) fit(sample [][]float32) {
	if len(sample) == 0 {
		return
	}
	lengths := make([]float64, len(sample))
	for i, v := range sample {
		lengths[i] = norm(v) * s.unit(v)
	}
	limit := outlierNorm * slices.Sorted(slices.Values(lengths))[len(lengths)/2]
	var kept [][]float32
	for i, v := range sample {
		if lengths[i] <= limit || limit == 0 {
			kept = append(kept, v)
		}
	}
	for _, v := range kept {
		share := s.unit(v) / float64(len(kept))
		for d, x := range v {
			s.mean[d] += float64(x) * share
		}
	}
	var spread, size float64
	for _, v := range kept {
		unit := s.unit(v)
		for d, x := range v {
			off := float64(x)*unit - s.mean[d]
			spread += off * off
			size += s.mean[d] * s.mean[d]
		}
	}
	if spread <= 1e-12*size { // copies of one vector say nothing of the spread to come
		spread = size
	}
	if spread > 0 {
		s.scale = math.Sqrt(float64(len(kept)) / spread)
	}
}

func (s *Space) placeOrigin() {
	s.origin = make([]float32, s.Width())
	for d, x := range s.mean {
		s.origin[d] = float32(x * s.scale)
	}
	s.rotate(s.origin, make([]float32, s.Width()))
}

// SetAnchors fixes the points that codes are residuals from.
func (s *Space) SetAnchors(anchors Points) {
	s.anchors = anchors
	n := anchors.Len()
	s.anchorSquares, s.anchorOrigin = make([]float32, n), make([]float32, n)
	kernels.DotsHalf(s.origin, anchors.Halves, s.anchorOrigin)
	anchor := make([]float32, s.Width())
	for i := range n {
		anchors.Get(i, anchor)
		s.anchorSquares[i] = vek32.Dot(anchor, anchor)
	}
}

// Anchors returns the anchors, which must not be changed.
func (s *Space) Anchors() Points { return s.anchors }

// Lifts returns, under an inner product, half of each point's squared length: nearness plus lift orders
// points by their product with another. The mean is left out, since queries need not share it. Other metrics have none.
func (s *Space) Lifts(points Points) (lifts []float32) {
	var point []float32
	for i := 0; s.Metric == Dot && i < points.Len(); i++ {
		point = points.Get(i, point)
		lifts = append(lifts, vek32.Dot(point, point)/2)
	}
	return lifts
}

// Blend mixes vectors into one that lies as far from the mean as they typically do.
func (s *Space) Blend(vectors [][]float32) []float32 {
	sum, share := slices.Clone(s.mean), 1/math.Sqrt(float64(len(vectors)))
	for _, v := range vectors {
		unit := s.unit(v)
		for d, x := range v {
			sum[d] += (float64(x)*unit - s.mean[d]) * share
		}
	}
	return vek32.FromFloat64(sum)
}

// Stranger draws a vector that owes nothing to the data: any direction alike, and under L2 at
// the usual distance from the mean.
func (s *Space) Stranger(random *rand.Rand) []float32 {
	v := make([]float32, s.Dimension)
	for d := range v {
		x := random.NormFloat64()
		if s.Metric == L2 {
			x = s.mean[d] + x/(s.scale*math.Sqrt(float64(s.Dimension)))
		}
		v[d] = float32(x)
	}
	return v
}

// unit is the factor that normalises v where the metric ignores length.
func (s *Space) unit(v []float32) float64 {
	if s.Metric == Cosine {
		return 1 / norm(v)
	}
	return 1
}

// norm works in float64, where no float32's square overflows or vanishes.
func norm(v []float32) float64 { return widen(make([]float64, len(v)), v) }

// widen copies v to wide, and returns its norm: the same bits on every CPU.
func widen(wide []float64, v []float32) float64 {
	_, squares := kernels.ExactDot(vek.FromFloat32_Into(wide, v), v)
	return math.Sqrt(squares)
}

// placer makes points from vectors, for one goroutine.
type placer struct {
	// exact and norm are the vector's.
	exact, moved []float64
	norm         float64
	point, spare []float32
}

// load takes the next vector.
func (p *placer) load(s *Space, v []float32) {
	p.exact, p.moved = resize(p.exact, len(v)), resize(p.moved, len(v))
	p.point, p.spare = resize(p.point, s.Width()), resize(p.spare, s.Width())
	p.norm = widen(p.exact, v)
}

// project makes the vector's point.
func (p *placer) project(s *Space) {
	unit := 1.0
	if s.Metric == Cosine {
		unit /= p.norm
	}
	vek.Sub_Inplace(vek.MulNumber_Into(p.moved, p.exact, unit), s.mean)
	p.turn(s, p.moved, s.scale)
}

// turn makes the point a multiple of v, padded and rotated.
func (p *placer) turn(s *Space, v []float64, factor float64) {
	copy(p.moved, v)
	vek.MulNumber_Inplace(p.moved, factor)
	vek.ToFloat32_Into(p.point, p.moved)
	clear(p.point[len(v):])
	s.rotate(p.point, p.spare)
}

func (s *Space) rotate(point, spare []float32) {
	const perGroup = codeGroup / dealSize
	groups := len(point) / codeGroup
	from, to := point, spare
	for round := range rotationRounds { // an odd number, so the last is in point
		if round > 0 {
			dealt, hands := view.As[[dealSize]float32](view.Bytes(to)), view.As[[perGroup][dealSize]float32](view.Bytes(from))
			for g := range hands {
				for i := 0; i < perGroup; i += 2 {
					dealt[i*groups+g], dealt[(i+1)*groups+g] = hands[g][i], hands[g][i+1]
				}
			}
			from, to = to, from
		}
		vek32.Mul_Inplace(from, s.signs[round*len(from):][:len(from)])
		kernels.Hadamard64(from)
	}
}

type spaceHeader struct {
	Dimension, Metric, Half, _ uint32
	Scale                      float64
}

// Write stores the space.
func (s *Space) Write(w section.Writer) {
	header := spaceHeader{Dimension: uint32(s.Dimension), Metric: uint32(s.Metric), Scale: s.scale}
	if s.Half {
		header.Half = 1
	}
	section.Put(w, "space", []spaceHeader{header})
	section.Put(w, "mean", s.mean)
	section.Put(w, "flips", s.signs)
	section.Put(w, "anchors", s.anchors.Halves)
}

// OpenSpace reads a stored space, and keeps pointing into r.
func OpenSpace(r section.Reader) (*Space, error) {
	headers := section.Get[spaceHeader](r, "space")
	if len(headers) != 1 || headers[0].Dimension-1 >= MaxDimension || Metric(headers[0].Metric) > L2 {
		return nil, section.Damaged("vector space header")
	}
	h := headers[0]
	s := &Space{
		Spec:  Spec{Dimension: int(h.Dimension), Metric: Metric(h.Metric), Half: h.Half != 0},
		scale: h.Scale,
		mean:  section.Get[float64](r, "mean"),
		signs: section.Get[float32](r, "flips"),
	}
	anchors, width := section.Get[uint16](r, "anchors"), s.Width()
	if len(s.mean) != s.Dimension || len(s.signs) != rotationRounds*width || len(anchors) == 0 || len(anchors)%width != 0 {
		return nil, section.Damaged("vector space of %d dimensions", s.Dimension)
	}
	s.weights = s.signWeights()
	s.placeOrigin()
	s.SetAnchors(Points{width, anchors})
	return s, nil
}
