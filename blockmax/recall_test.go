package blockmax_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnow/winnow/blockmax"
	"github.com/winnow/winnow/impact"
)

func TestRecallIsDelivered(t *testing.T) {
	if testing.Short() {
		t.Skip("large")
	}
	uniform := func(vocabulary int, least float32) func(*rand.Rand, int) impact.Vector {
		return func(random *rand.Rand, n int) (v impact.Vector) {
			for range n {
				if id := random.Uint32N(uint32(vocabulary)); !slices.Contains(v.IDs, id) {
					v.IDs, v.Weights = append(v.IDs, id), append(v.Weights, least+random.Float32())
				}
			}
			return v
		}
	}
	for name, draw := range map[string]func(random *rand.Rand, n int) impact.Vector{
		"skewed": func(random *rand.Rand, n int) impact.Vector { return weights(random, 5000, n) },
		"flat":   uniform(500, 4),
		"even":   uniform(3000, 0),
		"rare":   uniform(20_000, 0),
		"tags":   uniform(1000, 20),
		"counts": func(random *rand.Rand, n int) impact.Vector {
			v := uniform(600, 20)(random, n)
			if random.IntN(3) == 0 && n > 4 {
				v.Weights[0] *= 1.4
			}
			return v
		},
		"topics": func(random *rand.Rand, n int) impact.Vector {
			v, topic := weights(random, 200, n), random.Uint32N(60)
			for i := range n * 2 / 3 {
				v.IDs[i] += 200 + 50*topic
			}
			return v
		},
	} {
		t.Run(name, func(t *testing.T) {
			const queries = 120
			random := seeded(20)
			f := newFixture(t, 20_000, 5000).add(impact.ByID, true, func(int) impact.Vector { return draw(random, 20) })
			for _, c := range []struct {
				k, elements int
				recall      float64
			}{{10, 16, 0.8}, {10, 16, 0.95}, {10, 16, 0.99}, {50, 16, 0.9}, {10, 4, 0.8}, {100, 4, 0.95}, {10, 3, 0.9}, {100, 2, 0.9}} {
				var found, wanted, granules, exactGranules int
				for range queries {
					legs := one(f.leg(0, 1, draw(random, c.elements)))
					want, _ := f.search(legs, c.k, blockmax.Options{})
					exactGranules += f.meter.Granules
					got, report := f.search(legs, c.k, blockmax.Options{Recall: c.recall})
					if len(got) != len(want) || report.Exact && !slices.Equal(got, want) {
						t.Fatalf("got %v (%+v), want %v", got, report, want)
					}
					wanted, granules = wanted+len(want), granules+f.meter.Granules
					found += len(slices.DeleteFunc(got, func(h hit) bool { return !slices.Contains(want, h) }))
				}
				got := float64(found) / float64(wanted)
				t.Logf("%+v: recall %.3f from %d of %d granules", c, got, granules/queries, exactGranules/queries)
				// The rule is not asked unless weights have a tail, and there are granules enough to spare.
				tailed := name == "skewed" || name == "topics"
				if got < c.recall-0.01 || tailed && c.recall == 0.8 && exactGranules > 100*queries && granules >= exactGranules {
					t.Errorf("%+v: recall %.3f from %d granules, against %d for an exact search", c, got, granules, exactGranules)
				}
			}
		})
	}
}

// The one strong element has too few rows to fill the answer, so the weak ones must not stay left out.
func TestWeakElementsFillTheAnswer(t *testing.T) {
	random := seeded(21)
	f := newFixture(t, scaled(3000)).add(impact.ByID, false, func(doc int) impact.Vector {
		if doc < 7 {
			return impact.Vector{IDs: []uint32{uint32(1000 + doc)}, Weights: []float32{500}}
		}
		return weights(random, 100, 5)
	})
	v := weights(random, 100, 10)
	for id := range uint32(7) {
		v.IDs, v.Weights = append(v.IDs, 1000+id), append(v.Weights, 1)
	}
	legs := one(f.leg(0, 1, v))
	if got, _ := f.search(legs, 20, blockmax.Options{Recall: 0.9}); !slices.Equal(got, f.oracle(legs)[:20]) {
		t.Errorf("got %v, want %v", got, f.oracle(legs)[:20])
	}
}
