package main

import (
	"encoding/json"
	"testing"

	"github.com/winnow/winnow/bench"
)

func TestEvalScoresARun(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "qrels.txt", "q1 0 b 1\nq2 0 a 1\n")
	write(t, "run.txt", "q1 Q0 a 1 0.9 x\nq1 Q0 b 2 0.4 x\n")
	var got struct{ Means map[string]float64 }
	out := succeed(t, "eval", "run.txt", "--qrels", "qrels.txt", "--measure", "mrr,recall@1", "--format", "json")
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.Means) != 2 || got.Means["mrr"] != 0.25 || got.Means["recall@1"] != 0 {
		t.Errorf("got %s, %v", out, err)
	}
	fail(t, exitUsage, "unknown measure", "eval", "run.txt", "--qrels", "qrels.txt", "--measure", "f1")
}

func TestBenchMeasuresWhatWasGenerated(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "bench", "generate", "made", "--rows", "300", "--dimension", "5", "--metric", "dot", "--queries", "10")
	var got bench.Results
	out := succeed(t, "bench", "made", "--recall", "1", "-k", "150", "--format", "json") // deeper than the folder's answers
	if err := json.Unmarshal([]byte(out), &got); err != nil || len(got.Measurements) != 1 || *got.Measurements[0].Recall != 1 {
		t.Errorf("got %s, %v", out, err)
	}
	fail(t, exitFailure, "no workload matches", "bench", "made", "-w", "bm25")
	fail(t, exitFailure, "holds no workload", "bench", ".")
	fail(t, exitUsage, "unknown plan", "bench", "made", "--plan", "fast")
	fail(t, exitUsage, "--recall", "bench", "made", "--recall", "95")
	fail(t, exitFailure, "another size", "bench", "study", "made", "made", "--out", "study")
}
