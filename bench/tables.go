package bench

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/winnow/winnow/bench/internal/figure"
)

// Where returns the measurements that pass keep, with all the builds.
func (r Results) Where(keep func(Measurement) bool) Results {
	r.Measurements = slices.DeleteFunc(slices.Clone(r.Measurements), func(m Measurement) bool { return !keep(m) })
	return r
}

// Find returns the measurement of a trial.
func (r Results) Find(trial Trial) (Measurement, bool) {
	i := slices.IndexFunc(r.Measurements, func(m Measurement) bool { return m.Trial == trial })
	if i < 0 {
		return Measurement{}, false
	}
	return r.Measurements[i], true
}

// Setting describes how hard the engine was told to try.
func (t Trial) Setting() string {
	switch {
	case t.Effort > 0:
		return fmt.Sprint("ef ", t.Effort)
	case t.Asked == 0 || t.Asked == 1:
		return "exact"
	}
	return fmt.Sprint("recall ", t.Asked)
}

// RecallText gives the recall, or a dash if the workload has no answers.
func (m Measurement) RecallText() string {
	if m.Recall == nil {
		return "-"
	}
	return figure.Fixed(*m.Recall, 4)
}

// plan names the plan that ran, or those that ran with their shares of the queries.
func (m Measurement) plan() string {
	plans := slices.Sorted(maps.Keys(m.Plans))
	slices.SortStableFunc(plans, func(a, b string) int { return cmp.Compare(m.Plans[b], m.Plans[a]) })
	if len(plans) > 1 {
		for i, plan := range plans {
			plans[i] = fmt.Sprintf("%s %.0f%%", plan, 100*float64(m.Plans[plan])/float64(m.Queries))
		}
	}
	if m.System != Winnow {
		return m.System
	} else if m.Forced != "" && !slices.Equal(plans, []string{m.Forced}) {
		return "forced " + m.Forced + ": " + strings.Join(plans, ", ")
	} else if m.Forced != "" {
		return "forced " + m.Forced
	}
	return strings.Join(plans, ", ")
}

// LatencyTable has a row for each measurement.
func (r Results) LatencyTable() string {
	t := figure.NewTable("Folder", "Workload", "k", "Asked", "Recall", "Mean µs", "Median", "p99", "p99 / median",
		"Allocs", "2 threads", "Short", "Ineligible", "Queries", "Plan")
	for _, m := range r.Measurements {
		allocs := math.NaN()
		if m.TwoThreads > 0 {
			allocs = m.Allocs
		}
		t.Add(m.Folder, strings.TrimSpace(m.Workload+" "+m.Layout), m.K, m.Setting(), m.RecallText(), m.Mean, m.Median, m.P99,
			figure.Fixed(m.P99/m.Median, 1), allocs, figure.Known(m.TwoThreads), m.Short, m.Ineligible, m.Queries, m.plan())
	}
	return t.String()
}

// CounterTable gives the mean work of a query for each measurement.
func (r Results) CounterTable() string {
	counters := []string{"parts", "regions", "granules", "summaries", "distances", "rescored", "adjacency", "predicates", "decoded", "bytes"}
	t := figure.NewTable(append([]string{"Folder", "Workload", "k", "Asked", "Forced"}, counters...)...)
	for _, m := range r.Measurements {
		row := []any{m.Folder, strings.TrimSpace(m.Workload + " " + m.Layout), m.K, m.Setting(), m.Forced}
		for _, name := range counters {
			row = append(row, m.Counters[name])
		}
		t.Add(row...)
	}
	return t.String()
}

// BuildTable has a row for each of Winnow's indexes.
func (r Results) BuildTable() string {
	t := figure.NewTable("Folder", "Index", "Rows", "Parts", "Build s", "Peak heap MB", "Disk MB", "Bytes a row", "Bytes a posting", "Open ms", "First search ms")
	for _, b := range r.Builds {
		perPosting := math.NaN()
		if b.Corpus != hybridName {
			perPosting = float64(b.Bytes) / float64(b.Postings)
		}
		if b.System == Winnow {
			t.Add(b.Folder, strings.TrimSpace(b.Corpus+" "+b.Layout), b.Rows, b.Parts, b.Seconds, float64(b.PeakHeap)/1e6,
				float64(b.Bytes)/1e6, float64(b.Bytes)/float64(b.Rows), perPosting, b.OpenMillis, figure.Known(b.FirstMillis))
		}
	}
	return t.String()
}

// PlannerTable sets the planner's choice for each filtered workload beside the same queries
// unfiltered, and beside the fastest forced plan that reached the recall with no short answer.
func (r Results) PlannerTable() string {
	t := figure.NewTable("Folder", "Workload", "Recall", "Short", "Ineligible", "Mean µs", "p99", "/ unfiltered", "Planner's choice", "Best forced", "Its µs", "/ best forced")
	for _, m := range r.Measurements {
		unfiltered := m.Trial
		prefix, _, filtered := strings.Cut(m.Workload, filterPrefix)
		if !filtered || m.Forced != "" {
			continue
		}
		unfiltered.Workload = cmp.Or(strings.TrimSuffix(prefix, "-"), denseName)
		plain, _ := r.Find(unfiltered)
		best := Measurement{Trial: Trial{Forced: "-"}, Latency: Latency{Mean: math.Inf(1)}}
		for _, forced := range r.Measurements {
			same := forced.Trial
			same.Forced = ""
			if same == m.Trial && forced.Forced != "" && forced.Short == 0 && *forced.Recall >= min(m.Asked, *m.Recall) && forced.Mean < best.Mean {
				best = forced
			}
		}
		t.Add(m.Folder, m.Workload, m.RecallText(), m.Short, m.Ineligible, m.Mean, m.P99, m.Mean/plain.Mean, m.plan(), best.Forced, best.Mean, figure.Known(m.Mean/best.Mean))
	}
	return t.String()
}

// LiveTable sets each state of a live index beside the bulk build, and search beside a writer
// against the same index idle.
func (r Results) LiveTable() string {
	t := figure.NewTable("Folder", "Workload", "Case", "Asked", "Recall", "Mean µs", "p99", "Mean / baseline", "p99 / baseline", "Writes a second")
	for _, m := range r.Measurements {
		baseline := m.Trial
		if baseline.Layout = ""; strings.HasPrefix(m.Layout, writingLayout) {
			baseline.Layout = idleLayout
		}
		base, _ := r.Find(baseline)
		t.Add(m.Folder, m.Workload, cmp.Or(m.Layout, "bulk"), m.Setting(), m.RecallText(), m.Mean, m.P99, m.Mean/base.Mean, m.P99/base.P99, figure.Known(m.Writes))
	}
	return t.String()
}
