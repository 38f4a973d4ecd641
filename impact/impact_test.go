package impact

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/work"
)

var allSections = []string{headerSection, rowsSection, startsSection, listsSection, slotsSection, placesSection}

func inOrder(source, n int) (order []rows.Ref) {
	for row := range n {
		order = append(order, rows.Ref{Part: uint32(source), Row: uint32(row)})
	}
	return order
}

func build(t *testing.T, kind Kind, sources []Source, order []rows.Ref) (*Part, *section.Memory) {
	t.Helper()
	out := &section.Memory{}
	if err := Write(context.Background(), work.Crew{Workers: 3}, out, Basis{kind, DefaultBM25}, sources, order); err != nil {
		t.Fatal(err)
	}
	p, err := Open(out)
	if err != nil {
		t.Fatal(err)
	}
	return p, out
}

// staged returns a builder of random rows, and what each should read back as.
func staged(t *testing.T, random *rand.Rand, kind Kind, n, vocabulary int) (*Builder, []Vector) {
	b, want := NewBuilder(kind), make([]Vector, n)
	for row := range want {
		var v Vector
		sums := map[uint32]float32{}
		for range random.IntN(24) {
			id, weight := random.Uint32N(1+random.Uint32N(uint32(vocabulary))), float32(random.IntN(8))/4
			if kind == ByID {
				v.IDs = append(v.IDs, id)
			} else {
				v.Names = append(v.Names, fmt.Sprintf("é%07d", id))
			}
			if kind == Text {
				weight = 1
				b.AddTerm(v.Key(v.Len() - 1))
			}
			v.Weights, sums[id] = append(v.Weights, weight), sums[id]+weight
		}
		if kind == Text {
			b.EndRow()
		} else if err := b.Add(v); err != nil {
			t.Fatal(err)
		}
		maps.DeleteFunc(sums, func(_ uint32, sum float32) bool { return sum == 0 })
		for _, id := range slices.Sorted(maps.Keys(sums)) {
			w := &want[row]
			if w.Weights = append(w.Weights, sums[id]); kind == ByID {
				w.IDs = append(w.IDs, id)
			} else {
				w.Names = append(w.Names, fmt.Sprintf("é%07d", id))
			}
		}
	}
	return b, want
}

func TestRowsSurviveFlushAndMerge(t *testing.T) {
	n := 9000 // enough for wide codes and several shares
	if testing.Short() {
		n = 300
	}
	for _, kind := range []Kind{ByID, ByName, Text} {
		random := rand.New(rand.NewPCG(1, uint64(kind)))
		first, wantFirst := staged(t, random, kind, n, 1<<20)
		second, wantSecond := staged(t, random, kind, 200, 50)
		part, _ := build(t, kind, []Source{first}, inOrder(0, n))
		// The third source lacks the type, and the second ends early.
		order := slices.Concat(inOrder(0, n), inOrder(1, 203), inOrder(2, 3))
		want := [][]Vector{wantFirst, append(wantSecond, make([]Vector, 3)...), make([]Vector, 3)}
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		order = order[:len(order)-50]
		merged, _ := build(t, kind, []Source{part, second, nil}, order)
		for row, ref := range order {
			if got := merged.Row(uint32(row)); !reflect.DeepEqual(got, want[ref.Part][ref.Row]) {
				t.Fatalf("kind %d, row %v: got %v, want %v", kind, ref, got, want[ref.Part][ref.Row])
			}
		}
	}
}

func TestRefusedRowsLeaveNoTrace(t *testing.T) {
	b := NewBuilder(ByName)
	names := []string{"fine", "odd", "odd"}
	for cause, v := range map[string]Vector{
		`"odd" has the negative`:   {Names: names, Weights: []float32{1, -2, 3}},
		`"odd" has the weight NaN`: {Names: names, Weights: []float32{1, 1, float32(math.NaN())}},
		"+Inf":                     {Names: names, Weights: []float32{1, 1, float32(math.Inf(1))}},
		`"odd" add up`:             {Names: names, Weights: []float32{1, 3e38, 3e38}},
		"3 elements but 1":         {Names: names, Weights: []float32{1}},
		"named by number":          {IDs: []uint32{1}},
		"over the limit":           {Names: []string{strings.Repeat("x", MaxName+1)}},
	} {
		if err := b.Add(v); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %s", err, cause)
		}
	}
	good := Vector{Names: []string{"", "odd"}, Weights: []float32{300, 2}}
	if err := errors.Join(b.Add(good), b.Add(Vector{Names: names})); err != nil {
		t.Fatal(err)
	}
	b.Truncate(1)
	b.Pad(2)
	p, _ := build(t, ByName, []Source{b}, inOrder(0, b.Rows()))
	if p.Rows() != 2 || p.elements() != 2 || !reflect.DeepEqual(p.Row(0), good) || p.Row(1).Weights != nil {
		t.Errorf("got %d rows of %d elements, the first %v", p.Rows(), p.elements(), p.Row(0))
	}
}

func TestSizeFollowsTheElementsPresent(t *testing.T) {
	b := NewBuilder(ByID)
	if err := b.Add(Vector{IDs: []uint32{math.MaxUint32, 65536, 0}}); err != nil {
		t.Fatal(err)
	}
	_, out := build(t, ByID, []Source{b}, inOrder(0, 1))
	size := 0
	for _, name := range allSections {
		size += len(out.Section(name))
	}
	if size > 300 || b.Bytes() > 300 || len(b.byID) > 3*tableSpread {
		t.Errorf("three elements take %d bytes staged and %d written", b.Bytes(), size)
	}
}

func TestLiveStatistics(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	b, vectors := staged(t, random, Text, 400, 2000)
	p, _ := build(t, Text, []Source{b}, inOrder(0, 400))
	var deleted []uint32
	for _, row := range random.Perm(400) {
		deleted = append(deleted, uint32(row))
	}
	lives := []*Live{p.Live()}
	for rows := range slices.Chunk(deleted, 100) {
		lives = append(lives, lives[len(lives)-1].Without(rows))
	}
	// Every value is checked after all were made, so one that a later one changed would show.
	for i, live := range lives {
		want := Statistics{Frequencies: map[string]int64{}}
		for _, row := range deleted[100*i:] {
			want.Rows += int64(min(vectors[row].Len(), 1))
			for j, name := range vectors[row].Names {
				want.Frequencies[name]++
				want.Length += int64(vectors[row].Weights[j])
			}
		}
		var all, restored Statistics
		live.AddTo(&all, nil)
		terms := append(slices.Collect(maps.Keys(want.Frequencies)), "absent", "é0000000")
		p.Restore(deleted[:100*i]).AddTo(&restored, terms)
		if !reflect.DeepEqual(all, want) || !reflect.DeepEqual(restored, want) {
			t.Fatalf("after %d deletes: got %d and %d rows, want %d", 100*i, all.Rows, restored.Rows, want.Rows)
		}
	}
}

func TestLogarithm(t *testing.T) {
	for x := 1 + 1e-9; x < 1e12; x = 1 + (x-1)*1.013 {
		if got, want := logarithm(x), math.Log(x); math.Abs(got-want) > 6e-16*want {
			t.Fatalf("ln %v: got %v, want %v", x, got, want)
		}
	}
	if idf := (&Statistics{Rows: 10}).IDF(1000); idf <= 0 {
		t.Errorf("idf is %v", idf)
	}
}

func TestOrderGathersTopics(t *testing.T) {
	const topics, n = 8, 10_000
	random, b := rand.New(rand.NewPCG(3, 3)), NewBuilder(ByID)
	size := n
	if testing.Short() {
		size = orderRows
	}
	for row := range size {
		var v Vector
		for range 40 {
			v.IDs = append(v.IDs, uint32(row%topics*100+random.IntN(100)))
		}
		if err := b.Add(v); err != nil {
			t.Fatal(err)
		}
	}
	order := inOrder(0, size)
	if err := Order(context.Background(), work.Crew{Workers: 2}, []Source{b}, order); err != nil {
		t.Fatal(err)
	}
	mixtures := map[[2]uint32]bool{}
	for at, ref := range order {
		mixtures[[2]uint32{uint32(at / rows.Granule), ref.Row % topics}] = true
	}
	slices.SortFunc(order, func(a, b rows.Ref) int { return int(a.Row) - int(b.Row) })
	if !slices.Equal(order, inOrder(0, size)) {
		t.Error("the order is no permutation")
	}
	if mean := float64(len(mixtures)) / float64(rows.Granules(size)); mean > 2 {
		t.Errorf("a granule holds %.1f of the %d topics", mean, topics)
	}
}

func TestCancelledWrite(t *testing.T) {
	b, _ := staged(t, rand.New(rand.NewPCG(4, 4)), ByID, orderRows, 100)
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	sources, order := []Source{b}, inOrder(0, b.Rows())
	for _, err := range []error{Order(ctx, work.Crew{}, sources, order), Write(ctx, work.Crew{}, &section.Memory{}, Basis{Kind: ByID}, sources, order)} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOpenRefusesMissingSections(t *testing.T) {
	b, _ := staged(t, rand.New(rand.NewPCG(5, 5)), Text, 50, 100)
	for _, name := range allSections[:5] {
		_, out := build(t, Text, []Source{b}, inOrder(0, 50))
		out.Begin(name)
		if _, err := Open(out); !errors.Is(err, section.ErrDamaged) {
			t.Errorf("without %s: got %v", name, err)
		}
	}
}
