package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow"
)

// Recipe describes generated data. With one seed, a smaller corpus is a prefix of a larger.
//
// The vectors lie in clusters within topics of unequal sizes. The spread of coordinate d falls as
// (d+1)^-Decay and is not rotated away; the mean is not zero, and lengths vary. A query lies
// between two clusters, is shifted from the rows, and has noise of a flatter spectrum.
type Recipe struct {
	Rows      int           `json:"rows"`
	Dimension int           `json:"dimension"`
	Metric    winnow.Metric `json:"metric"`
	Decay     float64       `json:"decay"`
	// Queries is the size of the report split. The tune split has a fifth as many.
	Queries int    `json:"queries"`
	Seed    uint64 `json:"seed"`
	// Terms, if positive, adds the bm25, hybrid and filter workloads, with that many elements a
	// row drawn from a Zipf law.
	Terms int `json:"terms,omitempty"`
}

const (
	topics, clustersPerTopic = 50, 40
	buckets                  = 1000
	vocabulary               = 1 << 17
	queryTerms               = 5
	// clusterSpread and noiseSpread are relative to the spread of topics. Raising them blurs the
	// clusters, and makes search harder.
	clusterSpread, noiseSpread = 0.8, 1.6
)

// The streams of random numbers, so that each thing drawn is independent of the others' sizes.
const (
	centreStream = iota
	clusterStream
	denseStream
	sparseStream
	bucketStream
	tuneStream
	reportStream
)

func (r Recipe) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(r.Seed, stream)) }

// Check reports whether the recipe can be followed.
func (r Recipe) Check() error {
	const maxDimension, maxTerms, maxQueries = 1 << 16, 1 << 12, 1 << 20
	switch {
	case r.Rows < 1 || r.Rows > math.MaxInt32:
		return fmt.Errorf("rows must be from 1 to %d", math.MaxInt32)
	case r.Dimension < 1 || r.Dimension > maxDimension:
		return fmt.Errorf("the dimension must be from 1 to %d", maxDimension)
	case r.Queries < 1 || r.Queries > maxQueries:
		return fmt.Errorf("queries must be from 1 to %d", maxQueries)
	case r.Terms < 0 || r.Terms > maxTerms:
		return fmt.Errorf("terms must be from 0 to %d", maxTerms)
	case !(r.Decay >= 0):
		return fmt.Errorf("the decay must not be negative")
	case !slices.Contains([]winnow.Metric{winnow.Cosine, winnow.Dot, winnow.L2}, r.Metric):
		return fmt.Errorf("unknown metric %q: want cosine, dot or l2", r.Metric)
	}
	return nil
}

// space is the shape that rows and queries are drawn from.
type space struct {
	spread, shift []float64
	centres       [][]float64
}

func (r Recipe) space() space {
	random := r.random(centreStream)
	around := func(centre []float64, spread float64) []float64 {
		point := slices.Clone(centre)
		for d := range point {
			point[d] += spread * random.NormFloat64()
		}
		return point
	}
	origin := make([]float64, r.Dimension)
	s, mean := space{shift: around(origin, 0.5)}, around(origin, 0.7)
	for d := range r.Dimension {
		s.spread = append(s.spread, math.Pow(float64(d+1), -r.Decay))
	}
	for range topics {
		topic := around(mean, 1)
		for range clustersPerTopic {
			s.centres = append(s.centres, around(topic, clusterSpread))
		}
	}
	return s
}

// drawCluster favours the early topics, so that sizes differ.
func drawCluster(random *rand.Rand) int {
	return int(math.Pow(random.Float64(), 1.5) * topics * clustersPerTopic)
}

// drawTerms fills vector with distinct elements, each weighted by its rarity as under BM25.
func drawTerms(random *rand.Rand, vector winnow.Sparse) {
	for i := 0; i < len(vector.IDs); {
		element := uint32(math.Pow(vocabulary, random.Float64())) - 1
		if !slices.Contains(vector.IDs[:i], element) {
			vector.IDs[i], i = element, i+1
		}
	}
	slices.Sort(vector.IDs)
	for i, element := range vector.IDs {
		vector.Weights[i] = float32(math.Log(float64(element)+1.5) * (0.7 + 0.3*random.ExpFloat64()))
	}
}

func newSparse(n int) winnow.Sparse {
	return winnow.Sparse{IDs: make([]uint32, n), Weights: make([]float32, n)}
}

// corpus generates the rows of the dense, bm25 or hybrid corpus as they are asked for.
func (r Recipe) corpus(name string) *Corpus {
	c := &Corpus{
		Folder: fmt.Sprintf("generated-%dx%d-%s", r.Rows, r.Dimension, r.Metric),
		Name:   name, Stamp: fmt.Sprint(r), Rows: r.Rows, Metric: r.Metric,
	}
	if r.Terms > 0 {
		topic, bucket := make([]int64, r.Rows), make([]int64, r.Rows)
		clusters, random := r.random(clusterStream), r.random(bucketStream)
		for row := range r.Rows {
			topic[row], bucket[row] = int64(drawCluster(clusters)/clustersPerTopic), random.Int64N(buckets)
		}
		c.Attrs = map[string][]int64{"topic": topic, "bucket": bucket}
	}
	c.Each = func(ctx context.Context, yield func(int, winnow.Document) error) error {
		s, clusters, noise, terms := r.space(), r.random(clusterStream), r.random(denseStream), r.random(sparseStream)
		dense, sparse, doc := make([]float32, r.Dimension), newSparse(r.Terms), winnow.Document{}
		if name != lexicalName {
			doc.Dense = map[string][]float32{denseName: dense}
		}
		if name != denseName {
			doc.Sparse = map[string]winnow.Sparse{lexicalName: sparse}
		}
		for row := range r.Rows {
			if doc.Dense != nil {
				centre, length := s.centres[drawCluster(clusters)], math.Exp(0.2*noise.NormFloat64())
				for d := range dense {
					dense[d] = float32(length * s.spread[d] * (centre[d] + noiseSpread*noise.NormFloat64()))
				}
			}
			if doc.Sparse != nil {
				drawTerms(terms, sparse)
			}
			if err := cmp.Or(ctx.Err(), yield(row, doc)); err != nil {
				return err
			}
		}
		return nil
	}
	return c
}

// Workload generates the dense, bm25 or hybrid workload, without answers and without files.
func (r Recipe) Workload(name, split string) *Workload {
	w := &Workload{Name: name, Split: split, Corpus: r.corpus(name)}
	s, random, count := r.space(), r.random(reportStream), r.Queries
	if split == Tune {
		random, count = r.random(tuneStream), (r.Queries+4)/5
	}
	for range count {
		dense := Leg{Field: denseName, Weight: 1, Dense: make([]float32, r.Dimension)}
		a, b, along := s.centres[random.IntN(len(s.centres))], s.centres[random.IntN(len(s.centres))], 0.4*random.Float64()
		for d, spread := range s.spread {
			noise := 0.7 * noiseSpread * math.Pow(spread, 0.75) * random.NormFloat64()
			dense.Dense[d] = float32(spread*((1-along)*a[d]+along*b[d]+s.shift[d]) + noise)
		}
		sparse := Leg{Field: lexicalName, Weight: 1, Sparse: newSparse(queryTerms)}
		drawTerms(random, sparse.Sparse)
		for i := range sparse.Sparse.Weights {
			sparse.Sparse.Weights[i] = 1
		}
		legs := []Leg{dense}
		switch name {
		case lexicalName:
			legs[0] = sparse
		case hybridName:
			sparse.Weight = defaultSettings.HybridWeight
			legs = append(legs, sparse)
		}
		w.Queries = append(w.Queries, Query{Legs: legs})
	}
	return w
}
