package study

import (
	"math"
	"math/rand/v2"
	"testing"
)

var testSizes = []float64{1e4, 1e5, 1e6}

func costsOf(queries int, cost func(n float64, q int) float64) [][]float64 {
	costs := make([][]float64, len(testSizes))
	for i, n := range testSizes {
		for q := range queries {
			costs[i] = append(costs[i], cost(n, q))
		}
	}
	return costs
}

func TestIntervalCoversAKnownExponent(t *testing.T) {
	const trials, alpha = 60, 0.42
	random, covered := rand.New(rand.NewPCG(7, 7)), 0
	for range trials {
		e, ok := fit(testSizes, costsOf(200, func(n float64, _ int) float64 {
			return 3 * math.Pow(n, alpha) * math.Exp(0.5*random.NormFloat64())
		}), mean)
		if !ok || math.Abs(e.Alpha-alpha) > 0.05 || e.High-e.Low > 0.07 {
			t.Fatalf("fitted %+v to an exponent of %v", e, alpha)
		}
		if e.Low <= alpha && alpha <= e.High {
			covered++
		}
	}
	if covered < trials*85/100 {
		t.Errorf("the 95%% interval held the exponent %d times in %d", covered, trials)
	}
}

func TestTailAndLocalSlopes(t *testing.T) {
	costs := costsOf(1000, func(n float64, q int) float64 {
		if q%20 == 0 {
			return n
		}
		return max(n/1000, 100) // flat, then linear
	})
	if tail, _ := fit(testSizes, costs, quantile(0.99)); math.Abs(tail.Alpha-1) > 1e-9 {
		t.Errorf("a linear tail fitted as %+v", tail)
	}
	median, _ := fit(testSizes, costs, quantile(0.5))
	if math.Abs(median.Alpha-0.5)+math.Abs(median.Slopes[0])+math.Abs(median.Slopes[1]-1) > 1e-9 {
		t.Errorf("slopes of 0 and 1 fitted as %+v", median)
	}
	if e, ok := fit(testSizes, costsOf(10, func(float64, int) float64 { return 0 }), mean); ok {
		t.Errorf("costs of zero fitted as %+v", e)
	}
}
