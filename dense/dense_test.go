package dense

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow/winnow/internal/keyed"
	"github.com/winnow/winnow/internal/section"
)

// shapes are ways that users' vectors are awkward. Each gives coordinate d of row i.
var shapes = map[string]func(r *rand.Rand, i, d int) float64{
	"normal":     func(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() },
	"far from 0": func(r *rand.Rand, _, _ int) float64 { return 1000 + r.NormFloat64() },
	"one loud":   func(r *rand.Rand, _, d int) float64 { return r.NormFloat64() * (1 + 500*float64(1-min(d, 1))) },
	"constant":   func(_ *rand.Rand, i, _ int) float64 { return float64(1 + i%3) },
	"tiny":       func(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() * 1e-25 },
	"huge":       func(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() * 1e25 },
	"mixed scales": func(r *rand.Rand, i, _ int) float64 {
		return r.NormFloat64() * []float64{1, 1, 1, 1e30, 1e-30, 1e6}[i%6]
	},
}

func draw(r *rand.Rand, shape string, n, dimension int) [][]float32 {
	vectors := make([][]float32, n)
	for i := range vectors {
		for d := range dimension {
			vectors[i] = append(vectors[i], float32(shapes[shape](r, i, d)))
		}
	}
	return vectors
}

// store encodes vectors around a few of their own points, in a space that has been written and read back.
func store(t *testing.T, spec Spec, vectors [][]float32) (*Space, Vectors, []uint32) {
	t.Helper()
	const anchorCount = 3
	fitted, anchors := NewSpace(spec, vectors), NewPoints(anchorCount, spec.Width())
	for i := range anchorCount {
		point, _ := fitted.NewEncoder().Point(vectors[i])
		Tame(point)
		anchors.Set(i, point)
	}
	fitted.SetAnchors(anchors)
	var memory section.Memory
	fitted.Write(&memory)
	space, err := OpenSpace(&memory)
	if err != nil {
		t.Fatal(err)
	}
	v, encoder := Vectors{Spec: spec}, space.NewEncoder()
	var slots []uint32
	for i, vector := range vectors {
		point, stored := encoder.Point(vector)
		signs, nibbles := make([]byte, spec.SignBytes()), make([]byte, spec.NibbleBytes())
		encoder.Encode(signs, nibbles, point, i%anchorCount)
		v.Originals, v.Signs, v.Nibbles = append(v.Originals, stored...), append(v.Signs, signs...), append(v.Nibbles, nibbles...)
		slots = append(slots, uint32(i))
	}
	return space, v, slots
}

func plainScore(metric Metric, q, x []float32) (score, size float64) {
	var product, distance, qq, xx float64
	for d := range q {
		a, b := float64(q[d]), float64(x[d])
		product, distance, qq, xx = product+a*b, distance+(a-b)*(a-b), qq+a*a, xx+b*b
	}
	switch metric {
	case Cosine:
		return product / math.Sqrt(qq) / math.Sqrt(xx), 1
	case Dot:
		return product, math.Sqrt(qq) * math.Sqrt(xx)
	}
	return -distance, distance
}

func TestScoresAreExactAndBoundsHold(t *testing.T) {
	for shape := range shapes {
		for _, dimension := range []int{1, 7, 100} {
			for metric := range L2 + 1 {
				t.Run(fmt.Sprint(shape, dimension, metric), func(t *testing.T) {
					r := rand.New(rand.NewPCG(1, uint64(dimension)))
					vectors := draw(r, shape, 48, dimension)
					space, stored, slots := store(t, Spec{Dimension: dimension, Metric: metric}, vectors)
					keys := make([]float32, len(slots))
					var q Query
					for _, query := range slices.Concat(draw(r, shape, 6, dimension), draw(r, "normal", 2, dimension), vectors[:6]) {
						q.Prepare(space, query)
						q.ReadyBounds()
						q.Refine(stored.Nibbles, slots, keys)
						for i, key := range keys {
							got := stored.Score(&q, uint32(i))
							if want, size := plainScore(metric, query, vectors[i]); !(math.Abs(got-want) <= 1e-12*size) {
								t.Fatalf("row %d scores %g, want %g", i, got, want)
							}
							if key < q.Key(got) || q.Score(key) < got {
								t.Fatalf("row %d scores %g, past its bound: key %g, score %g", i, got, key, q.Score(key))
							}
						}
					}
				})
			}
		}
	}
}

// The margins are stated in standard deviations, so about as many rows as a normal tail holds should exceed them.
func TestMarginsMeanWhatTheySay(t *testing.T) {
	for _, shape := range []string{"normal", "one loud", "far from 0"} {
		for metric := range L2 + 1 {
			r := rand.New(rand.NewPCG(2, 2))
			space, stored, slots := store(t, Spec{Dimension: 200, Metric: metric}, draw(r, shape, 200, 200))
			sifted, refined := make([]float32, len(slots)), make([]float32, len(slots))
			var q Query
			var overSift, overRefine, total float64
			for _, query := range draw(r, shape, 10, 200) {
				q.Prepare(space, query)
				q.ReadyEstimates(1, 2.6)
				q.Sift(stored.Signs, slots, sifted)
				q.Refine(stored.Nibbles, slots, refined)
				for i := range slots {
					key := q.Key(stored.Score(&q, uint32(i)))
					if total++; key > sifted[i] {
						overSift++
					}
					if key > refined[i] {
						overRefine++
					}
				}
			}
			if overSift/total > 0.2 || overRefine/total > 0.005 || shape == "normal" && overSift/total < 0.1 {
				t.Errorf("%s, metric %d: %.3f of rows pass one sigma and %.4f pass 2.6", shape, metric, overSift/total, overRefine/total)
			}
		}
	}
}

func TestRefusedVectors(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(-1))
	for _, c := range []struct {
		spec Spec
		v    []float32
		want error
	}{
		{Spec{Dimension: 2}, []float32{1}, ErrDimension},
		{Spec{}, nil, ErrDimension},
		{Spec{Dimension: MaxDimension + 1}, make([]float32, MaxDimension+1), ErrDimension},
		{Spec{Dimension: 2}, []float32{1, nan}, ErrNotFinite},
		{Spec{Dimension: 2}, []float32{inf, 1}, ErrNotFinite},
		{Spec{Dimension: 2}, []float32{0, 0}, ErrZero},
		{Spec{Dimension: 2, Metric: L2}, []float32{0, 0}, nil},
		{Spec{Dimension: 2, Half: true}, []float32{65520, 0}, ErrHalfRange},
		{Spec{Dimension: 2, Half: true}, []float32{65504, 0}, nil},
		{Spec{Dimension: 2, Half: true}, []float32{1e-9, 0}, ErrHalfRange},
	} {
		if err := c.spec.CheckRow(c.v); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.spec, err, c.want)
		}
	}
}

// Each cell is a tight cluster far from zero, where bytes would tell nothing apart without a local origin.
func TestFinderMatchesPlainSearch(t *testing.T) {
	const width, cellCount, size, keep = 64, 3, 50, 5
	r := rand.New(rand.NewPCG(3, 3))
	cells := Cells{Targets: NewPoints(cellCount*size, width), Origins: NewPoints(cellCount, width), Starts: []uint32{0}}
	for c, centre := range draw(r, "normal", cellCount, width) {
		cells.Origins.Set(c, centre)
		cells.Starts = append(cells.Starts, uint32((c+1)*size))
		for i, point := range draw(r, "normal", size, width) {
			for d := range point {
				point[d] = centre[d] + point[d]/50
			}
			cells.Targets.Set(c*size+i, point)
		}
	}
	var finder Finder
	finder.Find(cells.Targets, cells, keep, func(int) []uint32 { return []uint32{0, 1, 2} })
	found := 0
	for i := range cells.Targets.Len() {
		var truth []keyed.Entry
		for j := range cells.Targets.Len() {
			score, _ := plainScore(L2, cells.Targets.Get(i, nil), cells.Targets.Get(j, nil))
			truth = append(truth, keyed.Pack(float32(score), uint32(j)))
		}
		slices.Sort(truth)
		slices.Reverse(truth)
		for _, got := range finder.Found(i) {
			if slices.ContainsFunc(truth[:keep], func(e keyed.Entry) bool { return e.Tag() == got.Tag() }) {
				found++
			}
		}
	}
	if share := float64(found) / (cellCount * size * keep); share < 0.93 {
		t.Errorf("found %.2f of the nearest targets", share)
	}
}
