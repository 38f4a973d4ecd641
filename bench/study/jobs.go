package study

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// job is one workload at one size.
type job struct {
	// tune is nil for a workload that runs at the engine's defaults.
	tune, report *bench.Workload
	systems      []string
	// main marks an unfiltered workload of the folder's own, which is also run cold.
	main   bool
	curves bool
}

// The workloads that the study derives from a folder's own.
const (
	typesName      = "types"      // bm25, with its elements dealt out to several basis types
	heavyName      = "heavy"      // those queries, with a heavy element that every row carries
	everywhereName = "everywhere" // one element that every row carries
	flatName       = "flat"       // several of those, whose sum barely differs between rows
	flatDenseName  = "flat-dense" // directions drawn at random, which no region favours
)

// jobs loads the selected workloads. Dense ones use the hybrid index where there is one, which
// has the same row order and saves a build.
func (s session) jobs(ctx context.Context, folder *bench.Folder) (jobs []job, err error) {
	byName := map[string]*bench.Workload{}
	for _, name := range studied(folder) {
		var j job
		if j.tune, err = folder.Workload(ctx, name, bench.Tune); err != nil {
			return nil, err
		}
		if j.report, err = folder.Workload(ctx, name, bench.Report); err != nil {
			return nil, err
		}
		if j.systems, j.main = []string{route, oracle}, !j.report.Filtered(); j.main {
			j.systems = []string{scan, base, route, oracle}
		}
		jobs, byName[name] = append(jobs, j), j.report
	}
	var derived []*bench.Workload
	if bm25 := byName["bm25"]; bm25 != nil {
		derived = sparseStress(bm25)
	}
	if hybrid := byName["hybrid"]; hybrid != nil {
		for _, j := range jobs {
			if j.report.HasDense() {
				j.report.Corpus = hybrid.Corpus
			}
		}
	}
	if dense := byName["dense"]; dense != nil {
		derived = append(derived, flatDense(dense))
	}
	for _, w := range derived {
		jobs = append(jobs, job{report: w, systems: []string{scan, route, oracle}})
	}
	return slices.DeleteFunc(jobs, func(j job) bool { return !bench.Matches(s.Workloads, j.report.Name) }), nil
}

const (
	// stressQueries is few because each such query's exact answer costs a pass over every row.
	stressQueries = 100
	basisTypes    = 4
	// Every row has the first commonElements elements of commonType, with weights from 0.5 to 1.
	commonType     = "common"
	commonElements = 8
	// heavyWeight makes a common element worth about as much as a rare word.
	heavyWeight = 10
)

// deal splits a vector among the basis types by element, which leaves every score as it was.
func deal(vector winnow.Sparse, into *[basisTypes]winnow.Sparse) {
	for t := range into {
		into[t].IDs, into[t].Weights = into[t].IDs[:0], into[t].Weights[:0]
	}
	for i, element := range vector.IDs {
		t := &into[element%basisTypes]
		t.IDs, t.Weights = append(t.IDs, element), append(t.Weights, vector.Weights[i])
	}
}

func sparseStress(bm25 *bench.Workload) []*bench.Workload {
	var typeNames [basisTypes]string
	for t := range typeNames {
		typeNames[t] = fmt.Sprint("type", t)
	}
	all := make([]uint32, commonElements)
	for i := range all {
		all[i] = uint32(i)
	}
	source, corpus := bm25.Corpus, *bm25.Corpus
	corpus.Name, corpus.Attrs = "stress", nil
	corpus.Each = func(ctx context.Context, yield func(int, winnow.Document) error) error {
		var dealt [basisTypes]winnow.Sparse
		random, common := rand.New(rand.NewPCG(1, 1)), winnow.Sparse{IDs: all, Weights: make([]float32, commonElements)}
		fields := map[string]winnow.Sparse{commonType: common}
		return source.Each(ctx, func(row int, doc winnow.Document) error {
			deal(doc.Sparse[source.Name], &dealt)
			for t, name := range typeNames {
				fields[name] = dealt[t]
			}
			for i := range common.Weights {
				common.Weights[i] = 0.5 + random.Float32()/2
			}
			return yield(row, winnow.Document{Sparse: fields})
		})
	}

	workload := func(name string) *bench.Workload {
		return &bench.Workload{Name: name, Split: bench.Report, Corpus: &corpus}
	}
	types, heavy, everywhere, flat := workload(typesName), workload(heavyName), workload(everywhereName), workload(flatName)
	types.Answers, types.Depth = bm25.Answers, bm25.Depth
	random := rand.New(rand.NewPCG(2, 2))
	for q, query := range bm25.Queries {
		var dealt [basisTypes]winnow.Sparse
		deal(query.Legs[0].Sparse, &dealt)
		var legs []bench.Leg
		for t, vector := range dealt {
			if len(vector.IDs) > 0 || t == basisTypes-1 && legs == nil {
				legs = append(legs, bench.Leg{Field: typeNames[t], Weight: 1, Sparse: vector})
			}
		}
		if types.Queries = append(types.Queries, bench.Query{Legs: legs}); q >= stressQueries {
			continue
		}
		one := bench.Leg{Field: commonType, Weight: heavyWeight, Sparse: winnow.Sparse{IDs: all[q%commonElements:][:1], Weights: []float32{1}}}
		every := bench.Leg{Field: commonType, Weight: 1, Sparse: winnow.Sparse{IDs: all}}
		for range all {
			every.Sparse.Weights = append(every.Sparse.Weights, 0.9+random.Float32()/10)
		}
		heavy.Queries = append(heavy.Queries, bench.Query{Legs: append(slices.Clone(legs), one)})
		everywhere.Queries = append(everywhere.Queries, bench.Query{Legs: []bench.Leg{one}})
		flat.Queries = append(flat.Queries, bench.Query{Legs: []bench.Leg{every}})
	}
	return []*bench.Workload{types, heavy, everywhere, flat}
}

func flatDense(dense *bench.Workload) *bench.Workload {
	w := &bench.Workload{Name: flatDenseName, Split: bench.Report, Corpus: dense.Corpus}
	random := rand.New(rand.NewPCG(3, 3))
	for range stressQueries {
		leg := dense.Queries[0].Legs[0]
		leg.Dense = make([]float32, len(leg.Dense))
		for d := range leg.Dense {
			leg.Dense[d] = float32(random.NormFloat64())
		}
		w.Queries = append(w.Queries, bench.Query{Legs: []bench.Leg{leg}})
	}
	return w
}
