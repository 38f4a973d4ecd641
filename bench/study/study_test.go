package study

import (
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

func TestStudy(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	var folders []*bench.Folder
	for _, rows := range []int{4096, 1024} {
		dir := filepath.Join(t.TempDir(), fmt.Sprint(rows))
		check(bench.Recipe{Rows: rows, Dimension: 16, Metric: winnow.Cosine, Decay: 0.5, Queries: 30, Terms: 8}.Write(t.Context(), dir))
		folder, err := bench.OpenFolder(dir)
		check(err)
		folders = append(folders, folder)
	}
	runner := &bench.Runner{Indexes: t.TempDir(), Limit: 20 * time.Millisecond, Log: log.New(io.Discard, "", 0)}
	options := Options{K: 10, Target: 0.95, Workloads: []string{"dense", "bm25", "filter-topics", "types", "flat*", "dimensions"}}
	study, err := Run(t.Context(), runner, folders, options)
	check(err)

	for _, p := range study.Points {
		exact := p.System == scan || p.System == oracle || p.Workload == typesName || p.Workload == flatName
		if exact && p.Means[recallCounter] != 1 || p.Means["parts_total"] != parts || p.System == oracle && p.OracleRatio > 1.001 {
			t.Errorf("%+v", p)
		}
		if tuned := study.isMain(p.Workload) && !exact; tuned && p.TuneRecall < options.Target {
			t.Errorf("%s on %s was tuned to a recall of %v", p.System, p.Workload, p.TuneRecall)
		}
	}
	if e := study.exponent(Point{Workload: "dense", System: scan}, "granules", false, false); math.Abs(e.Alpha-1) > 0.01 {
		t.Errorf("a scan's granules grow as %v", e)
	}

	out := t.TempDir()
	check(study.Write(out))
	for name, want := range map[string]string{"study.json": `"fits": [`, "report.md": "](bytes.svg)", "bytes.svg": "<svg", "recall.svg": "<svg"} {
		text, err := os.ReadFile(filepath.Join(out, name))
		if check(err); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}

	options.Redo = []string{"nothing"}
	again, err := Run(t.Context(), runner, folders, options)
	if check(err); !reflect.DeepEqual(again, study) {
		t.Error("kept samples gave another study")
	}
}
