package relevance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/winnow/winnow"
)

// Searcher is an index, a snapshot or a tenant.
type Searcher interface {
	Search(ctx context.Context, query *winnow.Query, result *winnow.Result) error
}

// TuneOptions configures Tune.
type TuneOptions struct {
	// Measure is what the weights should raise.
	Measure Measure
	// HeldOut is the share of the judged queries that the fit does not see, between 0 and 1.
	HeldOut float64
	// Progress, if set, is told how far each stage has come.
	Progress func(stage string, done, total int)
}

// Trial is one choice of weights, and the mean measure that exact searches reach with it.
type Trial struct {
	Name string `json:"name"`
	// Weights follow the order of Tuning.Fields.
	Weights  []float64 `json:"weights"`
	Training float64   `json:"training"`
	HeldOut  float64   `json:"held_out"`
}

// Tuning is the result of Tune.
type Tuning struct {
	Measure string   `json:"measure"`
	Fields  []string `json:"fields"`
	// Training and HeldOut count the queries.
	Training int   `json:"training_queries"`
	HeldOut  int   `json:"held_out_queries"`
	Fitted   Trial `json:"fitted"`
	// Baselines are equal weights, and each leg alone.
	Baselines []Trial `json:"baselines"`
}

const (
	// poolDepth is the hits that each probe adds to a query's candidates. More is slower, and misses
	// fewer of the documents that only some mix of legs ranks high.
	poolDepth = 100
	// uncutDepth is the depth searched for a measure that names none, as is usual in TREC runs.
	uncutDepth = 1000
	// A step tries a leg at up to 2^octaves times more or less than its present weight.
	octaves, stepsPerOctave = 6, 3
	maxSweeps               = 8
)

// Tune fits a weight for each field that the queries' legs score, by coordinate ascent on the
// measure over pooled candidates. The split into training and held-out queries depends only on
// their ids. Every figure reported comes from real searches.
func Tune(ctx context.Context, index Searcher, queries map[string]winnow.Query, judgements Judgements, options TuneOptions) (Tuning, error) {
	t := tuner{ctx: ctx, index: index, queries: queries, judgements: judgements, TuneOptions: options}
	var ids []string
	for _, id := range slices.Sorted(maps.Keys(queries)) {
		if len(judgements[id]) > 0 {
			ids = append(ids, id)
			for _, leg := range queries[id].Legs {
				t.fields = append(t.fields, leg.Field())
			}
		}
	}
	t.fields = slices.Compact(slices.Sorted(slices.Values(t.fields)))
	if len(ids) < 2 || len(t.fields) < 2 {
		return Tuning{}, fmt.Errorf("tuning needs at least 2 judged queries and 2 legs, and has %d and %d", len(ids), len(t.fields))
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	held := min(max(int(math.Round(options.HeldOut*float64(len(ids)))), 1), len(ids)-1)
	heldOut, training := ids[:held], ids[held:]

	trials := []Trial{{Name: "fitted"}, {Name: "equal", Weights: slices.Repeat([]float64{1}, len(t.fields))}}
	for i, field := range t.fields {
		trials = append(trials, Trial{Name: field + " alone", Weights: t.alone(i)})
	}
	var err error
	if trials[0].Weights, err = t.fit(training); err != nil {
		return Tuning{}, err
	}
	for i := range trials {
		trial := &trials[i]
		var errHeld error
		trial.Training, err = t.measure(trial.Name, training, trial.Weights)
		trial.HeldOut, errHeld = t.measure(trial.Name, heldOut, trial.Weights)
		if err = cmp.Or(err, errHeld); err != nil {
			return Tuning{}, err
		}
	}
	return Tuning{options.Measure.String(), t.fields, len(training), held, trials[0], trials[1:]}, nil
}

type tuner struct {
	TuneOptions
	ctx        context.Context
	index      Searcher
	queries    map[string]winnow.Query
	judgements Judgements
	fields     []string
	// pools holds, by query and then by document, the score of each field.
	pools map[string]map[string][]float64
}

func (t *tuner) alone(field int) []float64 {
	weights := make([]float64, len(t.fields))
	weights[field] = 1
	return weights
}

func (t *tuner) place(leg winnow.Leg) int { return slices.Index(t.fields, leg.Field()) }

// search runs each query under weights.
func (t *tuner) search(stage string, ids []string, weights []float64, k int, use func(id string, hits []winnow.Hit)) error {
	var result winnow.Result
	for i, id := range ids {
		query := t.queries[id]
		query.K, query.Exact, query.Recall, query.Legs = k, true, 0, slices.Clone(query.Legs)
		for j, leg := range query.Legs {
			query.Legs[j] = leg.Weighted(weights[t.place(leg)])
		}
		if err := cmp.Or(t.index.Search(t.ctx, &query, &result), t.ctx.Err()); err != nil {
			return fmt.Errorf("query %s: %w", id, err)
		}
		if use(id, result.Hits); t.Progress != nil {
			t.Progress(stage, i+1, len(ids))
		}
	}
	return nil
}

func (t *tuner) measure(name string, ids []string, weights []float64) (mean float64, err error) {
	err = t.search("measuring "+name, ids, weights, cmp.Or(t.Measure.Depth, uncutDepth), func(id string, hits []winnow.Hit) {
		ranked := make([]Hit, len(hits))
		for i, hit := range hits {
			ranked[i] = Hit{hit.ID, hit.Score}
		}
		Sort(ranked)
		mean += t.Measure.Score(ranked, t.judgements[id]) / float64(len(ids))
	})
	return mean, err
}

// pool adds each query's best hits under weights to its candidates, and returns the mean fall in
// score from the first of them to the last.
func (t *tuner) pool(ids []string, weights []float64) (spread float64, err error) {
	err = t.search("gathering candidates", ids, weights, max(poolDepth, t.Measure.Depth), func(id string, hits []winnow.Hit) {
		if t.pools[id] == nil {
			t.pools[id] = map[string][]float64{}
		}
		for _, hit := range hits {
			scores := make([]float64, len(t.fields))
			for j, leg := range t.queries[id].Legs {
				scores[t.place(leg)] += hit.Legs[j]
			}
			t.pools[id][hit.ID] = scores
		}
		if len(hits) > 0 {
			spread += (hits[0].Score - hits[len(hits)-1].Score) / float64(len(ids))
		}
	})
	return spread, err
}

func (t *tuner) fit(ids []string) ([]float64, error) {
	t.pools = map[string]map[string][]float64{}
	// Legs differ in scale by orders of magnitude, so start where each moves the ranking as much.
	weights := make([]float64, len(t.fields))
	for i := range weights {
		spread, err := t.pool(ids, t.alone(i))
		if err != nil {
			return nil, err
		}
		weights[i] = 1 / cmp.Or(spread, 1)
	}
	for range maxSweeps {
		if _, err := t.pool(ids, weights); err != nil {
			return nil, err
		}
		if !t.sweep(ids, weights) {
			break
		}
	}
	largest := slices.Max(weights)
	for i, weight := range weights { // three digits say more than judgements can tell
		weights[i], _ = strconv.ParseFloat(strconv.FormatFloat(weight/largest, 'g', 3, 64), 64)
	}
	return weights, nil
}

// sweep improves each weight in turn, and reports whether any moved. It tries small steps first,
// so that among equals the nearest wins.
func (t *tuner) sweep(ids []string, weights []float64) (moved bool) {
	best := t.estimate(ids, weights)
	for i, start := range weights {
		chosen := start
		for step := 1; step <= octaves*stepsPerOctave && t.ctx.Err() == nil; step++ {
			factor := math.Exp2(float64(step) / stepsPerOctave)
			for _, weights[i] = range []float64{start * factor, start / factor} {
				if score := t.estimate(ids, weights); score > best {
					best, chosen, moved = score, weights[i], true
				}
			}
		}
		weights[i] = chosen
	}
	return moved
}

// estimate sums the measure over queries, ranking only their candidates.
func (t *tuner) estimate(ids []string, weights []float64) (sum float64) {
	var ranked []Hit
	for _, id := range ids {
		ranked = ranked[:0]
		for doc, scores := range t.pools[id] {
			hit := Hit{ID: doc}
			for i, score := range scores {
				hit.Score += weights[i] * score
			}
			ranked = append(ranked, hit)
		}
		Sort(ranked)
		sum += t.Measure.Score(ranked, t.judgements[id])
	}
	return sum
}
