//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// task is a workload, with the folder that it came from.
type task struct {
	folder *bench.Folder
	*bench.Workload
}

// peer is another engine.
type peer struct {
	name   string
	serves func(*bench.Workload) bool
	// index names the file or folder, within the workload folder, that build writes and open
	// reads. WORKLOAD in it stands for the workload's name. An exhaustive peer has none.
	index string
	build func(ctx context.Context, t task, path string) error
	open  func(ctx context.Context, t task, path string) (engine, error)
	// growth is the ratio between the efforts tried, or zero if there is no effort to set.
	growth float64
	// warmUp is how long the peer runs before any pass counts, for one that compiles as it goes.
	warmUp time.Duration
}

// engine is an open peer.
type engine struct {
	pass  func(effort int) bench.Pass
	close func() error
}

// The dense peers are all set up for cosine.
func servesDense(w *bench.Workload) bool { return w.HasDense() && w.Corpus.Metric == winnow.Cosine }
func servesText(w *bench.Workload) bool  { return w.Queries[0].Legs[0].Text != "" }
func servesSparse(w *bench.Workload) bool {
	return !w.HasDense() && !servesText(w)
}

// The sweep of efforts ends at the first to reach enoughRecall, or at maxEffort.
const (
	enoughRecall = 0.993
	maxEffort    = 2000
)

func (c *comparison) measure(ctx context.Context, p peer, t task, results *bench.Results) (err error) {
	build := bench.Build{Subject: bench.Subject{Folder: t.Corpus.Folder, Rows: t.Corpus.Rows, Corpus: t.Corpus.Name, System: p.name}}
	path := t.folder.Path(strings.Replace(p.index, "WORKLOAD", t.Name, 1))
	if p.build != nil {
		if build, err = c.keep(ctx, p, t, path, build); err != nil {
			return err
		}
		results.Builds = append(results.Builds, build)
	}
	if build.LeftOut != "" || c.buildOnly {
		return nil
	}
	c.runner.Log.Printf("timing %s on %s", p.name, t.Name)
	e, err := p.open(ctx, t, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.close()) }()
	runtime.GC()
	for end := time.Now().Add(p.warmUp); time.Now().Before(end); {
		if _, err := e.pass(0)(len(t.Queries), time.Until(end)); err != nil {
			return err
		}
	}
	trial, limit := bench.Trial{Subject: build.Subject, K: k}, c.runner.Limit
	if p.index == "" {
		limit /= 4 // a scan takes the same time for every query, so a few are enough
	}
	if p.growth > 0 {
		trial.Effort = k
	}
	for ; trial.Effort <= maxEffort; trial.Effort = int(float64(trial.Effort) * p.growth) {
		samples, err := e.pass(trial.Effort).Time(len(t.Queries), limit)
		if err != nil {
			return err
		}
		m, err := t.Grade(trial, samples)
		if err != nil {
			return err
		}
		if results.Measurements = append(results.Measurements, m); p.growth == 0 || *m.Recall >= enoughRecall {
			break
		}
	}
	return nil
}

var errTooSlow = errors.New("too slow")

// keep builds a peer's index unless it is there, or was already found too slow under this limit.
func (c *comparison) keep(ctx context.Context, p peer, t task, path string, build bench.Build) (bench.Build, error) {
	record, tooSlow := path+".json", fmt.Sprintf("the build would take over %.0f core-seconds", c.buildLimit.Seconds())
	if err := bench.ReadJSON(record, &build); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return build, err
	}
	if build.LeftOut == tooSlow {
		return build, nil
	}
	build.LeftOut = ""
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		c.runner.Log.Printf("building %s", path)
		partial, start := path+".partial", processorTime()
		if err := os.RemoveAll(partial); err != nil {
			return build, err
		}
		switch err := p.build(ctx, c.limited(t, start), partial); {
		case errors.Is(err, errTooSlow):
			build.LeftOut = tooSlow
			return build, errors.Join(os.RemoveAll(partial), bench.WriteJSON(record, build))
		case err != nil:
			return build, err
		}
		build.CoreSeconds = (processorTime() - start).Seconds()
		if err := errors.Join(bench.WriteJSON(record, build), os.Rename(partial, path)); err != nil {
			return build, err
		}
	}
	err := filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			build.Bytes += info.Size()
		}
		return err
	})
	return build, err
}

// limited makes the task's rows end in errTooSlow once the pace so far would pass the build limit.
// No peer speeds up as its index grows, so the full build would have passed it too.
func (c *comparison) limited(t task, start time.Duration) task {
	w, corpus := *t.Workload, *t.Corpus
	w.Corpus = &corpus
	corpus.Each = func(ctx context.Context, yield func(int, winnow.Document) error) error {
		return t.Corpus.Each(ctx, func(row int, doc winnow.Document) error {
			if row%1000 == 999 {
				spent := processorTime() - start
				if spent > c.buildLimit/20 && spent.Seconds()*float64(corpus.Rows)/float64(row) > c.buildLimit.Seconds() {
					return errTooSlow
				}
			}
			return yield(row, doc)
		})
	}
	return task{t.folder, &w}
}

// processorTime is what this process and its finished children have used. Unlike wall time, it
// holds for an index that was built while the machine did other work.
func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // fails only for a bad argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
