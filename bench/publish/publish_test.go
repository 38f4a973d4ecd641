package main

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/winnow/winnow/bench"
)

func TestCurveInterpolatesAndDoesNotExtrapolate(t *testing.T) {
	point := func(effort int, recall, micros float64) bench.Measurement {
		return bench.Measurement{Trial: bench.Trial{Effort: effort}, Recall: &recall, Latency: bench.Latency{Mean: micros}}
	}
	c := curve{point(10, 0.8, 100), point(20, 0.9, 400)}
	for recall, want := range map[float64]float64{0.5: 100, 0.85: 200, 0.9: 400} {
		if got := c.at(recall); math.Abs(got-want) > 1e-6 {
			t.Errorf("at recall %v: %v, want %v", recall, got, want)
		}
	}
	if got := c.at(0.95); !math.IsNaN(got) {
		t.Errorf("at a recall never reached: %v", got)
	}
}

func TestSpliceReplacesOnlyItsRegions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte("a\n<!-- table x -->\nstale\n<!-- end -->\nb\n<!-- table y -->\n<!-- end -->\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := splice(path, map[string]string{"x": "| $1 |\n"}); err != nil {
		t.Fatal(err)
	}
	want := "a\n<!-- table x -->\n\n| $1 |\n\n<!-- end -->\nb\n<!-- table y -->\n\nNot measured.\n\n<!-- end -->\n"
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
