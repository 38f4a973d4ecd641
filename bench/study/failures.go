package study

import (
	"context"
	"fmt"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// The sweeps, as Options.Workloads and Options.Redo name them.
const (
	dimensionsName = "dimensions"
	smallPartsName = "small-parts"
)

// sweepRows caps the size at which the sweeps run, since each step builds an index.
const sweepRows = 100_000

// measureFailures runs two of the predicted failures. The third, heavy elements, is a workload.
func (s session) measureFailures(ctx context.Context, sizes []*size, study *Study) (err error) {
	at := sizes[0]
	for _, size := range sizes {
		if size.Rows <= sweepRows {
			at = size
		}
	}
	if rows := min(at.Rows, sweepRows); bench.Matches(s.Workloads, dimensionsName) {
		study.Dimensions, err = kept(s, at.Folder, dimensionsName, fmt.Sprint(rows), func() ([]Point, error) { return s.dimensions(ctx, rows) })
	}
	if err == nil && bench.Matches(s.Workloads, smallPartsName) {
		study.SmallParts, err = kept(s, at.Folder, smallPartsName, at.Digest, func() ([]Point, error) { return s.smallParts(ctx, at.folder) })
	}
	return err
}

// dimensions uses generated vectors with a flat spectrum, so that all their dimensions count.
func (s session) dimensions(ctx context.Context, rows int) (points []Point, err error) {
	for _, dimension := range []int{4, 16, 64, 256} {
		w := bench.Recipe{Rows: rows, Dimension: dimension, Metric: winnow.L2, Queries: stressQueries}.Workload("dense", bench.Report)
		w.Name = fmt.Sprint(dimension)
		found, err := s.sweepStep(ctx, w, parts, []string{scan, route, route}, []float64{1, 1, s.Target})
		if err != nil {
			return nil, err
		}
		points = append(points, found...)
	}
	return points, nil
}

func (s session) smallParts(ctx context.Context, folder *bench.Folder) (points []Point, err error) {
	for _, name := range []string{"dense", "bm25"} {
		if !slices.Contains(folder.Workloads(), name) {
			continue
		}
		w, err := folder.Workload(ctx, name, bench.Report)
		if err != nil {
			return nil, err
		}
		w.Queries = w.Queries[:min(stressQueries, len(w.Queries))]
		recall := 1.0
		if w.HasDense() {
			recall = s.Target
		}
		for _, count := range []int{1, 8, 64, 256} {
			found, err := s.sweepStep(ctx, w, count, []string{base, route}, []float64{recall, recall})
			if err != nil {
				return nil, err
			}
			points = append(points, found...)
		}
	}
	return points, nil
}

// sweepStep runs systems[i] at recalls[i] on an index of that many parts.
func (s session) sweepStep(ctx context.Context, w *bench.Workload, parts int, systems []string, recalls []float64) (points []Point, err error) {
	ix, err := s.runner.Open(ctx, w.Corpus, bench.Layout{Parts: parts})
	if err != nil {
		return nil, err
	}
	defer ix.Release()
	if s.BuildOnly {
		return nil, nil
	}
	if err := w.Solve(ctx, s.K); err != nil {
		return nil, err
	}
	for i, system := range systems {
		r, err := s.sample(ctx, ix, w, system, s.recallKnob(system, recalls[i]), len(w.Queries))
		if err != nil {
			return nil, err
		}
		points = append(points, r.Point)
	}
	return points, nil
}
