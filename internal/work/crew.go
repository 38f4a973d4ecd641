package work

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Crew is the cores that one build may use, and where it reports progress.
type Crew struct {
	// Workers is the most goroutines that run at once; zero means one.
	Workers int
	// Progress, if set, is told of each stage's advance, from one goroutine at a time.
	Progress func(stage string, done, total int)
}

// Size is the number of distinct worker numbers that Split hands out.
func (c Crew) Size() int { return max(c.Workers, 1) }

// Split calls do on consecutive ranges of at most step items that cover [0, n), and returns
// ctx's error if it was cancelled. An empty stage reports no progress. A worker's panic, such as
// a fault on a damaged mapping, is raised again in the caller, where it can be recovered.
func (c Crew) Split(ctx context.Context, stage string, n, step int, do func(worker, lo, hi int)) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex // guards done and panicked
		done     int
		panicked any
		helpers  sync.WaitGroup
	)
	run := func(worker int) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if p := recover(); p != nil {
				next.Store(int64(n))
				mu.Lock()
				defer mu.Unlock()
				panicked = p
			}
		}()
		report := func(items int) {
			mu.Lock()
			defer mu.Unlock()
			done += items
			c.Progress(stage, done, n)
		}
		for ctx.Err() == nil {
			lo := next.Add(int64(step)) - int64(step)
			if lo >= int64(n) {
				return
			}
			hi := min(int(lo)+step, n)
			do(worker, int(lo), hi)
			if c.Progress != nil && stage != "" {
				report(hi - int(lo))
			}
		}
	}
	for worker := 1; worker < c.Size() && worker*step < n; worker++ {
		helpers.Go(func() { run(worker) })
	}
	run(0)
	helpers.Wait()
	if panicked != nil {
		panic(panicked)
	}
	return ctx.Err()
}
