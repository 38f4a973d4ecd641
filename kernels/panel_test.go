package kernels

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func checkProducts(t *testing.T, random *rand.Rand, p *Panel, dim int, left, right []int8) {
	t.Helper()
	height, width := len(left)/dim, len(right)/dim
	leftScales, scales, biases := randomFloats(random, height), randomFloats(random, width), randomFloats(random, width)
	p.Reset(dim)
	for j := range width {
		p.Add(right[j*dim:][:dim], scales[j], biases[j])
	}
	want := filled(height*width, func(k int) float32 {
		i, j := k/width, k%width
		return float32(float32(dotBytes(left[i*dim:][:dim], right[j*dim:]))*scales[j]*leftScales[i]) + biases[j]
	})
	bothEnds(t, func(f *fence) {
		left, leftScales := guarded(f, left), guarded(f, leftScales)
		var callers sync.WaitGroup
		for range 2 {
			got := guarded(f, make([]float32, len(want)))
			callers.Go(func() {
				if p.Products(left, leftScales, got); !slices.Equal(got, want) {
					t.Errorf("%d by %d rows of %d: wrong products", height, width, dim)
				}
			})
		}
		callers.Wait()
	})
}

func TestPanelProducts(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(10, 10))
		var p Panel
		check := func(dim, height, width int) {
			checkProducts(t, random, &p, dim, randomBytes(random, height*dim, 31), randomBytes(random, width*dim, 31))
		}
		for width := range 70 {
			check(64*(1+width%3), 5, width)
		}
		for height := range 10 {
			check(384, height, 19)
		}
		check(384, 5, 530)
		extremes := slices.Concat(slices.Repeat([]int8{31}, maxCodeDim), slices.Repeat([]int8{-31}, maxCodeDim))
		checkProducts(t, random, &p, maxCodeDim, slices.Repeat(extremes, 3), extremes)
	})
}
