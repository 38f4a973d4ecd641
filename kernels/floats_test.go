package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func widen(x []float32) []float64 {
	return filled(len(x), func(i int) float64 { return float64(x[i]) })
}

// orderedSum adds term(i) in the order that the exact kernels promise.
func orderedSum(n int, term func(i int) float64) (sum float64) {
	var fold func(start, end, lane, step int) float64
	fold = func(start, end, lane, step int) (sum float64) {
		if step < 16 {
			return fold(start, end, lane, 2*step) + fold(start, end, lane+step, 2*step)
		}
		for i := start + lane; i < end; i += 16 {
			sum += term(i)
		}
		return sum
	}
	for start := 0; start < n/16*16; start += 16384 {
		sum += fold(start, min(start+16384, n/16*16), 0, 1)
	}
	for i := n / 16 * 16; i < n; i++ {
		sum += term(i)
	}
	return sum
}

func exactScores(q []float64, row []float32) [3]float64 {
	x := widen(row)
	return [3]float64{
		orderedSum(len(q), func(i int) float64 { return float64(q[i] * x[i]) }),
		orderedSum(len(q), func(i int) float64 { return float64(x[i] * x[i]) }),
		orderedSum(len(q), func(i int) float64 { return float64((q[i] - x[i]) * (q[i] - x[i])) }),
	}
}

func TestExactScoresToTheBit(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(5, 5))
		for _, n := range lengths {
			values, row, halves := randomFloats(random, n), randomFloats(random, n), randomHalves(random, n)
			if n%5 == 4 {
				values[0], row[0], row[n-1] = math.MaxFloat32, -math.MaxFloat32, math.SmallestNonzeroFloat32
			}
			want, wantHalf := exactScores(widen(values), row), exactScores(widen(values), halfValues(halves))
			bothEnds(t, func(f *fence) {
				q, row, halves := guarded(f, widen(values)), guarded(f, row), guarded(f, halves)
				dot, squares := ExactDot(q, row)
				if got := [3]float64{dot, squares, ExactDistance(q, row)}; got != want {
					t.Fatalf("%d float32: got %v, want %v", n, got, want)
				}
				dot, squares = ExactDotHalf(q, halves)
				if got := [3]float64{dot, squares, ExactDistanceHalf(q, halves)}; got != wantHalf {
					t.Fatalf("%d float16: got %v, want %v", n, got, wantHalf)
				}
			})
		}
	})
}

// Small integers make every order of summation exact, so one dropped or doubled element shows.
func TestOneAgainstMany(t *testing.T) {
	check := func(t *testing.T, random *rand.Rand, dim, count int) {
		t.Helper()
		integer := func(int) float32 { return float32(random.IntN(19) - 9) }
		q, rows, halves := filled(dim, integer), filled(dim*count, integer), make([]uint16, dim*count)
		dots, distances := make([]float32, count), make([]float32, count)
		if count > 2 {
			q[dim-1], rows[2*dim-1] = 1, infinity // must reach its own row's score and no other
			q[dim/2], rows[2*dim+dim/2] = 1, infinity
		}
		ToHalf(halves, rows)
		for i, x := range rows {
			dots[i/dim] += q[i%dim] * x
			distances[i/dim] += (q[i%dim] - x) * (q[i%dim] - x)
		}
		bothEnds(t, func(f *fence) {
			q, rows, halves, out := guarded(f, q), guarded(f, rows), guarded(f, halves), guarded(f, make([]float32, count))
			compare := func(name string, want []float32) {
				if !slices.Equal(out, want) {
					t.Fatalf("%s of %d rows of %d: got %v, want %v", name, count, dim, out, want)
				}
			}
			Dots(q, rows, out)
			compare("Dots", dots)
			Distances(q, rows, out)
			compare("Distances", distances)
			DotsHalf(q, halves, out)
			compare("DotsHalf", dots)
		})
	}
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(6, 6))
		for dim := 1; dim <= 70; dim++ {
			check(t, random, dim, 7)
		}
		for _, count := range append(upTo(13), 81, 97, 200) {
			check(t, random, 389, count)
		}
		check(t, random, 16384, 5)
	})
}
