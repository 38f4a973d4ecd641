// Package summary bounds the scores of a whole index in a few kilobytes, for routing between shards.
package summary

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/route"
)

const (
	// margin widens each bound by far more than float64 sums of a vector's length can be off.
	margin = 1e-9
	// kept is how many elements have a maximum of their own. More bound tighter, in a larger summary.
	kept = 1024
)

// Ball holds every vector of a dense field, at unit length under cosine.
type Ball struct {
	Metric   dense.Metric `json:"metric"`
	Centroid []float64    `json:"centroid"`
	Radius   float64      `json:"radius"`
}

// NewBall reads the vectors of live, twice.
func NewBall(spec dense.Spec, parts []*route.Field, live iter.Seq[rows.Ref]) Ball {
	b := Ball{Metric: spec.Metric, Centroid: make([]float64, spec.Dimension)}
	buf, point := make([]float32, spec.Dimension), make([]float64, spec.Dimension)
	points := func(yield func([]float64) bool) {
		for ref := range live {
			if f := parts[ref.Part]; f != nil && f.Has(ref.Row) && !yield(b.point(point, f.Vector(ref.Row, buf))) {
				return
			}
		}
	}
	n := 0.0
	for p := range points {
		n++
		for i, x := range p {
			b.Centroid[i] += x
		}
	}
	for i := range b.Centroid {
		b.Centroid[i] /= max(n, 1)
	}
	for p := range points {
		b.Radius = max(b.Radius, distance(p, b.Centroid))
	}
	return b
}

func (b Ball) point(p []float64, v []float32) []float64 {
	for i, x := range v {
		p[i] = float64(x)
	}
	if b.Metric == dense.Cosine {
		scale := 1 / math.Sqrt(dot(p, p))
		for i := range p {
			p[i] *= scale
		}
	}
	return p
}

// Bound is a score that no row exceeds: by Cauchy-Schwarz for a product, and by the triangle
// inequality for a distance. A row with no vector adds zero to a product, so that is the least bound.
func (b Ball) Bound(query []float32) float64 {
	if len(query) != len(b.Centroid) {
		return math.Inf(1)
	}
	q := b.point(make([]float64, len(query)), query)
	if b.Metric == dense.L2 {
		gap := max(0, distance(q, b.Centroid)*(1-margin)-b.Radius*(1+margin))
		return -gap * gap
	}
	reach := b.Radius + margin*(b.Radius+math.Sqrt(dot(b.Centroid, b.Centroid)))
	return max(0, dot(q, b.Centroid)+math.Sqrt(dot(q, q))*reach)
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func distance(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += (x - b[i]) * (x - b[i])
	}
	return math.Sqrt(sum)
}

// Maxima bounds the weights of a basis type.
type Maxima struct {
	// Largest holds the largest weights, by the hash of their element. Elements that share a hash
	// share the greater weight, which still bounds both.
	Largest map[uint64]float32 `json:"largest"`
	// Residual bounds every other element.
	Residual float32 `json:"residual"`
}

// NewMaxima reads the rows of live.
func NewMaxima(parts []*impact.Live, live iter.Seq[rows.Ref]) Maxima {
	m := Maxima{Largest: map[uint64]float32{}}
	for ref := range live {
		if part := parts[ref.Part]; part != nil {
			v := part.Row(ref.Row)
			for i := range v.Len() {
				key := impact.Hash(v.Key(i))
				m.Largest[key] = max(m.Largest[key], v.Weight(i))
			}
		}
	}
	if weights := slices.Sorted(maps.Values(m.Largest)); len(weights) > kept {
		m.Residual = weights[len(weights)-kept-1]
		maps.DeleteFunc(m.Largest, func(_ uint64, weight float32) bool { return weight <= m.Residual })
	}
	return m
}

// Bound is a score that no row exceeds, since no weight is negative.
func (m Maxima) Bound(query impact.Vector) (sum float64) {
	if query.Check(impact.ByID) != nil && query.Check(impact.ByName) != nil {
		return math.Inf(1)
	}
	for i := range query.Len() {
		sum += float64(query.Weight(i)) * float64(max(m.Largest[impact.Hash(query.Key(i))], m.Residual))
	}
	return sum * (1 + margin)
}
