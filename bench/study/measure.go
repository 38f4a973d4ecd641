package study

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// costs holds a value for each query, by counter.
type costs map[string][]float64

// The counters that the study adds to the engine's.
const (
	correctCounter = "correct"
	recallCounter  = "recall"
	microsCounter  = "micros"
)

// run is one system's samples on one workload.
type run struct {
	Point
	Costs costs
}

// cell is all that is measured for one workload at one size.
type cell struct {
	Runs          []run
	Curves        []Point
	Traits        costs // what the queries are stratified by
	AnswerSeconds float64
}

const (
	granuleRows = 64
	// patience multiplies the time limit for every system but the scan, whose cost barely
	// varies, so that they get through all the queries.
	patience = 5
	// curveQueries trades the smoothness of a curve for the study's length.
	curveQueries = 250
)

// curveRecalls start lower for base, which overshoots: each of its parts aims at the recall alone.
var curveRecalls = map[string][]float64{base: {0.2, 0.5, 0.8, 0.95}, route: {0.8, 0.9, 0.95, 0.99}}

func (s session) measure(ctx context.Context, j job) (c cell, err error) {
	w := j.report
	ix, err := s.runner.Open(ctx, w.Corpus, bench.Layout{Parts: parts})
	if err != nil {
		return c, err
	}
	defer ix.Release()
	if s.BuildOnly {
		return c, nil
	}
	s.runner.Log.Printf("studying %s on %s", w.Name, ix.Dir)
	for _, split := range []*bench.Workload{j.tune, w} {
		if start := time.Now(); split != nil && split.Depth <= s.K {
			if err := split.Solve(ctx, s.K+1); err != nil { // one more, for the margin
				return c, err
			}
			c.AnswerSeconds += time.Since(start).Seconds()
		}
	}

	var knobs []knob
	for _, system := range j.systems {
		k := s.fixedKnob(system, w)
		if j.tune != nil && (system == base || system == route) {
			if k, err = s.tune(ctx, ix, j.tune, system); err != nil {
				return c, err
			}
		}
		r, err := s.sample(ctx, ix, w, system, k, len(w.Queries))
		if err != nil {
			return c, err
		}
		c.Runs, knobs = append(c.Runs, r), append(knobs, k)
	}
	if j.curves {
		for _, system := range []string{base, route} {
			for _, recall := range curveRecalls[system] {
				r, err := s.sample(ctx, ix, w, system, s.recallKnob(system, recall), min(curveQueries, len(w.Queries)))
				if err != nil {
					return c, err
				}
				c.Curves = append(c.Curves, r.Point)
			}
		}
	}
	if j.main || w.Name == typesName {
		if c.Traits, err = s.traits(ctx, w); err != nil {
			return c, err
		}
	}
	for i, system := range j.systems {
		if j.main && system != oracle {
			if c.Runs[i].Cold, err = s.cold(ctx, ix, w, knobs[i]); err != nil {
				return c, err
			}
		}
	}
	return c, nil
}

// sample runs the first count queries warm, and records what each cost.
func (s session) sample(ctx context.Context, ix *bench.Index, w *bench.Workload, system string, k knob, count int) (run, error) {
	queries, err := w.Prepare(k.query)
	if err != nil {
		return run{}, err
	}
	var samples []bench.Sample
	switch pass := bench.PassOf(bench.Searches(ctx, ix.Index, queries)); system {
	case oracle:
		samples, err = locate(ctx, ix, w, queries)
	case scan:
		samples, err = pass.Time(count, s.runner.Limit)
	default:
		samples, err = pass.Time(count, patience*s.runner.Limit)
	}
	if err != nil {
		return run{}, err
	}
	c := s.costsOf(w, samples)
	p := Point{
		Workload: w.Name, System: system, Rows: w.Corpus.Rows, Knob: k.name, TuneRecall: k.recall, Queries: len(samples),
		Means: map[string]float64{}, PerCorrect: map[string]float64{}, Warm: bench.LatencyOf(samples),
	}
	for name, values := range c {
		p.Means[name] = mean(values)
	}
	for _, name := range fitted {
		p.PerCorrect[name] = mean(c.perCorrect(name))
	}
	return run{p, c}, nil
}

func (s session) costsOf(w *bench.Workload, samples []bench.Sample) costs {
	c := costs{}
	for q, sample := range samples {
		counters := bench.Counters(sample.Stats)
		correct, _ := w.Correct(q, s.K, sample.Hits)
		counters[correctCounter], counters[recallCounter] = float64(correct), w.Recall(q, s.K, sample.Hits)
		counters[microsCounter] = sample.Took.Seconds() * 1e6
		for name, value := range counters {
			if c[name] == nil {
				c[name] = make([]float64, len(samples))
			}
			c[name][q] = value
		}
	}
	return c
}

// perCorrect divides each query's cost by its correct answers. A query with none pays in full.
func (c costs) perCorrect(counter string) []float64 {
	divided := make([]float64, len(c[counter]))
	for q, cost := range c[counter] {
		divided[q] = cost / max(c[correctCounter][q], 1)
	}
	return divided
}

// locate gives what the oracle would open: the parts and granules of the true answers. It would
// touch only the float32 values of those rows that meet the query's.
func locate(ctx context.Context, ix *bench.Index, w *bench.Workload, queries []winnow.Query) ([]bench.Sample, error) {
	samples := make([]bench.Sample, len(queries))
	var result winnow.Result
	for q, query := range queries {
		sample := &samples[q]
		sample.Hits = w.Answers[q][:min(query.K, len(w.Answers[q]))]
		var ids []string
		for _, hit := range sample.Hits {
			ids = append(ids, strconv.Itoa(hit.Row))
		}
		query.Filter = winnow.IDs(ids...)
		if err := ix.Search(ctx, &query, &result); err != nil {
			return nil, err
		}
		if len(result.Hits) != len(ids) {
			return nil, errors.New("the true answers of query " + strconv.Itoa(q) + " are not all in the index")
		}
		values := 0
		for _, leg := range w.Queries[q].Legs {
			values += len(leg.Dense) + len(leg.Sparse.IDs)
		}
		parts, granules := map[int]bool{}, map[[2]int]bool{}
		for _, hit := range result.Hits {
			parts[hit.Part], granules[[2]int{hit.Part, hit.Row / granuleRows}] = true, true
		}
		sample.Stats = winnow.Stats{
			Parts: len(parts), PartsTotal: result.Stats.PartsTotal, Granules: len(granules), GranulesTotal: result.Stats.GranulesTotal,
			Bytes: int64(len(ids) * values * 4),
		}
	}
	return samples, nil
}

// The traits that queries are stratified by.
const (
	candidatesTrait = "candidates"
	marginTrait     = "margin"
	typesTrait      = "basis types"
)

// traits gives each query's summed posting-list lengths and its gap between ranks k and k+1, or
// in the workload made for it, its number of basis types.
func (s session) traits(ctx context.Context, w *bench.Workload) (costs, error) {
	traits := costs{}
	if w.Name == typesName {
		for _, query := range w.Queries {
			traits[typesTrait] = append(traits[typesTrait], float64(len(query.Legs)))
		}
		return traits, nil
	}
	for _, answer := range w.Answers {
		var margin float64
		if len(answer) > s.K {
			margin = answer[s.K-1].Score - answer[s.K].Score
		}
		traits[marginTrait] = append(traits[marginTrait], margin)
	}
	if w.HasDense() {
		return traits, nil // every row is a candidate
	}
	field, lengths := w.Queries[0].Legs[0].Field, map[uint32]int{}
	err := w.Corpus.Each(ctx, func(_ int, doc winnow.Document) error {
		for _, element := range doc.Sparse[field].IDs {
			lengths[element]++
		}
		return nil
	})
	for _, query := range w.Queries {
		candidates := 0
		for _, element := range query.Legs[0].Sparse.IDs {
			candidates += lengths[element]
		}
		traits[candidatesTrait] = append(traits[candidatesTrait], float64(candidates))
	}
	return traits, err
}

// coldQueries is the most queries run cold, each of which waits for the device.
const coldQueries = 100

// cold drops the index from memory before each query. It gives nil where that cannot be done.
func (s session) cold(ctx context.Context, kept *bench.Index, w *bench.Workload, k knob) (*Cold, error) {
	queries, err := w.Prepare(k.query)
	if err != nil {
		return nil, err
	}
	ix, err := winnow.Open(kept.Dir, winnow.Options{ReadOnly: true, RefreshEvery: -1, Residency: winnow.OnDemand})
	if err != nil {
		return nil, err
	}
	defer func() { _ = ix.Close() }() // it was only read
	search := bench.Searches(ctx, ix, queries)
	if _, err := search(0); err != nil { // the process is warm, and only the pages are cold
		return nil, err
	}
	var read int64
	samples, err := bench.PassOf(func(q int) (bench.Sample, error) {
		if err := evict(kept.Dir); err != nil {
			return bench.Sample{}, err
		}
		before := deviceBytes()
		sample, err := search(q)
		read += deviceBytes() - before
		return sample, err
	})(min(coldQueries, len(queries)), s.runner.Limit)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &Cold{Queries: len(samples), DeviceBytes: float64(read) / float64(len(samples)), Latency: bench.LatencyOf(samples)}, nil
}
