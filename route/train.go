package route

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/keyed"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/view"
	"github.com/winnow/winnow/internal/work"
	"github.com/viterin/vek/vek32"
)

const (
	// A table has regionsPerRoot times the root of its row count in regions, of at least
	// minRegionRows each. Smaller regions waste fewer rows, but there are more to rank.
	regionsPerRoot, minRegionRows = 8, 32
	// samplePerRegion and samplePerBranch trade training time for truer centres.
	samplePerRegion, samplePerBranch = 64, 256
	// sampleBytes caps the sample's memory.
	sampleBytes = 1 << 30
	// fitRows is the sample that sets the space's mean and scale.
	fitRows = 4096
	// branchRounds and regionRounds are k-means iterations.
	branchRounds, regionRounds = 8, 5
	// trainWidth and assignWidth are how many branches a point's region is sought in.
	trainWidth, assignWidth = 3, 8
	// chunkRows is how many points a worker takes at once: enough to fill each cell's products.
	chunkRows = 8192
)

// Source gives the vectors of one field, staged or stored. It must be safe for concurrent use.
type Source interface {
	// Has reports whether the row has a vector.
	Has(row uint32) bool
	// Vector returns the vector of a row that has one, in buf or in the source's own memory.
	// buf has the field's dimension.
	Vector(row uint32, buf []float32) []float32
}

// present returns the places in refs of the rows that have a vector. A nil source has none.
func present(sources []Source, refs []rows.Ref) []uint32 {
	places := make([]uint32, 0, len(refs))
	for i, ref := range refs {
		if s := sources[ref.Part]; s != nil && s.Has(ref.Row) {
			places = append(places, uint32(i))
		}
	}
	return places
}

// vectorOf returns a row's vector in memory that no later call reuses.
func vectorOf(spec dense.Spec, sources []Source, ref rows.Ref) []float32 {
	return sources[ref.Part].Vector(ref.Row, make([]float32, spec.Dimension))
}

// reader turns rows into points for one goroutine.
type reader struct {
	*dense.Encoder
	sources []Source
	buf     []float32
}

func newReaders(crew work.Crew, space *dense.Space, sources []Source) []reader {
	readers := make([]reader, crew.Size())
	for i := range readers {
		readers[i] = reader{space.NewEncoder(), sources, make([]float32, space.Dimension)}
	}
	return readers
}

func (r *reader) read(ref rows.Ref) (point []float32, stored []byte) {
	return r.Point(r.sources[ref.Part].Vector(ref.Row, r.buf))
}

func (r *reader) readInto(points dense.Points, i int, ref rows.Ref) {
	point, _ := r.read(ref)
	dense.Tame(point)
	points.Set(i, point)
}

// Train clusters the vectors of refs, which should be the whole table, into a new model.
// It reads only a sample, and gives the same model for the same input.
func Train(ctx context.Context, crew work.Crew, spec dense.Spec, sources []Source, refs []rows.Ref) (*Model, error) {
	places := present(sources, refs)
	n, regions := len(places), 1
	if n >= fewRows {
		regions = min(n/minRegionRows, int(regionsPerRoot*math.Sqrt(float64(n))))
	}
	random := rand.New(rand.NewPCG(uint64(n), uint64(spec.Dimension)))
	random.Shuffle(n, func(i, j int) { places[i], places[j] = places[j], places[i] })
	places = places[:min(n, max(regions*samplePerRegion, fewRows), sampleBytes/(2*spec.Width()))]

	fit := make([][]float32, min(len(places), fitRows))
	for i := range fit {
		fit[i] = vectorOf(spec, sources, refs[places[i]])
	}
	m := &Model{space: dense.NewSpace(spec, fit), modelHeader: modelHeader{TrainedRows: uint64(n)}}
	t := trainer{ctx: ctx, crew: crew, model: m, random: random, locators: make([]locator, crew.Size())}
	t.sample = dense.NewPoints(max(len(places), 1), spec.Width())
	readers := newReaders(crew, m.space, sources)
	t.err = crew.Split(ctx, "sampling vectors", len(places), chunkRows, func(worker, lo, hi int) {
		for i := lo; i < hi; i++ {
			readers[worker].readInto(t.sample, i, refs[places[i]])
		}
	})
	t.trainBranches(int(math.Sqrt(2*float64(regions-1) + 1)))
	t.trainRegions(regions)
	if t.err != nil {
		return nil, t.err
	}
	m.space.SetAnchors(m.branches)
	m.describeBranches()
	starts, members := bucket(t.owners, m.Regions())
	branchOf := func(region int) int { return int(m.branchOf[region]) }
	m.signs, m.nibbles = t.encode(m.Regions(), func(region int) (dense.Points, int, int) { return m.centres, region, branchOf(region) })
	// The sample, sorted by region, stands in for the table.
	signs, nibbles := t.encode(len(members), func(slot int) (dense.Points, int, int) {
		return t.sample, int(members[slot]), branchOf(int(t.owners[members[slot]]))
	})
	if t.err != nil {
		return nil, t.err
	}
	sample := m.codesOnly(signs, nibbles, starts)
	sample.standsFor = float64(n) / float64(len(members))
	vector := func(slot uint32) []float32 { return vectorOf(spec, sources, refs[places[members[slot]]]) }
	var err error
	if m.hopes, err = measureHopes(ctx, crew, sample, vector); err != nil {
		return nil, err
	}
	m.reading, err = calibrate(ctx, crew, sample, Regions, vector)
	return m, err
}

// trainer runs k-means on a shuffled sample. After its first error it does nothing.
type trainer struct {
	ctx      context.Context
	crew     work.Crew
	model    *Model
	random   *rand.Rand
	sample   dense.Points
	owners   []uint32
	locators []locator
	err      error
}

// assign gives each of the first n sampled points the owner that find returns for it.
func (t *trainer) assign(n int, find func(l *locator, points dense.Points) *dense.Finder) {
	t.owners = make([]uint32, n)
	if t.err != nil {
		return
	}
	t.err = t.crew.Split(t.ctx, "", n, chunkRows, func(worker, lo, hi int) {
		finder := find(&t.locators[worker], t.sample.Slice(lo, hi))
		for i := lo; i < hi; i++ {
			t.owners[i] = finder.Found(i - lo)[0].Tag()
		}
	})
}

func (t *trainer) assignBranches(n int) {
	t.assign(n, func(l *locator, points dense.Points) *dense.Finder {
		nearestOf(&l.branches, points, t.model.branches, 1)
		return &l.branches
	})
}

// recentre moves each centre to the mean of the points that it owns, and returns their root mean square distances from it.
func (t *trainer) recentre(centres dense.Points) []float32 {
	starts, members := bucket(t.owners, centres.Len())
	spreads := make([]float32, centres.Len())
	if t.err != nil {
		return spreads
	}
	t.err = t.crew.Split(t.ctx, "", centres.Len(), 16, func(_, lo, hi int) {
		var point, old []float32
		sum := make([]float32, centres.Width)
		for c := lo; c < hi; c++ {
			own := members[starts[c]:starts[c+1]]
			if len(own) == 0 {
				continue
			}
			// Summing offsets from the old centre keeps the precision of a tight, distant cluster.
			old = centres.Get(c, old)
			clear(sum)
			for _, i := range own {
				point = t.sample.Get(int(i), point)
				vek32.Sub_Inplace(point, old)
				vek32.Add_Inplace(sum, point)
				spreads[c] += vek32.Dot(point, point) / float32(len(own))
			}
			spreads[c] = root(spreads[c])
			vek32.DivNumber_Inplace(sum, float32(len(own)))
			vek32.Add_Inplace(sum, old)
			centres.Set(c, sum)
		}
	})
	return spreads
}

func (t *trainer) trainBranches(count int) {
	m, n := t.model, min(t.sample.Len(), count*samplePerBranch)
	m.branches = dense.Points{Width: t.sample.Width, Halves: slices.Clone(t.sample.Slice(0, count).Halves)}
	for range branchRounds {
		t.assignBranches(n)
		t.recentre(m.branches)
	}
	m.branches = chain(m.branches)
}

// trainRegions gives each branch regions in proportion to its points, then lets all the regions compete.
func (t *trainer) trainRegions(count int) {
	m, n := t.model, t.sample.Len()
	t.assignBranches(n)
	m.branchSpreads = t.recentre(m.branches)
	starts, members := bucket(t.owners, m.branches.Len())
	m.centres, m.firsts = dense.Points{Width: t.sample.Width}, []uint32{0}
	for b := range m.branches.Len() {
		own := members[starts[b]:starts[b+1]]
		if len(own) == 0 {
			m.centres.Halves = append(m.centres.Halves, m.branches.Slice(b, b+1).Halves...)
		}
		for _, i := range own[:(int64(len(own))*int64(count)+int64(n)-1)/int64(n)] {
			m.centres.Halves = append(m.centres.Halves, t.sample.Slice(int(i), int(i)+1).Halves...)
		}
		m.firsts = append(m.firsts, uint32(m.centres.Len()))
	}
	for round := range regionRounds {
		t.assign(n, func(l *locator, points dense.Points) *dense.Finder {
			l.locate(m, points, trainWidth, 1)
			return &l.regions
		})
		m.spreads = t.recentre(m.centres)
		if t.crew.Progress != nil {
			t.crew.Progress("training regions", round+1, regionRounds)
		}
	}
	for _, owner := range t.owners {
		m.Distortion += float64(m.spreads[owner]*m.spreads[owner]) / float64(n)
	}
}

// encode returns the records of n points. at gives each one's matrix, its place there, and its anchor.
func (t *trainer) encode(n int, at func(i int) (points dense.Points, place, anchor int)) (signs, nibbles []byte) {
	space := t.model.space
	signSize, nibbleSize := space.SignBytes(), space.NibbleBytes()
	signs, nibbles = view.Aligned(n*signSize), view.Aligned(n*nibbleSize)
	t.err = t.crew.Split(t.ctx, "", n, chunkRows, func(_, lo, hi int) {
		encoder := space.NewEncoder()
		var point []float32
		for i := lo; i < hi; i++ {
			points, place, anchor := at(i)
			point = points.Get(place, point)
			encoder.Encode(signs[i*signSize:][:signSize], nibbles[i*nibbleSize:][:nibbleSize], point, anchor)
		}
	})
	return signs, nibbles
}

// chain orders points so that each is followed by its nearest unused one: like rows then lie together in a part.
func chain(points dense.Points) dense.Points {
	var finder dense.Finder
	n := points.Len()
	nearestOf(&finder, points, points, n)
	used, ordered := make([]bool, n), dense.Points{Width: points.Width}
	for at := 0; ordered.Len() < n; {
		used[at] = true
		ordered.Halves = append(ordered.Halves, points.Slice(at, at+1).Halves...)
		if next := slices.IndexFunc(finder.Found(at), func(near keyed.Entry) bool { return !used[near.Tag()] }); next >= 0 {
			at = int(finder.Found(at)[next].Tag())
		}
	}
	return ordered
}

// bucket sorts the places of owners by owner, stably: owner o has members[starts[o]:starts[o+1]].
func bucket(owners []uint32, count int) (starts, members []uint32) {
	starts, members = make([]uint32, count+2), make([]uint32, len(owners))
	for _, owner := range owners {
		starts[owner+2]++
	}
	for o := range count {
		starts[o+2] += starts[o+1]
	}
	for i, owner := range owners {
		members[starts[owner+1]] = uint32(i)
		starts[owner+1]++
	}
	return starts[:count+1], members
}

func root(x float32) float32 { return float32(math.Sqrt(float64(x))) }
