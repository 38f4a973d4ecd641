package impact

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/work"
)

// These trade build time against how alike the rows of a granule are.
var (
	// sketchElements is how many of a row's strongest elements stand for it.
	sketchElements = 24
	// trainRows is the most rows from which a split is learned; the rest only follow it.
	trainRows = 8192
	// trainRounds is the most times that a split is refined.
	trainRounds = 8
	// sketchRarest is the reciprocal of the least share of rows that an element must have to count.
	sketchRarest = 20000
)

// orderRows is the fewest rows worth ordering: a search of fewer opens most granules anyway.
const orderRows = 16 * rows.Granule

// Order permutes order so that rows which share strong elements lie together, which makes
// granule maxima tight. It bisects recursively, as Dhulipala and others do to compress graphs, but
// on a short sketch of each row, and learns large splits from a sample.
func Order(ctx context.Context, crew work.Crew, sources []Source, order []rows.Ref) error {
	if len(order) < orderRows {
		return nil
	}
	in, err := join(sources, order)
	if err != nil {
		return err
	}
	sketches, err := sketch(ctx, crew, in)
	if err != nil {
		return err
	}
	logs := make([]float32, trainRows+2)
	for i := range logs {
		logs[i] = float32(logarithm(float64(i) + 0.5))
	}
	splitters := make([]*splitter, crew.Size())
	for i := range splitters {
		splitters[i] = &splitter{logs: logs, degrees: new([narrowCodes][2]uint16), pulls: new([narrowCodes]float32)}
	}
	// Split level by level until there are enough ranges to share out, then finish each in cache.
	ranges := [][]sketched{sketches}
	for len(ranges[0]) > trainRows {
		halves := make([][]sketched, 2*len(ranges))
		if err := crew.Split(ctx, "", len(ranges), 1, func(worker, i, _ int) {
			halves[2*i], halves[2*i+1] = splitters[worker].split(ranges[i])
		}); err != nil {
			return err
		}
		ranges = halves
	}
	if err := crew.Split(ctx, "ordering rows", len(ranges), 1, func(worker, i, _ int) {
		splitters[worker].finish(ranges[i])
	}); err != nil {
		return err
	}
	for i := range sketches {
		order[i] = sketches[i].ref
	}
	return nil
}

// sketched is a row's strongest elements, in one cache line.
type sketched struct {
	ref      rows.Ref
	pull     float32 // towards the second half
	count    uint16
	elements [25]uint16
}

func sketch(ctx context.Context, crew work.Crew, in *input) ([]sketched, error) {
	const sampleRows = 1 << 17
	var scratch []entry
	counts, sampled := make([]uint32, len(in.keys)), 0
	for row := 0; row < len(in.order); row += len(in.order)/sampleRows + 1 {
		entries, codes := in.row(row, &scratch)
		for _, e := range entries {
			counts[codes[e.code]]++
		}
		sampled++
	}
	var useful []uint32
	for code, count := range counts {
		if int(count) > max(1, sampled/sketchRarest) {
			useful = append(useful, uint32(code))
		}
	}
	slices.SortStableFunc(useful, func(a, b uint32) int { return cmp.Compare(counts[b], counts[a]) })
	useful = useful[:min(len(useful), narrowCodes-1)]
	// Elements that every row has cannot be gathered, whatever their weights.
	to, worth := make([]uint32, len(in.keys)), make([]float32, len(useful)+1)
	for i, code := range useful {
		to[code], worth[i+1] = uint32(i+1), float32(min(logarithm(float64(sampled)/float64(counts[code])), Cap))
	}
	in.renumber(to)

	sketches := make([]sketched, len(in.order))
	return sketches, crew.Split(ctx, "", len(sketches), shareRows, func(_, lo, hi int) {
		var (
			scratch []entry
			ranked  []uint32
		)
		for row := lo; row < hi; row++ {
			entries, codes := in.row(row, &scratch)
			ranked = ranked[:0]
			for _, e := range entries {
				if code := codes[e.code]; code != 0 {
					ranked = append(ranked, math.Float32bits(e.value*worth[code])&^0xffff|code)
				}
			}
			s := &sketches[row]
			s.ref = in.order[row]
			if extra := len(ranked) - sketchElements; extra > 0 {
				partition(ranked, extra)
				ranked = ranked[extra:]
			}
			for i, element := range ranked {
				s.elements[i] = uint16(element)
			}
			s.count = uint16(len(ranked))
		}
	})
}

var Cap = 4.0

// partition moves the n smallest values to the front. They must be distinct.
func partition[T uint32 | uint64](values []T, n int) {
	for len(values) > 1 && n > 0 && n < len(values) {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot, below := max(min(a, b), min(max(a, b), c)), 0
		if len(values) == 2 {
			pivot = max(a, b)
		}
		for i, v := range values {
			values[i], values[below] = values[below], v
			step := 0
			if v < pivot {
				step = 1
			}
			below += step
		}
		if n < below {
			values = values[:below]
		} else {
			values, n = values[below:], n-below
		}
	}
}

// splitter is one worker's memory for bisection.
type splitter struct {
	logs    []float32
	degrees *[narrowCodes][2]uint16 // how many training rows on each side hold an element
	pulls   *[narrowCodes]float32   // how much an element draws a row to the second half
	present []uint16                // the elements of the training rows
	sample  []sketched
	keys    []uint64
}

func (s *splitter) finish(all []sketched) {
	if len(all) > rows.Granule {
		left, right := s.split(all)
		s.finish(left)
		s.finish(right)
	}
}

// split gathers like rows into two halves, cut between granules.
func (s *splitter) split(all []sketched) (left, right []sketched) {
	cut := (rows.Granules(len(all)) + 1) / 2 * rows.Granule
	if len(all) <= trainRows {
		s.train(all, cut)
	} else {
		s.sample = s.sample[:0]
		for i := range trainRows {
			s.sample = append(s.sample, all[int64(i)*int64(len(all))/int64(trainRows)])
		}
		s.train(s.sample, trainRows/2)
		s.weigh()
		for i := range all {
			all[i].pull = s.pull(&all[i])
		}
		s.exchange(all, cut, false)
	}
	for _, element := range s.present {
		s.degrees[element], s.pulls[element] = [2]uint16{}, 0
	}
	return all[:cut], all[cut:]
}

func (s *splitter) train(all []sketched, cut int) {
	s.present = s.present[:0]
	for i := range all {
		for _, element := range all[i].elements[:all[i].count] {
			if s.degrees[element] == [2]uint16{} {
				s.present = append(s.present, element)
			}
			s.degrees[element][min(i/cut, 1)]++
		}
	}
	for range trainRounds {
		// A row must not count itself, or it would never leave its side.
		for side, half := range [][]sketched{all[:cut], all[cut:]} {
			for _, element := range s.present {
				d := s.degrees[element]
				d[side] -= min(d[side], 1)
				s.pulls[element] = s.logs[d[1]] - s.logs[d[0]]
			}
			for i := range half {
				half[i].pull = s.pull(&half[i])
			}
		}
		if s.exchange(all, cut, true) <= len(all)/128 {
			break
		}
	}
}

func (s *splitter) weigh() {
	for _, element := range s.present {
		s.pulls[element] = s.logs[s.degrees[element][1]] - s.logs[s.degrees[element][0]]
	}
}

func (s *splitter) pull(row *sketched) float32 {
	// Unused places hold element zero, which has no pull.
	e, p := &row.elements, s.pulls
	var a, b, c, d float32
	for i := 0; i < 24; i += 4 {
		a, b, c, d = a+p[e[i]], b+p[e[i+1]], c+p[e[i+2]], d+p[e[i+3]]
	}
	return (a + b) + (c + d)
}

// exchange swaps rows until the first cut have the least pull, and returns how many pairs it swapped.
func (s *splitter) exchange(all []sketched, cut int, training bool) (swaps int) {
	key := func(i int) uint64 {
		bits := math.Float32bits(all[i].pull)
		return uint64(bits^(uint32(int32(bits)>>31)|1<<31))<<32 | uint64(i)
	}
	s.keys = s.keys[:0]
	for i := range all {
		s.keys = append(s.keys, key(i))
	}
	partition(s.keys, cut)
	median := slices.Min(s.keys[cut:])
	for i, j := 0, cut; i < cut; i++ {
		if key(i) < median {
			continue
		}
		for key(j) >= median {
			j++
		}
		if training {
			s.move(&all[i], 0)
			s.move(&all[j], 1)
		}
		all[i], all[j] = all[j], all[i]
		j, swaps = j+1, swaps+1
	}
	return swaps
}

func (s *splitter) move(row *sketched, from int) {
	for _, element := range row.elements[:row.count] {
		s.degrees[element][from]--
		s.degrees[element][1-from]++
	}
}
