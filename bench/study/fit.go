package study

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// resamples is how often the bootstrap redraws the queries. More steady the interval's ends.
const resamples = 400

// Exponent is alpha in cost = a N^alpha.
type Exponent struct {
	Alpha float64 `json:"alpha"`
	// Low and High are the ends of a 95% bootstrap interval over queries.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Slopes are the exponents between consecutive sizes.
	Slopes []float64 `json:"slopes"`
}

// A statistic reduces a sample of costs to one, and may reorder it.
type statistic func(costs []float64) float64

func mean(costs []float64) float64 { return stat.Mean(costs, nil) }

func quantile(p float64) statistic {
	return func(costs []float64) float64 {
		slices.Sort(costs)
		return stat.Quantile(p, stat.Empirical, costs, nil)
	}
}

// fit regresses the logarithm of the costs' statistic on that of the size, where costs[i][q] is
// the cost of query q at sizes[i]. The sizes share their queries, so one draw serves them all.
// It fails with fewer than two sizes, or a statistic of zero.
func fit(sizes []float64, costs [][]float64, of statistic) (Exponent, bool) {
	if len(sizes) < 2 {
		return Exponent{}, false
	}
	queries := len(costs[0])
	x, y := make([]float64, len(sizes)), make([]float64, len(sizes))
	for i, size := range sizes {
		x[i], queries = math.Log(size), min(queries, len(costs[i]))
	}
	if queries == 0 {
		return Exponent{}, false
	}
	drawn, sample := make([]int, queries), make([]float64, queries)
	slope := func() (float64, bool) {
		for i := range sizes {
			for j, q := range drawn {
				sample[j] = costs[i][q]
			}
			y[i] = math.Log(of(sample))
		}
		_, alpha := stat.LinearRegression(x, y, nil, false)
		return alpha, !math.IsNaN(alpha) && !math.IsInf(alpha, 0)
	}

	for q := range drawn {
		drawn[q] = q
	}
	alpha, ok := slope()
	if !ok {
		return Exponent{}, false
	}
	e := Exponent{Alpha: alpha}
	for i := range sizes[1:] {
		e.Slopes = append(e.Slopes, (y[i+1]-y[i])/(x[i+1]-x[i]))
	}
	random, alphas := rand.New(rand.NewPCG(1, 1)), []float64{alpha}
	for range resamples {
		for j := range drawn {
			drawn[j] = random.IntN(queries)
		}
		if alpha, ok := slope(); ok {
			alphas = append(alphas, alpha)
		}
	}
	e.Low, e.High = quantile(0.025)(alphas), quantile(0.975)(alphas)
	return e, true
}
