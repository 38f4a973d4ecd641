package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/bench"
	"github.com/winnow/winnow/bench/internal/figure"
	"github.com/winnow/winnow/bench/study"
)

// bySize puts the largest folder first, whatever order the runs were in.
func bySize(r *bench.Results) {
	slices.SortStableFunc(r.Builds, func(a, b bench.Build) int { return cmp.Compare(b.Rows, a.Rows) })
	slices.SortStableFunc(r.Measurements, func(a, b bench.Measurement) int { return cmp.Compare(b.Rows, a.Rows) })
}

// curve is one peer on one workload at one size, by rising effort.
type curve []bench.Measurement

// at gives the mean latency at a recall, interpolated on a log scale, or NaN if it is never
// reached. A peer with no effort to set has one latency.
func (c curve) at(recall float64) float64 {
	for i, m := range c {
		switch {
		case m.Effort > 0 && *m.Recall < recall:
		case i == 0:
			return m.Mean
		default:
			before := c[i-1]
			return before.Mean * math.Pow(m.Mean/before.Mean, (recall-*before.Recall)/(*m.Recall-*before.Recall))
		}
	}
	return math.NaN()
}

// peerTables gives comparisons at the largest size and at the rest, and draws the curves.
func peerTables(r bench.Results, dir string) (map[string]string, error) {
	var systems []string
	for _, m := range r.Measurements {
		if m.System != bench.Winnow && !slices.Contains(systems, m.System) {
			systems = append(systems, m.System)
		}
	}
	largest := figure.NewTable("Workload", "Asked", "Recall", "Winnow µs", "Peer", "Its recall", "Its µs", "Times faster", "At Winnow's recall")
	headline := figure.NewTable("Workload", "Asked", "Recall", "Winnow µs", "Peer", "Its µs", "Times faster")
	smaller := figure.NewTable(slices.Concat([]string{"Rows", "Workload", "Asked", "Recall", bench.Winnow}, systems)...)
	for _, own := range r.Measurements {
		if own.System != bench.Winnow || own.Asked < 0.9 {
			continue
		}
		row := []any{own.Rows, own.Workload, own.Setting(), own.RecallText(), own.Mean}
		fastest, least := "", math.Inf(1)
		for _, system := range systems {
			c := curve(r.Where(func(m bench.Measurement) bool {
				return m.System == system && m.Folder == own.Folder && m.Workload == own.Workload
			}).Measurements)
			if len(c) == 0 || c[0].Effort > 0 && own.Asked == 1 {
				row = append(row, "")
				continue
			}
			micros, recall, delivered := c.at(own.Asked), c[0].RecallText(), own.Asked
			if own.Recall != nil {
				delivered = *own.Recall
			}
			if c[0].Effort > 0 {
				recall = figure.Fixed(max(own.Asked, *c[0].Recall), 4)
			}
			if row = append(row, micros); math.IsNaN(micros) {
				recall = "at most " + c[len(c)-1].RecallText()
			}
			if micros < least {
				fastest, least = system, micros
			}
			// An exhaustive peer says nothing more beside approximate search than beside exact.
			if own.Rows == r.Measurements[0].Rows && (c[0].Effort > 0 || own.Asked == 1 || own.Workload != "dense") {
				largest.Add(own.Workload, own.Setting(), own.RecallText(), own.Mean, system, recall, micros, micros/own.Mean, c.at(delivered)/own.Mean)
			}
		}
		if own.Rows != r.Measurements[0].Rows {
			smaller.Add(row...)
		} else if fastest != "" && (own.Workload != "bm25" || own.Asked == 1) { // bm25 is seldom searched to a recall
			headline.Add(own.Workload, own.Setting(), own.RecallText(), own.Mean, fastest, least, least/own.Mean)
		}
	}

	builds := figure.NewTable("Rows", "Index", "Peer", "Core-seconds", "Disk MB", "Left out")
	for _, b := range r.Builds {
		if b.System != bench.Winnow {
			builds.Add(b.Rows, b.Corpus, b.System, figure.Known(b.CoreSeconds), figure.Known(float64(b.Bytes)/1e6), b.LeftOut)
		}
	}
	tables := map[string]string{"headline": headline.String(), "peers": largest.String(), "smaller": smaller.String(), "peerBuilds": builds.String()}
	for _, workload := range []string{"dense", "expanded"} {
		drawn, err := figure.WriteSVG(filepath.Join(dir, workload+".svg"), recallPanels(r, workload)...)
		if err != nil {
			return nil, err
		}
		if drawn {
			tables["curves"] += fmt.Sprintf("![Recall against latency on %s](benchmarks/%[1]s.svg)\n\n", workload)
		}
	}
	return tables, nil
}

func recallPanels(r bench.Results, workload string) (panels []*figure.Panel) {
	const lowestShown = 0.6 // below it, a peer's points would squeeze the rest into a corner
	points := r.Where(func(m bench.Measurement) bool { return m.Workload == workload && *m.Recall >= lowestShown }).Measurements
	slices.SortStableFunc(points, func(a, b bench.Measurement) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.System, b.System), cmp.Compare(*a.Recall, *b.Recall))
	})
	for i, m := range points {
		if i == 0 || m.Rows != points[i-1].Rows {
			title := fmt.Sprintf("%s, %s rows", workload, figure.Number(float64(m.Rows)))
			panels = append(panels, &figure.Panel{Title: title, X: fmt.Sprint("recall@", m.K), Y: "mean latency, µs"})
		}
		panels[len(panels)-1].Add(m.System, *m.Recall, m.Mean)
	}
	return panels
}

// recallTable gives the recall delivered, with a column for each recall asked for.
func recallTable(r bench.Results) string {
	var asked []float64
	var rows []bench.Trial
	for _, m := range r.Measurements {
		row := m.Trial
		if row.Asked = 0; !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
		asked = append(asked, m.Asked)
	}
	slices.Sort(asked)
	asked = slices.Compact(asked)
	header := []string{"Folder", "Workload", "k"}
	for _, recall := range asked {
		header = append(header, bench.Trial{Asked: recall}.Setting())
	}
	t := figure.NewTable(header...)
	for _, trial := range rows {
		row := []any{trial.Folder, trial.Workload, trial.K}
		for _, trial.Asked = range asked {
			m, _ := r.Find(trial)
			row = append(row, m.RecallText())
		}
		t.Add(row...)
	}
	return t.String()
}

// estimateTable extends the study's largest size: space in proportion to the rows, and the bytes
// of a query by the fitted exponent and by the last local slope.
func estimateTable(s *study.Study, own bench.Results) string {
	t := figure.NewTable("Workload", "Rows", "Index GB", "Less the originals", "MB a query, by alpha", "By the last slope", "Mean ms, by the last slope")
	for _, f := range s.Fits {
		build := slices.IndexFunc(own.Builds, func(b bench.Build) bool { return b.Corpus == f.Workload && b.Layout == "" })
		if f.System != "route" || f.Counter != "bytes" || build < 0 {
			continue
		}
		var last study.Point
		for _, p := range s.Points {
			if p.Workload == f.Workload && p.System == f.System {
				last = p
			}
		}
		b := own.Builds[build]
		searched := b.Bytes
		for name, bytes := range b.Structures {
			if strings.HasSuffix(name, "/originals") || strings.HasSuffix(name, "/rows") {
				searched -= bytes
			}
		}
		for _, rows := range []float64{1e8, 1e9} {
			gigabytes, larger := rows/float64(b.Rows)/1e9, rows/float64(last.Rows)
			megabytes, steep := last.Means["bytes"]/1e6, math.Pow(larger, f.Slopes[len(f.Slopes)-1])
			t.Add(f.Workload, rows, float64(b.Bytes)*gigabytes, float64(searched)*gigabytes,
				megabytes*math.Pow(larger, f.Alpha), megabytes*steep, last.Warm.Mean/1e3*steep)
		}
	}
	return t.String()
}
