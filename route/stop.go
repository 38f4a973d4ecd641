package route

import "math"

// The stopping rule: a search ends when its clock reaches some multiple, its patience, of the
// typical time at which its best rows were found. An easy query finds them early and stops early.
// The patience that gives each recall is measured when the index is built: see calibrate.go.
// patience.go adapts it to a query.

const (
	// minDepth is the fewest rows that the cut keeps, so that a search for one hit has as much to go on as one for ten.
	minDepth = 10
	// minEvidence is the fewest best rows whose times are averaged. Fewer are a noisier sample,
	// which lengthens the slowest queries.
	minEvidence = 100
	// growth is what each round multiplies the clock by. Less stops nearer the mark, in more rounds.
	// A round of a walk expands at least leastStep nodes, so that their neighbours wait for memory together.
	// A hybrid round waits for memory more often, and so is longer.
	growth, leastStep, hybridGrowth = 1.35, 4, 1.5
	// The first round's clock, in regions' worth of rows.
	firstRead, firstHybrid, firstWalk = 2, 12, 12
	// firstFound is the share of the first round at which its rows count as found. It is late, so
	// that a search does not stop on one round, which cannot show whether finds are slowing.
	firstFound = 0.6
	// Whatever its patience, a search goes on while its last round found more of its best rows than
	// lateFinds times the misses allowed, or leastLateFinds, with lateNoise to spare. A walk is allowed twice that,
	// but never so many that its first round could be its last.
	lateFinds, leastLateFinds, lateNoise, mostLateFinds = 3, 0.08, 0.03, 0.9
)

// firstGoal is the clock after the first round: a region or two, and one step of a walk, with rows enough for the
// evidence. A walk gets half of those from its step.
func (t *traversal) firstGoal() (goal float64) {
	least := float64(t.evidence) / t.share()
	switch {
	case t.hybrid() && !t.walking:
		return max(firstHybrid*t.model.regionRows(), least)
	case !t.walking:
		return max(firstRead*t.model.regionRows(), least)
	}
	// Each graph starts as it did when it was calibrated, whatever share of each region its part holds.
	var cover float64
	for _, l := range t.pacing.lanes {
		goal += l.field.cover * max(firstWalk*l.field.presence()/float64(t.model.Regions()), least/2)
		cover += l.field.cover
	}
	return goal / min(cover, 1)
}

// nextGoal is the clock after the next round.
func (t *traversal) nextGoal() float64 {
	switch {
	case t.walking:
		return max(t.clock*growth, t.clock+leastStep/walkRate)
	case t.hybrid():
		return t.clock * hybridGrowth
	}
	return t.clock * growth
}

// evidenceFor is how many best rows a search to this depth watches. It grows smoothly, so that
// curves can be interpolated, and is at least twice the depth.
func evidenceFor(depth int) int {
	if depth == minDepth {
		return minEvidence
	}
	return max(int(minEvidence*math.Cbrt(float64(depth)/minDepth)), 2*depth)
}

// enough reports whether the search may stop after this round.
func (t *traversal) enough() bool {
	switch {
	case t.rehearsal != nil:
		return t.rehearsal.note(t)
	case t.exact:
		return false
	}
	return t.content() && (!t.proveRemote() || t.content())
}

// content reports whether the search has outlasted its patience, and its finds have slowed.
func (t *traversal) content() bool {
	patience, late := t.patienceNow(), max(lateFinds*(1-t.query.Recall), leastLateFinds)+lateNoise
	if t.walking {
		late = min(2*late, mostLateFinds)
	}
	return !t.short() && t.clock >= max(patience*t.typicalFound(), t.owed()) && t.lateShare() <= late
}

// lateShare is the share of the best rows that the last round found.
func (t *traversal) lateShare() float64 {
	if t.top.Plain() {
		return t.ladder.shareSince(t.evidence, t.found)
	}
	return t.taken.shareSince(t.best.size, t.found)
}

// typicalFound is the geometric mean of the times at which the best rows were found. If the collector
// may refuse rows, its hits may lie deeper than those, and then their own times count.
func (t *traversal) typicalFound() float64 {
	typical := max(t.ladder.typical(t.evidence), firstFound*t.firstGoal())
	if !t.top.Plain() {
		typical = max(typical, t.taken.typical(t.best.size))
	}
	return typical
}

// weariness divides a calibrated patience in a very long search, whose last rounds cost the most for
// what they find. It keeps the slowest queries of a large table within about five times the usual.
func weariness(clock float64) float64 {
	const longSearch = 50_000 // on the clock: about a fifth of a millisecond
	return math.Sqrt(math.Sqrt(1 + clock/longSearch))
}

// noteTaken records that a collector which may refuse rows has taken one of this key.
func (t *traversal) noteTaken(key float32) {
	d, keys, first := &t.taken, []float32{key}, []uint32{0}
	if d.perKey == 0 {
		d.start(keys, 1)
	}
	d.add(keys, first, first, label{time: t.found, counts: true})
	d.refit(t.best.size)
}

// short reports whether too few rows have been found to set a cut.
func (t *traversal) short() bool {
	return t.cut == lowest && (!t.trusting() || t.candidates < t.best.size)
}
