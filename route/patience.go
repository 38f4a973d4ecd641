package route

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

// A calibration gives the patience for queries like its probes, with no filter. These adapt it to others.
const (
	// Calibration may find that little patience is needed, but only for queries like its own. At a
	// steady rate of finds the clock is e times their typical time, so patience has a floor that passes e
	// as the recall rises: leastPatience up to 0.8, then floorSlope more for each e-fold fewer misses.
	leastPatience, floorSlope, mostFloor = 1.8, 0.85, 3.8
	// filteredPatience is the floor when rows are being turned away: just over e, since no probe met such a case.
	filteredPatience = 2.8
	// thinPatience raises the floor where rows are so few that they come a branch at a time, in a rougher order.
	thinPatience = 1.5
	// A hybrid search needs from faintShare of the calibrated patience down to strongShare, as its sweep
	// finds more of the late hits. It is halfway at a lift of halfLift standard deviations of a region's keys.
	faintShare, strongShare, halfLift = 0.9, 0.5, 3
	// If it walks it needs hybridWalk times a dense walk's, since edges follow one leg alone.
	hybridWalk = 1.35
	// If not, it needs at least hybridPatience of the uncalibrated one: sparse bounds may order regions far worse than centres do.
	// Each doubling of the parts in a region adds partPatience of that, as a granule then spans more regions.
	hybridPatience, partPatience = 0.35, 0.2
	// Graphs are calibrated one by one, and no edge joins two. A walk of several needs splitPatience
	// more, times the chance that two neighbours lie in different ones.
	splitPatience = 0.3
	// outsidePatience is the extra for a query far from all the rows, where regions differ even less than for a stranger.
	outsidePatience = 1.3
	// A search aims at these shares of the misses that it is allowed. Its margins lose a few more,
	// and real queries differ from the probes, more so for regions than for walks.
	readAim, walkAim = 0.78, 0.83
	// From safeRecall up, falling short is worse, and the aim is lower by safeAim.
	safeRecall, safeAim = 0.95, 0.8
	// It is lower again by loneAim for one hit, which may lie apart from the next few, with no edge from them.
	loneAim = 0.65
	// The patience that a reading needs grows as the eligible rows in a region to densityPower, within these limits.
	densityPower, leastDensity, mostDensity = 0.12, 0.6, 1.6
	// Regions are a hollow if a filter or deletes leave them shunnedShare of the usual share of their rows,
	// or if they hold emptiedShare of the usual rows, as once deletes have been merged away.
	shunnedShare, shunnedPatience, emptiedShare, emptiedPatience = 0.6, 1.65, 0.35, 0.85
	// A search reads at least owedShare as many rows as its filter has taken from the regions that it passed.
	owedShare = 0.17
	// Hits are remote because of the filter if at least leastShunned ineligible rows beat them all.
	leastShunned = 3
)

// closeness measures the query against the tree, and says which measure a filter has left usable.
func (t *traversal) closeness() (near closeness, by int) {
	const regions = 2 // the one-bit key of a single one is too noisy
	near[toBranch] = t.vector.Closeness(t.vector.AnchorKeys[kernels.ArgMax(t.vector.AnchorKeys)])
	for rank := range regions {
		s, ok := t.spanAt(rank)
		if !ok || s.whole || t.hybrid() {
			return near, toBranch
		}
		near[toRegions] += t.vector.Closeness(s.key) / regions
	}
	return near, toRegions
}

func (t *traversal) hitCloseness() float32 {
	return t.vector.Closeness(t.ladder.level(minDepth))
}

// proveRemote raises the patience if the hits found are remote, and reports whether it did. That
// happens when a filter removes a query's own small cluster, such as the other chunks of its document.
func (t *traversal) proveRemote() bool {
	c := &t.model.reading
	if t.walking {
		c = t.pacing.lanes[0].field.walking
	}
	if t.remote || !t.late || !t.top.Plain() || !c.remote(t.hitCloseness()) || t.ladder.leadingBridges() < leastShunned {
		return false
	}
	t.remote = true
	t.choosePatience()
	return true
}

// choosePatience sets the patience for the query's recall and the lanes' pace.
func (t *traversal) choosePatience() {
	near, by := t.closeness()
	strangeness := func(c *calibration) float64 {
		if t.remote {
			return 1
		}
		return c.strangeness(near, by)
	}
	calibrated := func(c *calibration, aim float64) float64 {
		return c.patience(t.hits(), t.misses(aim), strangeness(c))
	}
	if t.patience = 0; len(t.reading.lanes) > 0 || !t.walking {
		t.patience = t.readingPatience(strangeness(&t.model.reading))
	}
	t.leastPatience = t.floor()
	if t.hybrid() && !t.walking {
		var layers float64
		for _, l := range t.routed {
			layers += l.field.cover
		}
		looseness := 1 + partPatience*math.Log2(max(layers, 1))
		t.leastPatience = max(t.leastPatience, looseness*hybridPatience*calibrated(&uncalibrated, readAim))
	}
	if t.walking {
		var mean, overlap float64
		size := t.pacing.size()
		for _, l := range t.pacing.lanes {
			share := float64(l.field.Slots) / size
			mean, overlap = mean+share*calibrated(l.field.walking, walkAim), overlap+share*min(share/l.field.cover, 1)
		}
		// Parts that are only read count by their share of the rows.
		t.patience += (mean*(1+splitPatience*(1-overlap)) - t.patience) * t.pacing.share(&t.reading)
	}
	if t.frontier.outside || t.remote {
		t.patience, t.leastPatience = t.patience*outsidePatience, t.leastPatience*outsidePatience
	}
}

// floor is the least patience, whatever the calibration found.
func (t *traversal) floor() float64 {
	r := &t.report
	least := min(leastPatience+floorSlope*math.Log(max(0.2/(1-t.query.Recall), 1)), mostFloor)
	if r.Eligible < t.rows || !r.Counted || !t.top.Plain() {
		least = max(least, filteredPatience)
	}
	if t.sparsely && r.Eligible < thinRows*t.model.Regions()*3/2 {
		least *= thinPatience
	}
	return least
}

// hits is the k whose curves serve. A probe's very best rows are found sooner than its next few, but
// a question's may not be, so a safe search does not count on that.
func (t *traversal) hits() int {
	if t.query.Recall >= safeRecall {
		return t.best.size
	}
	return t.top.K()
}

// misses is the share of its hits that a search with the given aim lets go.
func (t *traversal) misses(aim float64) float64 {
	if t.query.Recall >= safeRecall {
		aim *= safeAim * min(loneAim+(1-loneAim)*float64(t.top.K()-1)/(minDepth-1), 1)
	}
	return aim * (1 - t.query.Recall)
}

// readingPatience scales the model's calibration from its sample to the table.
func (t *traversal) readingPatience(strangeness float64) float64 {
	c := &t.model.reading
	patience := c.patience(t.hits(), t.misses(readAim), strangeness)
	if c.Rows == 0 {
		return patience
	}
	return patience * densityFactor(float64(t.rows)/float64(c.Rows))
}

// patienceNow adjusts the patience for what the rounds so far have met.
func (t *traversal) patienceNow() float64 {
	t.leastPatience = max(t.leastPatience, t.hollowPatience())
	return max(t.patience*t.thinning()*t.sweptShare()/weariness(t.clock), t.leastPatience) * t.crowding()
}

// thinning is the share of its patience that a reading needs when a filter has thinned the regions evenly.
func (t *traversal) thinning() float64 {
	c := &t.pacing
	if t.walking || c.eligible >= c.rows || !c.scattered() {
		return 1
	}
	return densityFactor(float64(c.eligible) / float64(c.rows))
}

// sweptShare is the share of its patience that a hybrid search needs.
func (t *traversal) sweptShare() float64 {
	if !t.hybrid() {
		return 1
	}
	if t.walking {
		return hybridWalk
	}
	strength := t.strength() / halfLift
	return strongShare + (faintShare-strongShare)/(1+strength*strength)
}

func densityFactor(density float64) float64 {
	return min(max(math.Pow(density, densityPower), leastDensity), mostDensity)
}

// owed is the least clock of a search whose filter shuns the regions near the query. The few eligible rows
// there come ever more slowly, as if the search were nearly done, before it has reached the bulk of them.
func (t *traversal) owed() float64 {
	r := &t.report
	if !r.Counted || r.Eligible == t.rows {
		return 0
	}
	passed := float64(t.pacing.rows) + float64(t.frontier.skipped)*t.pacing.size()/float64(t.model.Regions())
	missing := passed*float64(r.Eligible)/float64(t.rows) - float64(t.pacing.eligible)
	return owedShare * missing
}

// crowding is the extra patience of a search that has lost rows to their own group's hit, or to a
// refusal: its last hit lies far deeper than the k-th row.
func (t *traversal) crowding() float64 {
	const power = 0.4
	if t.top.Plain() {
		return 1
	}
	lost := float64(t.outdoneRows + t.top.Refused())
	return math.Pow(1+lost/float64(t.best.size), power)
}

// hollowPatience is the least that a query needs if the regions taken so far held far less than their
// share of the eligible rows. The hits then lie thinly all round, like no probe's.
func (t *traversal) hollowPatience() float64 {
	c, r := &t.pacing, &t.report
	switch {
	case t.sparsely || !r.Counted:
		return 0
	case float64(c.eligible)*float64(t.rows) < shunnedShare*float64(c.rows)*float64(r.Eligible) && r.Eligible < t.rows:
		return shunnedPatience * t.readingPatience(0)
	case float64(c.rows)*float64(t.model.Regions()) < emptiedShare*c.size()*float64(c.next):
		return emptiedPatience * uncalibrated.patience(t.top.K(), 1-t.query.Recall, 0)
	}
	return 0
}
