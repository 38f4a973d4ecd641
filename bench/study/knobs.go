package study

import (
	"context"
	"fmt"
	"math"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// knob is one setting of a system.
type knob struct {
	name  string
	query winnow.Query
	// recall is what it reached on the tune queries, if it was tuned.
	recall float64
}

func (s session) recallKnob(system string, recall float64) knob {
	trial := bench.Trial{K: s.K, Asked: recall}
	k := knob{name: trial.Setting(), query: trial.Query()}
	if k.query.Apart = system == base; system == scan {
		k.query.Plan = scan // the engine's name for it too
	}
	return k
}

// fixedKnob is the setting of a system that is not tuned.
func (s session) fixedKnob(system string, w *bench.Workload) knob {
	if system == route && w.HasDense() {
		return s.recallKnob(system, s.Target)
	}
	return s.recallKnob(system, 1)
}

// ladders lists the ways to spend less, each from its cheapest setting up. The first ends with
// exact search, so one setting at least reaches any target.
func (s session) ladders(system string, w *bench.Workload) [][]knob {
	var recalls, slacks, regionBudgets, partBudgets []knob
	for _, recall := range []float64{0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.88, 0.9, 0.91, 0.92, 0.93, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 1} {
		recalls = append(recalls, s.recallKnob(system, recall))
	}
	exact := s.recallKnob(system, 1)
	for _, slack := range []float64{2, 1, 0.6, 0.4, 0.3, 0.2, 0.1, 0.05, 0} {
		k := exact
		if k.query.Slack = slack; slack > 0 {
			k.name = fmt.Sprint("slack ", slack)
		}
		slacks = append(slacks, k)
	}
	if system != route {
		return [][]knob{recalls, slacks}
	}
	for regions := 4; regions <= 1024 && w.HasDense(); regions += regions / 2 {
		k := exact
		k.name, k.query.MaxRegions = fmt.Sprint(regions, " regions"), regions
		regionBudgets = append(regionBudgets, k)
	}
	for budget := parts / 2; budget < parts; budget++ {
		k := exact
		k.name, k.query.MaxParts = fmt.Sprint(budget, " parts"), budget
		partBudgets = append(partBudgets, k)
	}
	return [][]knob{recalls, slacks, regionBudgets, partBudgets}
}

// worthwhile is the share of the best setting's bytes that a rival must come under, so that a knob
// that does next to nothing is not published as the choice.
const worthwhile = 0.98

// tune finds the setting that touches the fewest bytes among those that reach the target. It reads
// no clock, so the choice does not depend on the machine's load.
func (s session) tune(ctx context.Context, ix *bench.Index, w *bench.Workload, system string) (knob, error) {
	best, budget := s.recallKnob(system, 1), math.Inf(1)
ladders:
	for _, ladder := range s.ladders(system, w) {
		for _, k := range ladder {
			queries, err := w.Prepare(k.query)
			if err != nil {
				return best, err
			}
			var bytes, recall float64
			search := bench.Searches(ctx, ix.Index, queries)
			for q := range queries {
				sample, err := search(q)
				if err != nil {
					return best, fmt.Errorf("%s with %s: %w", system, k.name, err)
				}
				if bytes += float64(sample.Stats.Bytes); bytes >= budget {
					continue ladders // the rungs above cost more still
				}
				recall += w.Recall(q, s.K, sample.Hits)
			}
			if k.recall = recall / float64(len(queries)); k.recall >= s.Target {
				best, budget = k, bytes*worthwhile
				break
			}
		}
	}
	return best, nil
}
