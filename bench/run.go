package bench

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"time"

	"github.com/winnow/winnow"
)

// The words that [Selection.Plans] takes beside the names of plans.
const (
	// Planner leaves the choice to the planner.
	Planner = "planner"
	// AllPlans is the planner and then each plan that suits the queries.
	AllPlans = "all"
)

// DefaultRecall is what the engine aims at for a dense query that names no recall.
const DefaultRecall = 0.95

// Selection says what to measure.
type Selection struct {
	// Workloads holds patterns, as for [path.Match]. Empty means all.
	Workloads []string
	// Split is "tune" or "report".
	Split string
	// Ks holds the numbers of hits to ask for.
	Ks []int
	// Recalls holds the recalls to ask for, with 1 for exact. Empty means those usual for the workload.
	Recalls []float64
	// Plans holds the plans to force. Empty means AllPlans for a filtered dense workload, and
	// otherwise Planner.
	Plans  []string
	Layout Layout
	// Queries, if positive, keeps only the first so many.
	Queries int
	// BuildOnly builds the indexes and times no query.
	BuildOnly bool
	// LatencyOnly skips allocations and the throughput of two threads.
	LatencyOnly bool
}

// Matches reports whether name matches one of the patterns, or there are none.
func Matches(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return matched
	})
}

func (s Selection) recalls(w *Workload) []float64 {
	switch {
	case len(s.Recalls) > 0:
		return s.Recalls
	case w.HasDense() && w.Filtered():
		return []float64{DefaultRecall}
	case w.Filtered() || w.Answers == nil:
		return []float64{1}
	case !w.HasDense():
		return []float64{1, 0.95, 0.99}
	case len(w.Queries[0].Legs) > 1:
		return []float64{DefaultRecall, 1}
	}
	return []float64{0.90, 0.95, 0.99, 1}
}

// plans gives the plans to force, with "" for none, and whether to pass over those refused.
func (s Selection) plans(w *Workload) (plans []string, lenient bool) {
	if slices.Contains(s.Plans, AllPlans) || len(s.Plans) == 0 && w.HasDense() && w.Filtered() {
		return append([]string{""}, winnow.Plans()...), true
	}
	if len(s.Plans) == 0 {
		return []string{""}, false
	}
	for _, plan := range s.Plans {
		if plan == Planner {
			plan = ""
		}
		plans = append(plans, plan)
	}
	return plans, false
}

// each loads the selected workloads of a folder in turn, with answers deep enough for every k.
func (s Selection) each(ctx context.Context, folder *Folder, do func(*Workload) error) error {
	names := slices.DeleteFunc(folder.Workloads(), func(name string) bool { return !Matches(s.Workloads, name) })
	if len(names) == 0 {
		return fmt.Errorf("no workload matches %q: %s has %q", s.Workloads, folder.Dir, folder.Workloads())
	}
	for _, name := range names {
		w, err := folder.Workload(ctx, name, s.Split)
		if err != nil {
			return err
		}
		if s.Queries > 0 {
			w.Queries = w.Queries[:min(s.Queries, len(w.Queries))]
		}
		if !s.BuildOnly {
			if err := w.Solve(ctx, slices.Max(s.Ks)); err != nil {
				return err
			}
		}
		if err := do(w); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// Run measures the selected workloads of a folder. After an error, the results hold what was
// measured before it.
func (r *Runner) Run(ctx context.Context, folder *Folder, s Selection) (Results, error) {
	results := Results{Machine: Machine()}
	err := s.each(ctx, folder, func(w *Workload) error { return r.measure(ctx, w, s, &results) })
	return results, err
}

// forcedShare divides the time limit for a plan that nobody named: one that it cuts short is far
// slower than the planner's choice, which a few queries show.
const forcedShare = 8

func (r *Runner) measure(ctx context.Context, w *Workload, s Selection, results *Results) error {
	ix, err := r.Open(ctx, w.Corpus, s.Layout)
	if err != nil {
		return err
	}
	defer ix.Release()
	if !s.BuildOnly {
		r.Log.Printf("timing %s on %s", w.Name, ix.Dir)
		first, err := w.Prepare(winnow.Query{})
		if err != nil {
			return err
		}
		sample, err := Searches(ctx, ix.Index, first)(0)
		if err != nil {
			return err
		}
		ix.Build.FirstMillis = sample.Took.Seconds() * 1e3
	}
	if !slices.ContainsFunc(results.Builds, func(b Build) bool { return b.Subject == ix.Build.Subject }) {
		results.Builds = append(results.Builds, ix.Build)
	}
	if s.BuildOnly {
		return nil
	}
	plans, lenient := s.plans(w)
	for _, k := range s.Ks {
		for _, recall := range s.recalls(w) {
			for _, plan := range plans {
				limit, optional := r.Limit, lenient && plan != ""
				if optional {
					limit /= forcedShare
				}
				trial := Trial{Subject: ix.Build.Subject, K: k, Asked: recall, Forced: plan}
				m, err := w.time(ctx, ix.Index, trial, limit, plan == "" && !s.LatencyOnly)
				if optional && errors.Is(err, winnow.ErrInvalid) {
					continue
				} else if err != nil {
					return err
				}
				results.Measurements = append(results.Measurements, m)
			}
		}
	}
	return nil
}

// Query gives the trial's settings in the engine's terms.
func (t Trial) Query() winnow.Query {
	if t.Asked == 1 {
		return winnow.Query{K: t.K, Plan: t.Forced, Exact: true}
	}
	return winnow.Query{K: t.K, Plan: t.Forced, Recall: t.Asked}
}

func (w *Workload) time(ctx context.Context, ix *winnow.Index, trial Trial, limit time.Duration, threads bool) (Measurement, error) {
	queries, err := w.Prepare(trial.Query())
	if err != nil {
		return Measurement{}, err
	}
	runtime.GC() // so that no earlier garbage is collected during a pass
	samples, err := PassOf(Searches(ctx, ix, queries)).Time(len(queries), limit)
	if err != nil {
		return Measurement{}, err
	}
	m, err := w.Grade(trial, samples)
	if err != nil || !threads {
		return m, err
	}
	// Whole rounds of the queries, so that each thread has the same work.
	searches := min(int(min(throughputTime, limit).Seconds()*1e6/max(m.Mean, 1))+1, throughputRounds*len(queries))
	queries = queries[:min(searches, len(queries))]
	searches -= searches % len(queries)
	one, allocs, err := throughput(ctx, ix, queries, 1, searches)
	if err != nil {
		return m, err
	}
	two, _, err := throughput(ctx, ix, queries, 2, searches)
	m.Allocs, m.TwoThreads = allocs, two/one
	return m, err
}
