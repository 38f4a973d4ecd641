package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// benchFlags are the options of every command that builds and times workloads.
type benchFlags struct {
	runner    bench.Runner
	workloads []string
	buildOnly bool
	profile   string
}

func (f *benchFlags) add(cmd *cobra.Command, limit time.Duration) {
	cmd.Args = arguments(1, -1)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&f.workloads, "workload", "w", f.workloads, "only the workloads that match these `PATTERNS`, such as dense,filter-*")
	flags.StringVar(&f.runner.Indexes, "indexes", "", "keep indexes in this `FOLDER`, and use those already there (default: a temporary one)")
	flags.BoolVar(&f.runner.Rebuild, "rebuild", false, "replace the kept indexes")
	flags.BoolVar(&f.buildOnly, "build-only", false, "build the indexes and time no query")
	flags.DurationVar(&f.runner.Limit, "limit", limit, "cut a pass over the queries short after this `DURATION`")
	flags.StringVar(&f.profile, "cpuprofile", "", "write a profile for go tool pprof to this `FILE`")
}

// with opens the folders, and calls do with the runner and the profile ready.
func (f *benchFlags) with(cmd *cobra.Command, dirs []string, do func([]*bench.Folder) error) (err error) {
	if f.runner.Limit <= 0 {
		return usagef("--limit must be positive")
	}
	folders := make([]*bench.Folder, len(dirs))
	for i, dir := range dirs {
		if folders[i], err = bench.OpenFolder(dir); err != nil {
			return err
		}
	}
	f.runner.Log = log.New(cmd.ErrOrStderr(), "", log.Ltime)
	if f.runner.Indexes == "" {
		if f.runner.Indexes, err = os.MkdirTemp("", "winnow-bench-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(f.runner.Indexes)) }()
	}
	if f.profile == "" {
		return do(folders)
	}
	file, err := os.Create(f.profile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = do(folders)
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

// trialFlags are the options that winnow bench shares with winnow bench live.
type trialFlags struct {
	benchFlags
	selection    bench.Selection
	format, save string
	counters     bool
}

func (f *trialFlags) add(cmd *cobra.Command) {
	f.benchFlags.add(cmd, 4*time.Second)
	flags, s := cmd.Flags(), &f.selection
	choice(cmd, &s.Split, "split", bench.Report, "the `SET` of queries", bench.Tune, bench.Report)
	flags.IntSliceVarP(&s.Ks, "k", "k", []int{10}, "the `NUMBERS` of hits to ask for")
	flags.Float64SliceVar(&s.Recalls, "recall", nil, "the `RECALLS` to ask for, with 1 for exact (default: those usual for each workload)")
	flags.Lookup("recall").DefValue = ""
	positive(cmd, &s.Queries, "queries", "only the first `N` queries")
	flags.BoolVar(&f.counters, "counters", false, "also show the mean work of a query")
	choice(cmd, &f.format, "format", "table", "the output's `FORMAT`", "table", "json")
	flags.StringVar(&f.save, "save", "", "also merge the results into this JSON `FILE`")
}

// run measures each folder, and reports what was measured even if a later part failed.
func (f *trialFlags) run(cmd *cobra.Command, dirs []string, measure func(*bench.Folder) (bench.Results, error), tables func(bench.Results) []string) error {
	s := &f.selection
	if s.Workloads, s.BuildOnly = f.workloads, f.buildOnly; len(s.Ks) == 0 || slices.Min(s.Ks) < 1 {
		return usagef("-k must be at least 1")
	}
	if slices.ContainsFunc(s.Recalls, func(r float64) bool { return !(r > 0 && r <= 1) }) {
		return usagef("--recall must be above 0 and at most 1")
	}
	var results bench.Results
	err := f.with(cmd, dirs, func(folders []*bench.Folder) error {
		for _, folder := range folders {
			found, err := measure(folder)
			if results.Merge(found); err != nil {
				return err
			}
		}
		return nil
	})
	if len(results.Builds) == 0 {
		return err
	}
	if f.save != "" {
		err = errors.Join(err, results.Save(f.save))
	}
	if f.format == "json" {
		return errors.Join(err, writeJSON(cmd.OutOrStdout(), results))
	}
	sections := append([]string{results.Machine + "\n", results.BuildTable()}, tables(results)...)
	if f.counters {
		sections = append(sections, results.CounterTable())
	}
	_, printing := fmt.Fprint(cmd.OutOrStdout(), strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), "\n"))
	return errors.Join(err, printing)
}

func benchCommand() *cobra.Command {
	var f trialFlags
	s, plans := &f.selection, append([]string{bench.Planner, bench.AllPlans}, winnow.Plans()...)
	cmd := &cobra.Command{
		Use:   "bench DIR...",
		Short: "Measure recall, latency, build time and size on workload folders",
		Long: `Index each workload of each folder and time its queries, one at a time on one thread, after a
warm-up pass. Recall is against the folder's exact answers, or else against a float64 scan.`,
		Example: `  winnow bench data
  winnow bench data --indexes kept -w dense --split tune --recall 0.9,0.95 --plan planner,regions --counters`,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if i := slices.IndexFunc(s.Plans, func(plan string) bool { return !slices.Contains(plans, plan) }); i >= 0 {
				return usagef("unknown plan %q: choose from %s", s.Plans[i], strings.Join(plans, ", "))
			}
			return f.run(cmd, dirs,
				func(folder *bench.Folder) (bench.Results, error) { return f.runner.Run(cmd.Context(), folder, *s) },
				func(r bench.Results) []string { return []string{r.LatencyTable(), r.PlannerTable()} })
		},
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&s.Plans, "plan", nil, "the `PLANS` to run (default: all for dense filters, else planner): "+strings.Join(plans, ", "))
	positive(cmd, &s.Layout.Parts, "parts", "cut the rows into `N` unmerged parts")
	flags.BoolVar(&s.Layout.Float16, "float16", false, "store vectors at half precision")
	flags.BoolVar(&s.LatencyOnly, "latency-only", false, "skip allocations and the throughput of two threads")
	cmd.AddCommand(liveCommand(), studyCommand(), generateCommand())
	return cmd
}

func liveCommand() *cobra.Command {
	var f trialFlags
	var cases []string
	cmd := &cobra.Command{
		Use:   "live DIR...",
		Short: "Measure search in many parts, after growth in small batches, and beside a writer",
		Long: `Compare an index built in bulk with the same rows in 16 and in 64 unmerged parts, and grown a
thousand rows at a time with a fifth then replaced. Then search it for twice --limit while a
writer commits 2,000 documents a second.`,
		Example: "  winnow bench live data -w dense --case parts-16,grown",
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if !slices.ContainsFunc(bench.LiveCases(), func(name string) bool { return bench.Matches(cases, name) }) {
				return usagef("no case matches %q", cases)
			}
			return f.run(cmd, dirs,
				func(folder *bench.Folder) (bench.Results, error) {
					return f.runner.Live(cmd.Context(), folder, f.selection, cases)
				},
				func(r bench.Results) []string { return []string{r.LiveTable()} })
		},
	}
	f.workloads = []string{"dense", "bm25"}
	f.add(cmd)
	cmd.Flags().StringSliceVar(&cases, "case", nil, "only the cases that match these `PATTERNS`: "+strings.Join(bench.LiveCases(), ", "))
	return cmd
}

func generateCommand() *cobra.Command {
	recipe := bench.Recipe{Rows: 100_000, Dimension: 128, Queries: 1000}
	cmd := &cobra.Command{
		Use:   "generate DIR",
		Short: "Write a workload folder of synthetic vectors, with exact answers",
		Long: `Write clustered vectors that are neither rotated nor normalised, and queries drawn unlike them.
With one seed, a smaller folder's rows are a prefix of a larger one's.`,
		Example: "  winnow bench generate made --rows 5000 --dimension 48 --metric l2",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := recipe.Check(); err != nil {
				return usageError{err}
			}
			return recipe.Write(cmd.Context(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	positive(cmd, &recipe.Rows, "rows", "make `N` rows")
	positive(cmd, &recipe.Dimension, "dimension", "give each vector `N` coordinates")
	choice(cmd, &recipe.Metric, "metric", winnow.Cosine, "the `METRIC`", "cosine", "dot", "l2")
	flags.Float64Var(&recipe.Decay, "decay", 0.5, "the `POWER` by which the spread falls from coordinate to coordinate")
	positive(cmd, &recipe.Queries, "queries", "make `N` report queries, and a fifth as many to tune on")
	flags.IntVar(&recipe.Terms, "terms", 0, "add sparse rows of `N` elements, and the hybrid and filter workloads")
	flags.Uint64Var(&recipe.Seed, "seed", 0, "the `SEED` of the random numbers")
	return cmd
}
