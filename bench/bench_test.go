package bench

import (
	"cmp"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func testRunner(tb testing.TB) *Runner {
	return &Runner{Indexes: tb.TempDir(), Limit: 40 * time.Millisecond, Log: log.New(io.Discard, "", 0)}
}

var small = Recipe{Rows: 1500, Dimension: 12, Metric: winnow.L2, Decay: 0.5, Queries: 20, Terms: 8}

func smallFolder(t *testing.T) *Folder {
	dir := filepath.Join(t.TempDir(), "small")
	check(small.Write(t.Context(), dir))
	return must(OpenFolder(dir))
}

func TestOracleMatchesSortingEveryRow(t *testing.T) {
	for _, metric := range []winnow.Metric{winnow.Cosine, winnow.Dot, winnow.L2} {
		recipe := small
		recipe.Metric = metric
		w := recipe.Workload(hybridName, Report)
		w.Queries[1].Filter = "bucket >= 100 and topic IN (0, 3)"
		w.Queries[2].Legs = w.Queries[2].Legs[1:]
		check(w.Solve(t.Context(), 7))
		docs := must(w.Corpus.spread(t.Context(), recipe.Rows))
		for q, query := range w.Queries[:3] {
			var want []Hit
			for row, doc := range docs {
				topic, score := w.Corpus.Attrs["topic"][row], plainScore(metric, query, doc)
				if q == 1 && (w.Corpus.Attrs["bucket"][row] < 100 || topic != 0 && topic != 3) || score == 0 {
					continue
				}
				want = append(want, Hit{row, score})
			}
			slices.SortStableFunc(want, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
			if want = want[:7]; !slices.EqualFunc(w.Answers[q], want, func(a, b Hit) bool { return a.Row == b.Row && math.Abs(a.Score-b.Score) < 1e-9 }) {
				t.Errorf("%s, query %d: got %v, want %v", metric, q, w.Answers[q], want)
			}
		}
	}
}

func plainScore(metric winnow.Metric, query Query, doc winnow.Document) (score float64) {
	for _, leg := range query.Legs {
		for i, element := range leg.Sparse.IDs {
			if at := slices.Index(doc.Sparse[leg.Field].IDs, element); at >= 0 {
				score += leg.Weight * float64(leg.Sparse.Weights[i]) * float64(doc.Sparse[leg.Field].Weights[at])
			}
		}
		var qq, qr, rr float64
		for d := range leg.Dense {
			q, r := float64(leg.Dense[d]), float64(doc.Dense[leg.Field][d])
			qq, qr, rr = qq+q*q, qr+q*r, rr+r*r
		}
		if leg.Dense != nil {
			score += map[winnow.Metric]float64{winnow.Cosine: qr / math.Sqrt(qq*rr), winnow.Dot: qr, winnow.L2: 2*qr - qq - rr}[metric]
		}
	}
	return score
}

func TestRecallAllowsTiesAndNothingElse(t *testing.T) {
	w := &Workload{Depth: 4, Answers: [][]Hit{{{1, 9}, {2, 5}, {3, 5}, {4, 1}}, {{1, 9}, {2, 5}, {3, 5}, {4, 5}}, {{1, 9}}, {}}}
	for _, c := range []struct {
		name  string
		query int
		hits  []Hit
		want  float64
	}{
		{"a tie at rank k", 0, []Hit{{1, 9}, {3, 5}}, 1},
		{"a worse row", 0, []Hit{{1, 9}, {4, 1}}, 0.5},
		{"a claimed tie that the answer rules out", 0, []Hit{{1, 9}, {7, 5}}, 0.5},
		{"a repeated row", 0, []Hit{{1, 9}, {1, 9}}, 0.5},
		{"a right row past rank k", 0, []Hit{{1, 9}, {4, 1}, {2, 5}}, 0.5},
		{"a tie past the answer's depth", 1, []Hit{{1, 9}, {7, 5}}, 1},
		{"no score to show such a tie", 1, []Hit{{1, 9}, {7, math.NaN()}}, 0.5},
		{"fewer than k matches", 2, []Hit{{1, 9}}, 1},
		{"no match", 3, nil, 1},
	} {
		if got := w.Recall(c.query, 2, c.hits); got != c.want {
			t.Errorf("%s: recall %v, want %v", c.name, got, c.want)
		}
	}
}

func TestGradeCountsShortAndIneligible(t *testing.T) {
	w := &Workload{
		Corpus:  &Corpus{Attrs: map[string][]int64{"a": {0, 1, 2}}},
		Queries: []Query{{Filter: "a < 2"}, {Filter: "a > 0"}},
		Answers: [][]Hit{{{0, 2}, {1, 1}}, {{1, 2}, {2, 1}}}, Depth: 3,
	}
	m := must(w.Grade(Trial{K: 2}, []Sample{{Took: time.Millisecond, Hits: []Hit{{2, 3}, {0, 2}}}, {Took: 3 * time.Millisecond}}))
	if m.Short != 1 || m.Ineligible != 1 || *m.Recall != 0.25 || m.Latency != (Latency{2000, 1000, 3000}) {
		t.Errorf("got %+v with recall %v", m, *m.Recall)
	}
	w.Queries[0].Filter = "a < 2 OR a > 5"
	if _, err := w.Grade(Trial{K: 2}, []Sample{{}}); err == nil {
		t.Error("a filter that cannot be checked was accepted")
	}
}

func TestTimeSkipsTheWarmUpAndKeepsToItsLimit(t *testing.T) {
	calls := 0
	samples := must(PassOf(func(int) (Sample, error) {
		if calls++; calls <= 4 {
			return Sample{Took: 4 * time.Second}, nil
		}
		return Sample{Took: time.Second}, nil
	}).Time(100, 10*time.Second))
	if len(samples) != 3 || total(samples) != 3*time.Second {
		t.Errorf("got %v after %d calls", samples, calls)
	}
}

func TestRunAndKeptIndexes(t *testing.T) {
	folder, runner, s := smallFolder(t), testRunner(t), Selection{Split: Report, Ks: []int{10}}
	results := must(runner.Run(t.Context(), folder, s))
	for _, name := range folder.Workloads() {
		if len(results.Where(func(m Measurement) bool { return m.Workload == name }).Measurements) == 0 {
			t.Errorf("%s was not measured", name)
		}
	}
	for _, m := range results.Measurements {
		if m.Ineligible > 0 || m.Short > 0 || m.Mean <= 0 || m.Asked == 1 && *m.Recall != 1 {
			t.Errorf("%+v has recall %v", m, *m.Recall)
		}
	}
	if table := results.PlannerTable(); !strings.Contains(table, "| filter-topics ") {
		t.Errorf("the planner's table is\n%s", table)
	}

	again := &Runner{Indexes: runner.Indexes, Log: runner.Log}
	s.BuildOnly = true
	if must(again.Run(t.Context(), folder, s)); len(again.built) != 0 {
		t.Errorf("built %v again", again.built)
	}
	check(os.Chtimes(folder.Path(denseBase), epoch, epoch))
	if must(again.Run(t.Context(), folder, s)); !slices.Equal(again.built, []string{"small-dense", "small-hybrid"}) {
		t.Errorf("built %v after the vectors changed", again.built)
	}
}

func TestLiveIndexesKeepTheirAnswers(t *testing.T) {
	s := Selection{Workloads: []string{hybridName}, Split: Report, Ks: []int{5}, Recalls: []float64{1}}
	results := must(testRunner(t).Live(t.Context(), smallFolder(t), s, nil))
	var layouts []string
	for _, m := range results.Measurements {
		if layouts = append(layouts, m.Layout); *m.Recall != 1 || (m.Writes > 0) != (m.Layout == writingLayout) {
			t.Errorf("%+v has recall %v", m, *m.Recall)
		}
	}
	if want := []string{"", "parts-16", "parts-64", "grown", idleLayout, writingLayout}; !slices.Equal(layouts, want) {
		t.Errorf("measured %q, want %q", layouts, want)
	}
	if parts := results.Builds[1].Parts; parts != 16 {
		t.Errorf("parts-16 has %d parts", parts)
	}
}

func TestSaveMergesResultsOfOneMachine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "results.json")
	at := func(k int, mean float64) Measurement {
		return Measurement{Trial: Trial{K: k}, Latency: Latency{Mean: mean}}
	}
	check(Results{Machine: "a", Measurements: []Measurement{at(1, 5), at(2, 6)}}.Save(path))
	check(Results{Machine: "a", Measurements: []Measurement{at(1, 7)}}.Save(path))
	if (Results{Machine: "b"}).Save(path) == nil {
		t.Error("another machine's results were merged in")
	}
	var saved Results
	if check(ReadJSON(path, &saved)); len(saved.Measurements) != 2 || saved.Measurements[0].Mean != 7 || saved.Measurements[1].Mean != 6 {
		t.Errorf("saved %+v", saved)
	}
}

func TestWriteKeepsOutOfAFullFolder(t *testing.T) {
	if err := small.Write(t.Context(), smallFolder(t).Dir); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("got %v", err)
	}
}
