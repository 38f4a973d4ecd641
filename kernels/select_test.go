package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSelect(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		for n := range 150 {
			values := make([]float32, n)
			var want []uint32
			for i := range values {
				values[i] = []float32{-1, 0, 0.25, 0.5, 1, float32(math.NaN())}[random.IntN(6)]
				if values[i] >= 0.5 || values[i] != values[i] {
					want = append(want, uint32(i))
				}
			}
			bothEnds(t, func(f *fence) {
				out := guarded(f, make([]uint32, n))
				if got := out[:Select(guarded(f, values), 0.5, out)]; !slices.Equal(got, want) {
					t.Fatalf("%d values: got %v, want %v", n, got, want)
				}
			})
		}
	})
}
