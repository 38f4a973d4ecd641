package kernels

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow/winnow/internal/view"
)

// codeKind lets one test serve both sizes of code.
type codeKind struct {
	name    string
	bits    int
	limit   int
	at      func(code []byte, d int) int
	prepare func(values []int8) func(p *Pricing, records []byte, rows []uint32, out []float32)
}

// The queries are shared, so that each Set meets the memory of the one before.
var (
	signQuery   SignQuery
	nibbleQuery NibbleQuery
)

var codeKinds = []codeKind{
	{"Signs", 1, 15,
		func(code []byte, d int) int { return int(code[d/8] >> (d % 8) & 1) },
		func(values []int8) func(*Pricing, []byte, []uint32, []float32) {
			signQuery.Set(values)
			return func(p *Pricing, records []byte, rows []uint32, out []float32) {
				PriceSigns(&signQuery, p, records, rows, out)
			}
		}},
	{"Nibbles", 4, 127,
		func(code []byte, d int) int { return int(code[d/64*32+d%32] >> (d % 64 / 32 * 4) & 15) },
		func(values []int8) func(*Pricing, []byte, []uint32, []float32) {
			nibbleQuery.Set(values)
			return func(p *Pricing, records []byte, rows []uint32, out []float32) {
				PriceNibbles(&nibbleQuery, p, records, rows, out)
			}
		}},
}

func randomPricing(random *rand.Rand) *Pricing {
	return &Pricing{Step: 0.0137, Bias: -0.71, Lean: 1.3, Centres: view.As[Centre](view.Bytes(randomFloats(random, 16)))}
}

// records returns count records, the first with every bit of its code set, and their prices.
func (k codeKind) records(random *rand.Rand, values []int8, p *Pricing, count int) (records []byte, prices []float32) {
	for row := range count {
		code := view.Bytes(randomBytes(random, len(values)*k.bits/8, 128))
		if row == 0 {
			code = slices.Repeat([]byte{0xff}, len(code))
		}
		x := randomFloats(random, 3)
		f := Factors{x[0], x[1], x[2], random.Uint32()}
		records = append(append(records, code...), view.Bytes([]Factors{f})...)
		dot := 0
		for d, v := range values {
			dot += int(v) * k.at(code, d)
		}
		c := p.Centres[f.Centre%uint32(len(p.Centres))]
		estimate := float32(float32(float32(p.Step*float32(dot))+p.Bias)*f.Scale) + float32(p.Lean*f.Offset)
		prices = append(prices, estimate+float32(float32(c.Reach*f.Error)+c.Base))
	}
	return records, prices
}

func (k codeKind) check(t *testing.T, random *rand.Rand, values []int8, lengths ...int) {
	t.Helper()
	const count = 19
	p := randomPricing(random)
	records, prices := k.records(random, values, p, count)
	bothEnds(t, func(f *fence) {
		price, records := k.prepare(guarded(f, values)), guarded(f, records)
		p.Centres = guarded(f, p.Centres)
		for _, n := range lengths {
			rows, out := guarded(f, randomRows(random, n, count)), guarded(f, make([]float32, n))
			price(p, records, rows, out)
			for i, row := range rows {
				if math.Float32bits(out[i]) != math.Float32bits(prices[row]) {
					t.Fatalf("%s of %d dimensions, row %d of %d: got %v, want %v", k.name, len(values), i, n, out[i], prices[row])
				}
			}
		}
		p.Centres = slices.Clone(p.Centres)
	})
}

func TestPrices(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(2, 2))
		for _, k := range codeKinds {
			k.check(t, random, randomBytes(random, 384, k.limit), append(upTo(70), 2048, 2049, 2063, 2064, 5000)...)
			for _, dim := range []int{1088, 64, 128, 192, 256, 320, 448, 512, 576, 4032, 4096, 4160, 4224, 4288, 8192} {
				k.check(t, random, randomBytes(random, dim, k.limit), 3, 37)
			}
			for _, extreme := range []int{k.limit, -k.limit} {
				k.check(t, random, slices.Repeat([]int8{int8(extreme)}, maxCodeDim), 33)
			}
		}
	})
}

func TestRowsOutOfRangeAreRefused(t *testing.T) {
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 3))
		p, values := randomPricing(random), randomBytes(random, 128, 15)
		bothEnds(t, func(f *fence) {
			// Each holds five rows and all but one byte of a sixth.
			matrix := guarded(f, make([]int8, 6*128-1))
			calls := []func([]uint32){func(rows []uint32) { DotsBytes(values, matrix, rows, make([]int32, len(rows))) }}
			for _, k := range codeKinds {
				price, records := k.prepare(values), guarded(f, make([]byte, 6*(16*k.bits+factorsSize)-1))
				calls = append(calls, func(rows []uint32) { price(p, records, rows, make([]float32, len(rows))) })
				wantPanic(t, "row out of range", func() { price(p, nil, []uint32{0}, make([]float32, 1)) })
			}
			for _, call := range calls {
				for _, n := range []int{1, 7, 21} {
					for at := range n {
						rows := randomRows(random, n, 5)
						rows[at] = []uint32{5, 1 << 27, 1 << 31, math.MaxUint32}[at%4]
						wantPanic(t, "row out of range", func() { call(rows) })
					}
				}
			}
		})
	})
}

func TestSignQueryChecksItsRange(t *testing.T) {
	for v := math.MinInt8; v <= math.MaxInt8; v++ {
		for _, others := range []int8{-15, 0, 15} {
			values := slices.Repeat([]int8{others}, 64)
			values[v&63] = int8(v)
			if v < -15 || v > 15 {
				wantPanic(t, "from -15 to 15", func() { signQuery.Set(values) })
			} else {
				signQuery.Set(values)
			}
		}
	}
}

func TestDotsBytes(t *testing.T) {
	check := func(t *testing.T, q, matrix []int8, rows []uint32) {
		t.Helper()
		bothEnds(t, func(f *fence) {
			out := guarded(f, slices.Repeat([]int32{7}, len(rows)))
			Prefetch(view.Bytes(matrix), len(q), guarded(f, append(slices.Clone(rows), math.MaxUint32)))
			DotsBytes(guarded(f, q), guarded(f, matrix), guarded(f, rows), out)
			for i, row := range rows {
				if want := dotBytes(q, matrix[int(row)*len(q):]); int(out[i]) != want {
					t.Fatalf("%d dimensions, row %d of %d: got %d, want %d", len(q), i, len(rows), out[i], want)
				}
			}
		})
	}
	everyTarget(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(4, 4))
		for dim := 1; dim <= 130; dim++ {
			check(t, randomBytes(random, dim, 128), randomBytes(random, 9*dim, 128), randomRows(random, 11, 9))
		}
		for _, n := range append(upTo(35), 1000) {
			check(t, randomBytes(random, 384, 128), randomBytes(random, 9*384, 128), randomRows(random, n, 9))
		}
		least, most := slices.Repeat([]int8{-128}, maxByteDim), slices.Repeat([]int8{127}, maxByteDim)
		check(t, least, slices.Concat(least, most), []uint32{0, 1})
	})
}
