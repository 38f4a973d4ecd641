package bench

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow/winnow"
)

// Sample is one timed query. Only Winnow fills Plan and Stats.
type Sample struct {
	Took  time.Duration
	Hits  []Hit
	Plan  string
	Stats winnow.Stats
}

// Pass runs the first count queries in order on one thread. It stops early once they have taken
// limit between them, but runs at least one.
type Pass func(count int, limit time.Duration) ([]Sample, error)

// PassOf makes a Pass from a function that runs and times one query.
func PassOf(search func(q int) (Sample, error)) Pass {
	return func(count int, limit time.Duration) ([]Sample, error) {
		samples := make([]Sample, 0, count)
		for spent := time.Duration(0); len(samples) < count && spent <= limit; {
			sample, err := search(len(samples))
			if err != nil {
				return nil, fmt.Errorf("query %d: %w", len(samples), err)
			}
			samples, spent = append(samples, sample), spent+sample.Took
		}
		return samples, nil
	}
}

// Searches returns a function that runs and times one of the queries, for [PassOf].
func Searches(ctx context.Context, ix *winnow.Index, queries []winnow.Query) func(q int) (Sample, error) {
	var result winnow.Result
	return func(q int) (Sample, error) {
		start := time.Now()
		err := ix.Search(ctx, &queries[q], &result)
		sample := Sample{Took: time.Since(start), Plan: result.Plan, Stats: result.Stats}
		if err != nil {
			return sample, err
		}
		sample.Stats.Blocks, sample.Hits = slices.Clone(result.Stats.Blocks), make([]Hit, len(result.Hits))
		for i, hit := range result.Hits {
			sample.Hits[i].Score = hit.Score
			if sample.Hits[i].Row, err = strconv.Atoi(hit.ID); err != nil {
				return sample, err
			}
		}
		return sample, ctx.Err()
	}
}

const (
	// timedPasses trades a run's length for its chance of a pass that nothing disturbed.
	timedPasses = 3
	unlimited   = time.Duration(math.MaxInt64)
)

// Time warms up with one pass, then returns the fastest of up to three more. A slow engine gets
// fewer passes and fewer queries, so that the whole takes about twice limit at most.
func (pass Pass) Time(count int, limit time.Duration) ([]Sample, error) {
	if _, err := pass(1, limit); err != nil { // may pay for reading the index, which must not cut the warm-up short
		return nil, err
	}
	samples, err := pass(count, limit)
	var best []Sample
	for i, spent := 0, time.Duration(0); err == nil && i < timedPasses && spent <= limit/2; i++ {
		samples, err = pass(len(samples), unlimited)
		if spent += total(samples); best == nil || total(samples) < total(best) {
			best = samples
		}
	}
	return best, err
}

func total(samples []Sample) (took time.Duration) {
	for _, sample := range samples {
		took += sample.Took
	}
	return took
}

// Each thread searches for throughputTime, or for throughputRounds of the queries if that is
// sooner. More of either is steadier.
const (
	throughputTime   = 300 * time.Millisecond
	throughputRounds = 30
)

// throughput gives the searches a second of that many threads, and the allocations of a search.
func throughput(ctx context.Context, ix *winnow.Index, queries []winnow.Query, threads, searches int) (rate, allocs float64, err error) {
	results := make([]winnow.Result, threads)
	run := func(searches int) error {
		var group errgroup.Group
		for thread := range threads {
			group.Go(func() error {
				// Threads start apart, so that one does not fill the shared cache for another.
				for i := range searches {
					if err := ix.Search(ctx, &queries[(i+thread*len(queries)/threads)%len(queries)], &results[thread]); err != nil {
						return err
					}
				}
				return nil
			})
		}
		return group.Wait()
	}
	if err := run(min(searches, len(queries))); err != nil { // grows each thread's scratch memory
		return 0, 0, err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	err = run(searches)
	took := time.Since(start)
	runtime.ReadMemStats(&after)
	done := float64(threads * searches)
	// Rounded down as by package testing, since starting the threads allocates.
	return done / took.Seconds(), math.Floor(float64(after.Mallocs-before.Mallocs) / done), err
}
