package study

import (
	"fmt"
	"maps"
	"slices"

	"github.com/winnow/winnow/bench"
	"github.com/winnow/winnow/bench/internal/figure"
)

// fitted lists the counters that exponents are fitted to.
var fitted = []string{"parts", "granules", "bytes"}

// Point is one system on one workload at one size.
type Point struct {
	Workload string `json:"workload"`
	System   string `json:"system"`
	Rows     int    `json:"rows"`
	// Knob is the setting used, and TuneRecall what it reached when it was chosen, if it was.
	Knob       string  `json:"knob"`
	TuneRecall float64 `json:"tune_recall,omitempty"`
	Queries    int     `json:"queries"`
	// Means has every counter, and PerCorrect the fitted ones divided by the correct answers.
	Means      map[string]float64 `json:"means"`
	PerCorrect map[string]float64 `json:"per_correct"`
	// OracleRatio is the mean of the granules opened over those that hold the true answers.
	OracleRatio float64       `json:"oracle_ratio,omitempty"`
	Warm        bench.Latency `json:"warm"`
	Cold        *Cold         `json:"cold,omitempty"`
}

// Cold is the cost of a query when none of the index is in memory.
type Cold struct {
	Queries     int     `json:"queries"`
	DeviceBytes float64 `json:"device_bytes"`
	bench.Latency
}

// Fit is the growth of one counter.
type Fit struct {
	Workload string `json:"workload"`
	System   string `json:"system"`
	Counter  string `json:"counter"`
	// Raw means not divided by the correct answers, and P99 the 99th percentile, not the mean.
	Raw bool `json:"raw,omitempty"`
	P99 bool `json:"p99,omitempty"`
	Exponent
}

// Stratum is route's bytes per correct answer on some of a workload's queries. They are chosen at
// the largest size, where the recall and the bytes are read too.
type Stratum struct {
	Workload string  `json:"workload"`
	By       string  `json:"by"`
	Range    string  `json:"range"`
	Queries  int     `json:"queries"`
	Recall   float64 `json:"recall"`
	Bytes    float64 `json:"bytes"`
	Exponent
}

// series is one system on one workload at every size.
type series struct {
	sizes  []float64
	runs   []run
	traits costs
}

func (study *Study) summarise(sizes []*size) {
	var order [][2]string
	all := map[[2]string]*series{}
	for _, size := range sizes {
		study.Sizes = append(study.Sizes, size.Size)
		for _, cell := range size.cells {
			study.Curves = append(study.Curves, cell.Curves...)
			least := cell.Runs[len(cell.Runs)-1].Costs["granules"] // the oracle runs last
			for _, r := range cell.Runs {
				for q, granules := range r.Costs["granules"] {
					r.OracleRatio += granules / max(least[q], 1) / float64(r.Queries)
				}
				key := [2]string{r.Workload, r.System}
				if all[key] == nil {
					order, all[key] = append(order, key), &series{}
				}
				s := all[key]
				s.sizes, s.runs, s.traits = append(s.sizes, float64(size.Rows)), append(s.runs, r), cell.Traits
			}
		}
	}
	for _, key := range order {
		for _, r := range all[key].runs {
			study.Points = append(study.Points, r.Point)
		}
		study.addFits(all[key])
		if key[1] == route {
			study.addStrata(all[key])
		}
	}
}

func (s *series) costs(counter string, raw bool) (costs [][]float64) {
	for _, r := range s.runs {
		if raw {
			costs = append(costs, r.Costs[counter])
		} else {
			costs = append(costs, r.Costs.perCorrect(counter))
		}
	}
	return costs
}

func (study *Study) addFits(s *series) {
	for _, counter := range fitted {
		for _, f := range []Fit{{}, {Raw: true}, {P99: true}, {Raw: true, P99: true}} {
			f.Workload, f.System, f.Counter = s.runs[0].Workload, s.runs[0].System, counter
			list, of := &study.Fits, statistic(mean)
			if f.Raw || f.P99 {
				list = &study.OtherFits
			}
			if f.P99 {
				of = quantile(0.99)
			}
			var ok bool
			if f.Exponent, ok = fit(s.sizes, s.costs(counter, f.Raw), of); ok {
				*list = append(*list, f)
			}
		}
	}
}

func (study *Study) addStrata(s *series) {
	bytes, largest := s.costs("bytes", false), s.runs[len(s.runs)-1]
	queries := slices.MinFunc(s.runs, func(a, b run) int { return a.Queries - b.Queries }).Queries
	for _, trait := range slices.Sorted(maps.Keys(s.traits)) {
		values := s.traits[trait][:queries]
		for _, group := range stratify(values, trait == typesTrait) {
			picked := make([][]float64, len(bytes))
			for i := range bytes {
				picked[i] = pick(bytes[i], group)
			}
			within := pick(values, group)
			stratum := Stratum{
				Workload: largest.Workload, By: trait, Range: fmt.Sprint(within[0]), Queries: len(group),
				Recall: mean(pick(largest.Costs[recallCounter], group)), Bytes: mean(picked[len(picked)-1]),
			}
			if lo, hi := slices.Min(within), slices.Max(within); lo < hi {
				stratum.Range = figure.Number(lo) + " to " + figure.Number(hi)
			}
			var ok bool
			if stratum.Exponent, ok = fit(s.sizes, picked, mean); ok {
				study.Strata = append(study.Strata, stratum)
			}
		}
	}
}

// stratify groups the queries by their distinct values, or else into thirds.
func stratify(values []float64, distinct bool) (groups [][]int) {
	sorted := slices.Sorted(slices.Values(values))
	tops := []float64{sorted[len(sorted)/3], sorted[len(sorted)*2/3], sorted[len(sorted)-1]}
	if distinct {
		tops = sorted
	}
	tops = slices.Compact(tops)
	groups = make([][]int, len(tops))
	for q, value := range values {
		i, _ := slices.BinarySearch(tops, value)
		groups[i] = append(groups[i], q)
	}
	return groups
}

func pick(values []float64, at []int) []float64 {
	picked := make([]float64, len(at))
	for i, q := range at {
		picked[i] = values[q]
	}
	return picked
}
