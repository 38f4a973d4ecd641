package route

import "math"

var sigmasOverride float32

func siftSigmas(recall float64) float32 {
	if sigmasOverride != 0 {
		return sigmasOverride
	}
	return float32(0.6 + 0.45*math.Log(1/(1-recall)))
}

func (t *traversal) firstGoal() float64 {
	if t.walking {
		return 2000
	}
	return 400
}

func (t *traversal) enough(goal float64) bool {
	if trace != nil {
		return trace(t)
	}
	if t.exact || t.cut == lowest {
		return false
	}
	var sum float64
	for _, c := range t.pool {
		if c.key >= t.cut {
			late := float64(c.found) / goal
			sum += late * late
		}
	}
	return sum/float64(t.depth) <= 1-t.query.Recall
}
