package bench

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

// Runner builds indexes and times queries on them.
type Runner struct {
	// Indexes is the folder where indexes are kept from run to run.
	Indexes string
	// Rebuild replaces kept indexes, each once.
	Rebuild bool
	// Limit is the time after which a pass over the queries is cut short.
	Limit time.Duration
	// Log is told what is being done.
	Log *log.Logger

	built []string
}

// Layout is how an index is written. The zero value is one commit with default options.
type Layout struct {
	// Parts cuts the rows, in order, into that many unmerged parts.
	Parts int
	// Grown commits the rows a thousand at a time, then replaces a fifth of them likewise.
	Grown bool
	// Float16 stores vectors at half precision.
	Float16 bool
}

// String names the layout in results.
func (l Layout) String() string {
	var words []string
	if l.Parts > 0 {
		words = append(words, fmt.Sprint("parts-", l.Parts))
	}
	if l.Grown {
		words = append(words, "grown")
	}
	if l.Float16 {
		words = append(words, "float16")
	}
	return strings.Join(words, "-")
}

// Index is a kept index, open for reading.
type Index struct {
	*winnow.Index
	Dir   string
	Build Build
}

// Open opens the index of a corpus, and first builds it unless a readable one has been kept.
func (r *Runner) Open(ctx context.Context, c *Corpus, layout Layout) (*Index, error) {
	name := strings.TrimSuffix(c.Folder+"-"+c.Name+"-"+layout.String(), "-")
	ix := &Index{Dir: filepath.Join(r.Indexes, name+".winnow")}
	record := ix.Dir + ".json"
	kept := ReadJSON(record, &ix.Build) == nil && ix.Build.Stamp == c.Stamp && (!r.Rebuild || slices.Contains(r.built, name))
	if kept {
		err := ix.open()
		if err == nil {
			return ix, nil
		}
		r.Log.Printf("%s cannot be used: %v", ix.Dir, err)
	}

	r.Log.Printf("building %s", name)
	fresh, err := r.scratch()
	if err != nil {
		return nil, err
	}
	defer discard(fresh)
	if ix.Build, err = build(ctx, fresh, c, layout); err != nil {
		return nil, fmt.Errorf("building %s: %w", name, err)
	}
	if err := os.RemoveAll(ix.Dir); err != nil {
		return nil, err
	}
	if err := os.Rename(fresh, ix.Dir); err != nil {
		return nil, err
	}
	if err := WriteJSON(record, ix.Build); err != nil {
		return nil, err
	}
	r.built = append(r.built, name)
	return ix, ix.open()
}

// scratch makes an empty folder beside the kept indexes.
func (r *Runner) scratch() (string, error) {
	if err := os.MkdirAll(r.Indexes, 0o777); err != nil {
		return "", err
	}
	return os.MkdirTemp(r.Indexes, "scratch-")
}

// discard removes a scratch folder. Failing to costs only space.
func discard(dir string) { _ = os.RemoveAll(dir) }

// opens is how often an index is opened to find the median time, since one time is noisy.
const opens = 5

func (ix *Index) open() (err error) {
	var samples []Sample
	for {
		start := time.Now()
		if ix.Index, err = winnow.Open(ix.Dir, winnow.Options{ReadOnly: true, RefreshEvery: -1}); err != nil {
			return err
		}
		if samples = append(samples, Sample{Took: time.Since(start)}); len(samples) == opens {
			ix.Build.OpenMillis = LatencyOf(samples).Median / 1e3
			return nil
		}
		if err := ix.Close(); err != nil {
			return err
		}
	}
}

// Release closes an index that was only read, where failing to can lose nothing.
func (ix *Index) Release() { _ = ix.Close() }

// build writes an index. Its time includes reading the rows' files, and any merges that follow.
func build(ctx context.Context, dir string, c *Corpus, layout Layout) (Build, error) {
	b := Build{Subject: Subject{Folder: c.Folder, Rows: c.Rows, Corpus: c.Name, System: Winnow, Layout: layout.String()}, Stamp: c.Stamp}
	runtime.GC()
	watch, stop := context.WithCancel(ctx)
	defer stop()
	peak := make(chan uint64, 1)
	go func() { peak <- peakHeap(watch) }()

	start := time.Now()
	ix, err := winnow.Open(dir, winnow.Options{Dense: map[string]winnow.DenseOptions{"": {Metric: c.Metric, Float16: layout.Float16}}})
	if err != nil {
		return b, err
	}
	defer func() { _ = ix.Close() }() // after an error; the success path checks its own Close
	var options winnow.BatchOptions
	if layout.Parts > 0 {
		options.PartRows = (c.Rows + layout.Parts - 1) / layout.Parts
	}
	const grownBatch, replacedOneIn = 1000, 5
	batchRows := c.Rows
	if layout.Grown {
		batchRows = grownBatch
	}
	if b.Postings, err = put(ctx, ix, c, options, batchRows, 1); err != nil {
		return b, err
	}
	if layout.Grown {
		// The new rows equal the old, so the workload's answers still hold.
		if _, err = put(ctx, ix, c, options, batchRows, replacedOneIn); err != nil {
			return b, err
		}
	}
	if err := ix.Settle(ctx); err != nil {
		return b, err
	}
	b.Seconds = time.Since(start).Seconds()
	stop()
	info, err := ix.Info()
	if err != nil {
		return b, err
	}
	b.PeakHeap, b.Bytes, b.Parts, b.Structures = <-peak, info.Bytes, info.Parts, info.Structures
	return b, ix.Close()
}

// put commits one row in every so many, batchRows at a time, and counts their postings.
func put(ctx context.Context, ix *winnow.Index, c *Corpus, options winnow.BatchOptions, batchRows, every int) (postings int64, err error) {
	batch, pending := ix.NewBatch(options), 0
	defer func() { batch.Discard() }()
	err = c.Documents(ctx, func(row int, doc winnow.Document) error {
		if row%every != 0 {
			return nil
		}
		if pending == batchRows {
			if _, err := batch.Commit(ctx); err != nil {
				return err
			}
			batch, pending = ix.NewBatch(options), 0
		}
		for _, vector := range doc.Sparse {
			postings += int64(len(vector.Weights))
		}
		pending++
		return batch.Put(ctx, doc)
	})
	if err == nil {
		_, err = batch.Commit(ctx)
	}
	return postings, err
}

// peakHeap samples the heap, garbage included, until ctx ends.
func peakHeap(ctx context.Context) (peak uint64) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; {
		select {
		case <-tick:
		case <-ctx.Done():
		}
		metrics.Read(heap)
		peak = max(peak, heap[0].Value.Uint64())
	}
	return peak
}
