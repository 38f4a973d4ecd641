package route

import (
	"math"

	"github.com/winnow/winnow/kernels"
)

// The stopping rule: a search ends when its clock reaches some multiple, its patience, of the mean
// time at which its best rows were found. An easy query finds them early and stops early. The
// patience that gives each recall is measured when the index is built: see calibrate.go.

const (
	// minDepth is the fewest rows that the cut keeps, so that a search for one hit has as much to go on as one for ten.
	minDepth = 10
	// minEvidence is the fewest best rows whose times are averaged. Ten are too noisy a sample.
	minEvidence = 40
	// growth is what each round multiplies the clock by. Less stops nearer the mark, in more rounds.
	growth = 1.3
	// firstFound is the share of the first round at which its rows count as found. It is late, so
	// that a search does not stop on one round, which cannot show whether finds are slowing.
	firstFound = 0.7
	// baseSigmas is the margin, in standard deviations of a one-bit estimate, within which a row is refined.
	baseSigmas = 2.1
	// curvePoints patiences are measured, from 1 up, each curveStep times the last.
	curvePoints, curveStep = 48, 1.07
	// Calibration may find that little patience is needed, but only for queries like its own. At a
	// steady rate of finds the clock is twice their mean time, so patience has a floor that passes 2
	// as the recall rises: leastPatience up to 0.8, then floorSlope more for each e-fold fewer misses.
	leastPatience, floorSlope, mostFloor = 1.5, 1.2, 4
	// filteredPatience is the floor when rows are being turned away.
	filteredPatience = 2.3
	// hybridPatience is the share of the uncalibrated patience that a hybrid search needs at least:
	// sparse bounds may order regions far worse than centres do.
	// Each doubling of the parts adds partPatience of that, as a granule then spans more regions.
	hybridPatience, partPatience = 0.8, 0.25
	// screenedPatience makes up for the smaller evidence of a search whose collector may refuse rows.
	screenedPatience = 1.3
	// familiarSigmas is the affinity to its nearest branch above which a query is plainly no random direction.
	familiarSigmas = 7
	// trustedMiss is the least miss rate that the calibration sample can measure. Below it the
	// patience grows as the miss rate to the power -tailPower.
	trustedMiss, tailPower = 0.01, 0.7
)

const (
	// A search aims at this share of the misses that it is allowed, because calibration is a sample
	// and real queries differ from its probes, more so for regions than for walks. The margin is at
	// most maxMargin of recall.
	readCaution, walkCaution, maxMargin = 0.62, 0.7, 0.018
	// The first round's clock, in regions' worth of rows.
	firstRead, firstWalk = 2, 12
)

// calibratedKs are the numbers of hits for which misses are measured.
var calibratedKs = [...]int{2, 10, 100}

// calibration gives, for each of calibratedKs, the share of true hits missed at each patience.
type calibration [len(calibratedKs)][curvePoints]float32

// uncalibrated serves tables too small to measure. It is about the slowest decay seen on real data.
var uncalibrated = func() (c calibration) {
	for k := range c {
		for i := range c[k] {
			c[k][i] = float32(0.75 * math.Pow(curveStep, -1.4*float64(i)))
		}
	}
	return c
}()

// patience returns the multiple at which a search for k hits misses that share of them.
func (c *calibration) patience(k int, miss float64) float64 {
	class := 1
	if k > calibratedKs[1] {
		class = 2
	}
	lo, hi := float64(calibratedKs[class-1]), float64(calibratedKs[class])
	along := min(max(math.Log(float64(k)/lo)/math.Log(hi/lo), 0), 1)
	wanted := max(miss, trustedMiss)
	at, before := float64(curvePoints-1), 1.0
	for i := range curvePoints {
		measured := float64(c[class-1][i])*(1-along) + float64(c[class][i])*along
		if measured <= wanted {
			at = max(float64(i)-(wanted-measured)/(before-measured), 0)
			break
		}
		before = measured
	}
	return math.Exp(at*math.Log(curveStep) + tailPower*math.Log(wanted/miss))
}

// choosePatience sets the patience for the query's recall and the lanes' pace.
func (t *traversal) choosePatience() {
	allowed := 1 - t.query.Recall
	miss := func(caution float64) float64 { return allowed - min(allowed*(1-caution), maxMargin) }
	familiar := t.vector.Affinity(kernels.ArgMax(t.vector.AnchorKeys)) > familiarSigmas
	calibrated := func(c *calibration, caution float64) float64 {
		patience := c.patience(t.top.K(), miss(caution))
		if known := strangerMiss * 1.05; familiar && miss(caution) < known {
			// Below strangerMiss the curve may be the strangers', so go on from the blends' own.
			return min(patience, c.patience(t.top.K(), known)*math.Pow(known/miss(caution), tailPower))
		}
		return patience
	}
	if t.patience = 0; len(t.reading.lanes) > 0 || !t.walking {
		t.patience = calibrated(&t.model.reading, readCaution)
	}
	if t.hybrid() {
		looseness := 1 + partPatience*math.Log2(float64(max(len(t.routed), 1)))
		t.patience = max(t.patience, looseness*hybridPatience*uncalibrated.patience(t.top.K(), miss(readCaution)))
	}
	if t.walking {
		var sum, slots float64
		for _, l := range t.pacing.lanes {
			sum, slots = sum+float64(l.field.Slots)*calibrated(l.field.walking, walkCaution), slots+float64(l.field.Slots)
		}
		// Parts that are only read count by their share of the rows.
		t.patience += (sum/slots - t.patience) * t.pacing.share(&t.reading)
	}
	floor := leastPatience + floorSlope*math.Log(max(0.2/allowed, 1))
	if t.patience = max(t.patience, min(floor, mostFloor)); t.report.Eligible < t.rows || !t.report.Counted || !t.top.Plain() {
		t.patience = max(t.patience, filteredPatience)
	}
	if !t.top.Plain() {
		t.patience *= screenedPatience
	}
}

// siftSigmas is the one-bit margin. With no routing, the margin is the only thing that loses
// rows, and a row at the cut is kept with just the chance asked for. Otherwise it is the margin
// that calibration used, widened for a recall so high that the margin's own losses would count.
func siftSigmas(plan string, recall float64) float32 {
	if plan == Enumerate {
		return float32(math.Sqrt2 * math.Erfinv(2*max(recall, 0.5)-1))
	}
	return float32(max(baseSigmas, math.Sqrt(2*math.Log(max(0.6/(1-recall), 1)))))
}

// firstGoal is the clock after the first round: a region or two, and one step of a walk.
func (t *traversal) firstGoal() float64 {
	if t.walking {
		return firstWalk * t.model.regionRows()
	}
	return firstRead * t.model.regionRows()
}

// enough reports whether the search may stop after this round.
func (t *traversal) enough() bool {
	switch {
	case t.rehearsal != nil:
		return t.rehearsal.note(t)
	case t.exact || t.cut == lowest:
		return false
	}
	return t.clock >= t.patience*max(t.evidence.meanFound(), firstFound*t.firstGoal())
}
