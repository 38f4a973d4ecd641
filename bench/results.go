package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"
	"gonum.org/v1/gonum/stat"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/cpu"
)

// Winnow is this engine's name as a system.
const Winnow = "Winnow"

// Results is what one or more runs measured.
type Results struct {
	Machine      string        `json:"machine"`
	Builds       []Build       `json:"builds"`
	Measurements []Measurement `json:"measurements"`
}

// Machine describes the hardware and the build of this program.
func Machine() string {
	return fmt.Sprintf("%s, %d cores, %s kernels, %s on %s/%s",
		cpuid.CPU.BrandName, runtime.NumCPU(), cpu.Active(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// Subject names an index.
type Subject struct {
	Folder string `json:"folder"`
	Rows   int    `json:"rows"`
	Corpus string `json:"corpus"`
	System string `json:"system"`
	// Layout is empty for an index built in bulk with default options.
	Layout string `json:"layout,omitempty"`
}

// Build is what an index cost.
type Build struct {
	Subject
	Stamp string `json:"stamp,omitempty"`
	// Seconds is wall time, and CoreSeconds processor time. Either is zero if it is not known.
	Seconds     float64 `json:"seconds,omitempty"`
	CoreSeconds float64 `json:"core_seconds,omitempty"`
	PeakHeap    uint64  `json:"peak_heap,omitempty"`
	Bytes       int64   `json:"bytes,omitempty"`
	Postings    int64   `json:"postings,omitempty"`
	Parts       int     `json:"parts,omitempty"`
	// Structures splits Bytes by what they hold.
	Structures map[string]int64 `json:"structures,omitempty"`
	// OpenMillis is the time to open the index from the page cache, and FirstMillis that of the
	// first search after it.
	OpenMillis  float64 `json:"open_millis,omitempty"`
	FirstMillis float64 `json:"first_millis,omitempty"`
	// LeftOut says why there is no index.
	LeftOut string `json:"left_out,omitempty"`
}

// Trial names a measurement.
type Trial struct {
	Subject
	Workload string `json:"workload"`
	Split    string `json:"split"`
	K        int    `json:"k"`
	// Asked is the recall asked of Winnow, with 1 for exact, and Effort is a peer's own knob.
	Asked  float64 `json:"asked,omitempty"`
	Effort int     `json:"effort,omitempty"`
	// Forced is the plan that was forced, if any.
	Forced string `json:"forced,omitempty"`
}

// Measurement is the outcome of a trial.
type Measurement struct {
	Trial
	// Queries counts those timed.
	Queries int `json:"queries"`
	// Recall is the mean recall at K. It is nil for a workload with no answers.
	Recall *float64 `json:"recall,omitempty"`
	// Short counts the answers with too few hits, and Ineligible the hits that fail their filter.
	Short      int `json:"short"`
	Ineligible int `json:"ineligible"`
	Latency
	// Allocs is the allocations a search, and TwoThreads the throughput of two threads over that
	// of one. They were measured if TwoThreads is not zero.
	Allocs     float64 `json:"allocs,omitempty"`
	TwoThreads float64 `json:"two_threads,omitempty"`
	// Writes is the documents a second that a writer committed meanwhile.
	Writes float64 `json:"writes,omitempty"`
	// Plans counts the queries by the plan that ran, and Counters has their mean work.
	Plans    map[string]int     `json:"plans,omitempty"`
	Counters map[string]float64 `json:"counters,omitempty"`
}

// Latency summarises query times, in microseconds.
type Latency struct {
	Mean   float64 `json:"mean_micros"`
	Median float64 `json:"median_micros"`
	P99    float64 `json:"p99_micros"`
}

// LatencyOf summarises samples, of which there must be one at least.
func LatencyOf(samples []Sample) Latency {
	micros := make([]float64, len(samples))
	for i, sample := range samples {
		micros[i] = sample.Took.Seconds() * 1e6
	}
	slices.Sort(micros)
	return Latency{stat.Mean(micros, nil), stat.Quantile(0.5, stat.Empirical, micros, nil), stat.Quantile(0.99, stat.Empirical, micros, nil)}
}

// Counters names the work that stats counts.
func Counters(stats winnow.Stats) map[string]float64 {
	counters := map[string]float64{
		"parts": float64(stats.Parts), "parts_total": float64(stats.PartsTotal),
		"regions": float64(stats.Regions), "regions_total": float64(stats.RegionsTotal),
		"granules": float64(stats.Granules), "granules_total": float64(stats.GranulesTotal),
		"summaries": float64(stats.Summaries), "distances": float64(stats.Distances), "rescored": float64(stats.Rescored),
		"adjacency": float64(stats.Adjacency), "predicates": float64(stats.Predicates), "bytes": float64(stats.Bytes),
	}
	for _, blocks := range stats.Blocks {
		counters["decoded"] += float64(blocks.Decoded)
		counters["decoded."+blocks.Type] += float64(blocks.Decoded)
		counters["skipped."+blocks.Type] += float64(blocks.Skipped)
	}
	return counters
}

// Grade checks and summarises samples, which follow the workload's queries round and round. The
// trial needs its subject and settings; the workload supplies the rest.
func (w *Workload) Grade(trial Trial, samples []Sample) (Measurement, error) {
	trial.Workload, trial.Split = w.Name, w.Split
	m := Measurement{Trial: trial, Queries: len(samples), Latency: LatencyOf(samples), Plans: map[string]int{}, Counters: map[string]float64{}}
	eligible, err := w.eligible()
	if err != nil {
		return m, err
	}
	var recall float64
	for i, sample := range samples {
		q := i % len(w.Queries)
		if w.Answers != nil {
			recall += w.Recall(q, trial.K, sample.Hits)
			if len(sample.Hits) < min(trial.K, len(w.Answers[q])) {
				m.Short++
			}
		}
		for _, hit := range sample.Hits {
			if !eligible[q](hit.Row) {
				m.Ineligible++
			}
		}
		if sample.Plan != "" {
			m.Plans[sample.Plan]++
			for name, count := range Counters(sample.Stats) {
				m.Counters[name] += count
			}
		}
	}
	for name := range m.Counters {
		m.Counters[name] /= float64(len(samples))
	}
	if w.Answers != nil {
		m.Recall = new(recall / float64(len(samples)))
	}
	return m, nil
}

// Merge adds newer results, which replace those of the same index or trial.
func (r *Results) Merge(newer Results) {
	r.Machine = newer.Machine
	r.Builds = upsert(r.Builds, newer.Builds, func(b Build) Subject { return b.Subject })
	r.Measurements = upsert(r.Measurements, newer.Measurements, func(m Measurement) Trial { return m.Trial })
}

func upsert[T any, K comparable](list, newer []T, key func(T) K) []T {
	for _, item := range newer {
		if i := slices.IndexFunc(list, func(old T) bool { return key(old) == key(item) }); i >= 0 {
			list[i] = item
		} else {
			list = append(list, item)
		}
	}
	return list
}

// Save merges the results into those in a JSON file, which need not exist. It refuses a file from
// another machine, whose times could not be compared with these.
func (r Results) Save(path string) error {
	saved := Results{Machine: r.Machine}
	if err := ReadJSON(path, &saved); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if saved.Machine != r.Machine {
		return fmt.Errorf("%s holds results from %q, not from %q: remove it or name another file", path, saved.Machine, r.Machine)
	}
	saved.Merge(r)
	return WriteJSON(path, saved)
}

// ReadJSON reads a file into value.
func ReadJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// WriteJSON writes value to a file, and makes its folder if need be.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
