package route

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each round's keys are drawn anew, as when a search moves to a better, tighter or stranger neighbourhood.
func TestLadderAgreesWithASort(t *testing.T) {
	const rounds, perRound, depth = 6, 150, 100
	r := rand.New(rand.NewPCG(2, 2))
	for name, draw := range map[string]func(round float64) float64{
		"steady":       func(float64) float64 { return r.NormFloat64() },
		"tiny":         func(float64) float64 { return 1e-12 * r.NormFloat64() },
		"climbing":     func(round float64) float64 { return 30*round + r.NormFloat64() },
		"closing in":   func(round float64) float64 { return -math.Pow(0.1, round) * r.Float64() },
		"with a giant": func(float64) float64 { return r.NormFloat64() + 1e9*math.Floor(1.004*r.Float64()) },
	} {
		var (
			d      ladder
			all    []entry
			places = appendRun(nil, 0, perRound)
		)
		d.reset()
		for round := range rounds {
			keys, time := make([]float32, perRound), tick(float64(int(100)<<round))
			for i := range keys {
				keys[i] = float32(draw(float64(round)))
			}
			if round == 0 {
				d.start(keys, depth)
			}
			d.add(keys, appendRun(nil, uint32(len(all)), perRound), places, label{time: time, counts: true, waits: true})
			for i, key := range keys {
				all = append(all, entry{key: key, slot: uint32(round*perRound + i), label: label{time: time}})
			}
			d.refit(depth)
		}
		slices.SortFunc(all, func(a, b entry) int { return int(math.Copysign(1, float64(b.key-a.key))) })
		var times float64
		for _, e := range all[:depth] {
			times += float64(e.time) / ticks / depth
		}
		if got := math.Log(d.typical(depth)); math.Abs(got-times) > 0.15 {
			t.Errorf("%s: the mean logarithm of the times is %.2f, want %.2f", name, got, times)
		}
		if level := d.level(depth); level > all[depth-1].key || level < all[depth*3/2].key {
			t.Errorf("%s: level %g, for a key of %g", name, level, all[depth-1].key)
		}
		var taken []uint32
		take := func(e *entry) { taken = append(taken, e.slot) }
		d.take(depth/2, take)
		if slices.ContainsFunc(all[depth*3/4:], func(e entry) bool { return slices.Contains(taken, e.slot) }) {
			t.Errorf("%s: a poor node was among the first %d", name, len(taken))
		}
		if d.take(len(all), take); !slices.Equal(slices.Sorted(slices.Values(taken)), appendRun(nil, 0, len(all))) {
			t.Errorf("%s: took %d nodes, and not each of %d once", name, len(taken), len(all))
		}
	}
}
