package route

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

var lowest = float32(math.Inf(-1))

// tournament is a priority queue for keys that arrive in batches, few of which are ever taken.
// A batch costs one vector pass, where a heap would pay for every key.
type tournament struct {
	keys   []float32
	heats  []heat
	leader []float32 // each heat's best key
}

type heat struct{ lo, hi, best int32 }

// heatSize balances the pass over one heat against the pass over all the leaders.
const heatSize = 128

func (t *tournament) reset() { t.keys, t.heats, t.leader = t.keys[:0], t.heats[:0], t.leader[:0] }

// enter adds the keys that were appended since the last call.
func (t *tournament) enter() {
	lo := int32(0)
	if n := len(t.heats); n > 0 {
		lo = t.heats[n-1].hi
	}
	for end := int32(len(t.keys)); lo < end; lo += heatSize {
		t.heats, t.leader = append(t.heats, heat{lo: lo, hi: min(lo+heatSize, end)}), append(t.leader, 0)
		t.replay(len(t.heats) - 1)
	}
}

func (t *tournament) replay(i int) {
	h := &t.heats[i]
	h.best = h.lo + int32(kernels.ArgMax(t.keys[h.lo:h.hi]))
	t.leader[i] = t.keys[h.best]
}

// pop removes the greatest key, and returns it with its place in keys. The place is negative
// once nothing above negative infinity is left.
func (t *tournament) pop() (place int, key float32) {
	if len(t.heats) == 0 {
		return -1, lowest
	}
	i := kernels.ArgMax(t.leader)
	place, key = int(t.heats[i].best), t.leader[i]
	if key == lowest {
		return -1, lowest
	}
	t.keys[place] = lowest
	t.replay(i)
	return place, key
}
