package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow/winnow"
)

// The layouts under which search beside a writer is reported, and search of the same index just before.
const (
	idleLayout    = "writer-idle"
	writingLayout = "writer"
)

var liveLayouts = []Layout{{Parts: 16}, {Parts: 64}, {Grown: true}}

// LiveCases names the states of a live index that [Runner.Live] measures.
func LiveCases() (names []string) {
	for _, layout := range liveLayouts {
		names = append(names, layout.String())
	}
	return append(names, writingLayout)
}

// Live measures the selected workloads on an index built in bulk and in the cases that match the
// patterns. Unless the selection names a recall, it asks for the engine's default.
func (r *Runner) Live(ctx context.Context, folder *Folder, s Selection, cases []string) (Results, error) {
	results := Results{Machine: Machine()}
	s.LatencyOnly, s.Plans = true, []string{Planner}
	err := s.each(ctx, folder, func(w *Workload) error {
		s := s
		if len(s.Recalls) == 0 {
			if s.Recalls = []float64{1}; w.HasDense() {
				s.Recalls[0] = DefaultRecall
			}
		}
		for i, layout := range append([]Layout{{}}, liveLayouts...) {
			if s.Layout = layout; i == 0 || Matches(cases, layout.String()) {
				if err := r.measure(ctx, w, s, &results); err != nil {
					return err
				}
			}
		}
		if s.BuildOnly || !Matches(cases, writingLayout) {
			return nil
		}
		return r.besideWriter(ctx, w, Trial{K: s.Ks[0], Asked: s.Recalls[0]}, &results)
	})
	return results, err
}

// The writer commits 2,000 documents a second.
const (
	writerBatch = 100
	writerEvery = 50 * time.Millisecond
)

// besideWriter times searches on a copy of the bulk index, first alone and then while one
// goroutine replaces rows with themselves, which leaves the answers as they are.
func (r *Runner) besideWriter(ctx context.Context, w *Workload, trial Trial, results *Results) error {
	kept, err := r.Open(ctx, w.Corpus, Layout{})
	if err != nil {
		return err
	}
	defer kept.Release()
	r.Log.Printf("timing %s beside a writer", w.Name)
	dir, err := r.scratch()
	if err != nil {
		return err
	}
	defer discard(dir)
	if err := kept.Backup(ctx, dir); err != nil {
		return err
	}
	live, err := winnow.Open(dir, winnow.Options{Workers: 1})
	if err != nil {
		return err
	}
	defer func() { _ = live.Close() }() // the copy is thrown away

	window := 2 * r.Limit
	docs, err := w.Corpus.spread(ctx, int(window/writerEvery+1)*writerBatch)
	if err != nil {
		return err
	}
	queries, err := w.Prepare(trial.Query())
	if err != nil {
		return err
	}
	search := Searches(ctx, live, queries)
	record := func(layout string, window time.Duration) error {
		var samples []Sample
		for end := time.Now().Add(window); len(samples) == 0 || time.Now().Before(end); {
			sample, err := search(len(samples) % len(queries))
			if err != nil {
				return err
			}
			samples = append(samples, sample)
		}
		trial.Subject, trial.Layout = kept.Build.Subject, layout
		m, err := w.Grade(trial, samples)
		results.Measurements = append(results.Measurements, m)
		return err
	}
	if _, err := PassOf(search)(len(queries), unlimited); err != nil {
		return err
	}
	if err := record(idleLayout, window/4); err != nil {
		return err
	}

	var writer errgroup.Group
	var rate float64
	writer.Go(func() (err error) {
		rate, err = writeFor(ctx, live, docs, window)
		return err
	})
	if err := errors.Join(record(writingLayout, window), writer.Wait()); err != nil {
		return err
	}
	results.Measurements[len(results.Measurements)-1].Writes = rate
	return nil
}

// writeFor commits batches on schedule, catching up after a slow one, and returns the documents
// that it managed a second.
func writeFor(ctx context.Context, ix *winnow.Index, docs []winnow.Document, window time.Duration) (float64, error) {
	batches := slices.Collect(slices.Chunk(docs, writerBatch))
	start, written := time.Now(), 0
	for i := 0; time.Since(start) < window; i++ {
		batch := batches[i%len(batches)]
		if err := ix.Put(ctx, batch...); err != nil {
			return 0, fmt.Errorf("the writer: %w", err)
		}
		written += len(batch)
		time.Sleep(time.Until(start.Add(time.Duration(i+1) * writerEvery)))
	}
	return float64(written) / time.Since(start).Seconds(), nil
}

// spread copies about n documents, evenly spaced through the corpus.
func (c *Corpus) spread(ctx context.Context, n int) (docs []winnow.Document, err error) {
	err = c.Documents(ctx, func(row int, doc winnow.Document) error {
		if row%max(c.Rows/n, 1) == 0 {
			docs = append(docs, clone(doc))
		}
		return nil
	})
	return docs, err
}

func clone(doc winnow.Document) winnow.Document {
	doc.Text, doc.Attrs, doc.Dense, doc.Sparse = maps.Clone(doc.Text), maps.Clone(doc.Attrs), maps.Clone(doc.Dense), maps.Clone(doc.Sparse)
	for field, vector := range doc.Dense {
		doc.Dense[field] = slices.Clone(vector)
	}
	for field, vector := range doc.Sparse {
		doc.Sparse[field] = winnow.Sparse{IDs: slices.Clone(vector.IDs), Weights: slices.Clone(vector.Weights)}
	}
	return doc
}
