//go:build unix

// Command peers times Winnow beside other engines on the same workload folders. It is a module of
// its own so that their dependencies stay out of Winnow's. Run it with make bench-peers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/bench"
)

// comparison is one run's options.
type comparison struct {
	runner             bench.Runner
	tools, save        string
	systems, workloads []string
	buildLimit         time.Duration
	buildOnly          bool
}

const k = 10

func main() {
	c := comparison{runner: bench.Runner{Log: log.Default()}}
	list := func(into *[]string) func(string) error {
		return func(text string) error { *into = strings.Split(text, ","); return nil }
	}
	flag.StringVar(&c.tools, "tools", "", "the `folder` that holds the hnswlib driver and the opensearch package")
	flag.StringVar(&c.runner.Indexes, "indexes", "", "the `folder` where Winnow's indexes are kept; a peer's is kept in the workload folder")
	flag.StringVar(&c.save, "save", "", "the JSON `file` to merge the results into")
	flag.Func("system", "only these `systems`, separated by commas: Winnow, hnswlib, Lucene, bleve, coder-hnsw, chromem-go, vek-scan", list(&c.systems))
	flag.Func("workload", "only these `workloads`, separated by commas", list(&c.workloads))
	flag.DurationVar(&c.runner.Limit, "limit", 8*time.Second, "cut a pass over the queries short after this long")
	flag.DurationVar(&c.buildLimit, "build-limit", time.Minute, "leave out a Go peer whose build would take more processor time than this")
	flag.BoolVar(&c.buildOnly, "build-only", false, "build the indexes and time nothing")
	flag.Parse()
	if flag.NArg() == 0 || c.tools == "" || c.runner.Indexes == "" || c.save == "" {
		fmt.Fprintln(os.Stderr, "usage: peers -tools DIR -indexes DIR -save FILE [options] WORKLOAD_FOLDER...")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, dir := range flag.Args() {
		if err := c.folder(ctx, dir); err != nil {
			log.Fatal(err)
		}
	}
}

// folder runs all the systems on one workload before the next, so that their times are taken close together.
func (c *comparison) folder(ctx context.Context, dir string) error {
	folder, err := bench.OpenFolder(dir)
	if err != nil {
		return err
	}
	for _, name := range folder.Workloads() {
		if name == "hybrid" || strings.Contains(name, "filter-") || !bench.Matches(c.workloads, name) {
			continue
		}
		w, err := folder.Workload(ctx, name, bench.Report)
		if err != nil {
			return err
		}
		if err := w.Solve(ctx, k); err != nil {
			return err
		}
		results := bench.Results{Machine: bench.Machine()}
		if bench.Matches(c.systems, bench.Winnow) {
			s := bench.Selection{Workloads: []string{name}, Split: w.Split, Ks: []int{k}, BuildOnly: c.buildOnly, LatencyOnly: true}
			if w.HasDense() {
				s.Recalls = []float64{0.8, 0.9, 0.95, 0.99, 1}
			}
			results, err = c.runner.Run(ctx, folder, s)
		}
		for _, p := range slices.Concat(c.drivers(), goPeers) {
			if err == nil && p.serves(w) && bench.Matches(c.systems, p.name) {
				if err = c.measure(ctx, p, task{folder, w}, &results); err != nil {
					err = fmt.Errorf("%s on %s: %w", p.name, name, err)
				}
			}
		}
		fmt.Println(results.LatencyTable())
		if err := errors.Join(err, results.Save(c.save)); err != nil {
			return err
		}
	}
	return nil
}
