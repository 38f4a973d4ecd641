package study

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/winnow/winnow/bench"
	"github.com/winnow/winnow/bench/internal/figure"
)

//go:embed report.md.tmpl
var reportTemplate string

// Write puts study.json, report.md and the plots in dir.
func (study *Study) Write(dir string) error {
	if err := bench.WriteJSON(filepath.Join(dir, "study.json"), study); err != nil {
		return err
	}
	sections := study.Tables()
	for name, panels := range study.plots() {
		drawn, err := figure.WriteSVG(filepath.Join(dir, name+".svg"), panels...)
		if err != nil {
			return err
		}
		if drawn {
			sections[name+"Plot"] = fmt.Sprintf("![%s](%s.svg)\n", name, name)
		}
	}
	var report bytes.Buffer
	if err := template.Must(template.New("").Option("missingkey=zero").Parse(reportTemplate)).Execute(&report, sections); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "report.md"), report.Bytes(), 0o666)
}

// isMain reports whether every system ran the workload.
func (study *Study) isMain(workload string) bool {
	return slices.ContainsFunc(study.Points, func(p Point) bool { return p.Workload == workload && p.System == base })
}

func (study *Study) plots() map[string][]*figure.Panel {
	plots := map[string][]*figure.Panel{}
	panel := func(plot, title, x, y string) *figure.Panel {
		i := slices.IndexFunc(plots[plot], func(p *figure.Panel) bool { return p.Title == title })
		if i < 0 {
			i, plots[plot] = len(plots[plot]), append(plots[plot], &figure.Panel{Title: title, X: x, Y: y, LogX: x == "rows"})
		}
		return plots[plot][i]
	}
	for _, p := range study.Points {
		for _, counter := range fitted {
			plot := counter
			if !study.isMain(p.Workload) {
				if plot = "stress"; counter != "bytes" || strings.HasPrefix(p.Workload, "filter-") {
					continue
				}
			}
			panel(plot, p.Workload, "rows", counter+" per correct answer").Add(p.System, float64(p.Rows), p.PerCorrect[counter])
		}
	}
	for _, p := range study.Curves {
		panel("recall", p.Workload, fmt.Sprint("recall@", study.K), "mean latency, µs").Add(p.System, p.Means[recallCounter], p.Warm.Mean)
	}
	return plots
}

// String gives alpha and its interval.
func (e Exponent) String() string {
	if e.Slopes == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", e.Alpha, e.Low, e.High)
}

func (e Exponent) slopes() string {
	var slopes []string
	for _, slope := range e.Slopes {
		slopes = append(slopes, figure.Fixed(slope, 2))
	}
	return strings.Join(slopes, ", ")
}

func (study *Study) exponent(p Point, counter string, raw, p99 bool) Exponent {
	for _, f := range slices.Concat(study.Fits, study.OtherFits) {
		if f.Workload == p.Workload && f.System == p.System && f.Counter == counter && f.Raw == raw && f.P99 == p99 {
			return f.Exponent
		}
	}
	return Exponent{}
}

func (p Point) recall() string { return figure.Fixed(p.Means[recallCounter], 3) }

func (p Point) opened(counter string) string {
	return figure.Number(p.Means[counter]) + " of " + figure.Number(p.Means[counter+"_total"])
}

func (p Point) blocks() string {
	var types []string
	for _, name := range slices.Sorted(maps.Keys(p.Means)) {
		if basisType, ok := strings.CutPrefix(name, "decoded."); ok {
			types = append(types, fmt.Sprintf("%s %s / %s", basisType, figure.Number(p.Means[name]), figure.Number(p.Means["skipped."+basisType])))
		}
	}
	return strings.Join(types, "; ")
}

// Tables gives the report's Markdown tables, by name.
func (study *Study) Tables() map[string]string {
	growth := []string{"Workload", "System", "Rows", "Setting", "Recall", "Bytes per correct answer", "Oracle ratio", "Alpha for bytes", "Local slopes"}
	var (
		sizes    = figure.NewTable("Folder", "Rows", "SHA-256 of the rows", "Seconds spent on exact answers")
		headline = figure.NewTable(growth...)
		filters  = figure.NewTable(growth...)
		stress   = figure.NewTable(growth...)
		fits     = figure.NewTable("Workload", "System", "Counter", "Mean, per correct answer", "Local slopes", "Mean, raw", "p99, per correct answer", "p99, raw")
		counters = figure.NewTable("Workload", "System", "Rows", "Setting", "Recall on tune", "Recall", "Parts", "Granules", "Oracle ratio",
			"Bytes touched", "Summaries", "Blocks decoded / skipped", "Queries")
		latency    = figure.NewTable("Workload", "System", "Rows", "Warm median µs", "Warm p99", "Cold median µs", "Cold p99", "Bytes from the device", "Cold queries")
		strata     = figure.NewTable("Workload", "By", "Range", "Queries", "Recall", "Bytes per correct answer", "Alpha for bytes", "Local slopes")
		sweep      = []string{"System", "Rows", "Setting", "Recall", "Parts", "Granules", "Summaries", "Bytes touched", "Mean µs"}
		dimensions = figure.NewTable(append([]string{"Dimension"}, sweep...)...)
		smallParts = figure.NewTable(append([]string{"Workload"}, sweep...)...)
	)
	for _, size := range study.Sizes {
		sizes.Add(size.Folder, size.Rows, size.Digest, size.AnswerSeconds)
	}
	for i, p := range study.Points {
		tuned := math.NaN()
		if p.TuneRecall > 0 {
			tuned = p.TuneRecall
		}
		counters.Add(p.Workload, p.System, p.Rows, p.Knob, figure.Fixed(tuned, 3), p.recall(), p.opened("parts"), p.opened("granules"),
			p.OracleRatio, p.Means["bytes"], p.Means["summaries"], p.blocks(), p.Queries)
		if p.Cold != nil {
			latency.Add(p.Workload, p.System, p.Rows, p.Warm.Median, p.Warm.P99, p.Cold.Median, p.Cold.P99, p.Cold.DeviceBytes, p.Cold.Queries)
		} else if p.System != oracle {
			latency.Add(p.Workload, p.System, p.Rows, p.Warm.Median, p.Warm.P99, "-", "-", "-", 0)
		}
		if i+1 < len(study.Points) && study.Points[i+1].Workload == p.Workload && study.Points[i+1].System == p.System {
			continue // the rest is said once, at the largest size
		}
		for _, counter := range fitted {
			e := study.exponent(p, counter, false, false)
			fits.Add(p.Workload, p.System, counter, e.String(), e.slopes(), study.exponent(p, counter, true, false).String(),
				study.exponent(p, counter, false, true).String(), study.exponent(p, counter, true, true).String())
		}
		table := &stress
		if study.isMain(p.Workload) {
			table = &headline
		} else if strings.HasPrefix(p.Workload, "filter-") {
			table = &filters
		}
		if e := study.exponent(p, "bytes", false, false); p.System != oracle {
			table.Add(p.Workload, p.System, p.Rows, p.Knob, p.recall(), p.PerCorrect["bytes"], p.OracleRatio, e.String(), e.slopes())
		}
	}
	for _, s := range study.Strata {
		strata.Add(s.Workload, s.By, s.Range, s.Queries, figure.Fixed(s.Recall, 3), s.Bytes, s.String(), s.slopes())
	}
	for table, points := range map[*figure.Table][]Point{&dimensions: study.Dimensions, &smallParts: study.SmallParts} {
		for _, p := range points {
			table.Add(p.Workload, p.System, p.Rows, p.Knob, p.recall(), p.opened("parts"), p.opened("granules"), p.Means["summaries"], p.Means["bytes"], p.Warm.Mean)
		}
	}
	return map[string]string{
		"setup": fmt.Sprintf("Recall@%d is held at %v, with %d equal parts in file order, on %s.\n", study.K, study.Target, parts, study.Machine),
		"sizes": sizes.String(), "headline": headline.String(), "filters": filters.String(), "stress": stress.String(),
		"fits": fits.String(), "counters": counters.String(), "latency": latency.String(), "strata": strata.String(),
		"dimensions": dimensions.String(), "smallParts": smallParts.String(),
	}
}
