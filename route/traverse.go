package route

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/hnsw"
	"github.com/winnow/winnow/internal/keyed"
	"github.com/winnow/winnow/internal/rows"
)

// A walk that does as well as reading n rows of regions reads seedShare*n and expands walkRate*n nodes.
const seedShare, walkRate = 0.22, 0.007

// traversal is one best-first search of the parts that share a model. It goes in rounds on a
// clock that counts eligible rows' worth of effort, and after each asks whether that was enough.
type traversal struct {
	*Searcher
	model  *Model
	vector *dense.Query
	weight float64

	spare         []*lane
	lanes, routed []*lane
	// The pacing crowd is the one that walks, if any does; the others must read further.
	pacing, reading crowd
	frontier        frontier

	exact     bool
	fineFirst bool // the first stage reads four-bit codes, and is the only one
	walking   bool
	late      bool // some rows are priced before their filter is tested
	sparsely  bool // so few rows are eligible that whole branches may have none

	// clock is the effort that this round reaches, and found the logarithm of the time given to the rows that it finds.
	clock                    float64
	found                    uint16
	opened, expanded, fenced int
	filled                   int // granules of masks evaluated on demand
	queued                   int
	step                     int // the nodes that the walk last chose

	// cut is the key that a row must be able to reach to be worth pricing more closely.
	cut  float32
	best shortlist // the estimates that set the cut
	// The found times of the best rows, as many as evidence, decide when to stop. They are those on the
	// ladder, and if the collector may refuse rows, also those that it has taken.
	ladder, taken           ladder
	filing                  float32 // the key that a row must reach to go on the ladder
	evidence                int
	candidates              int // the eligible rows filed
	patience, leastPatience float64
	remote                  bool       // see proveRemote
	outdoneRows             int        // by a hit of their own group
	rehearsal               *rehearsal // set only in a calibration

	// Priced rows wait, then pass by a fine batch to the pool, and are scored in order.
	waiting, fine batch
	pool          []candidate
	order         []keyed.Entry

	mix

	picks, ids []uint32
	sums       []uint16
	masks      [64]uint64
	slot       [1]uint32
	ref        [1]rows.Ref
}

// run searches the parts that were written under m.
func (t *traversal) run(s *Searcher, m *Model) {
	t.Searcher, t.model, t.vector, t.weight = s, m, s.legs[0].under(m), s.legs[0].Weight
	t.exact = s.report.Exact
	t.fineFirst = t.exact || !m.space.Sifts()
	if t.exact {
		t.vector.ReadyBounds()
	} else {
		t.vector.ReadyEstimates(margins(s.report.Plan, s.query.Recall))
	}
	if t.hybrid() {
		t.unit = float32(s.bonusUnit(t.vector))
	}
	lanes := t.openLanes()
	if !s.query.Apart {
		t.search(lanes)
		return
	}
	for i := range lanes {
		t.search(lanes[i : i+1])
	}
}

// openLanes returns a lane for each part that may hold an eligible row, within the budget of parts.
func (t *traversal) openLanes() []*lane {
	n := 0
	open := func(part int, f *Field, e rows.Eligible) *lane {
		if n++; n > len(t.spare) {
			t.spare = append(t.spare, new(lane))
		}
		t.spare[n-1].reset(part, f, e)
		return t.spare[n-1]
	}
	joints := t.joints()
	for i := range joints {
		if f := joints[i].field; f.model == t.model {
			l := open(0, f, nil)
			l.joint, l.members = &joints[i], t.query.Eligible
		}
	}
	for part, f := range t.legs[0].Fields {
		e := t.query.Eligible[part]
		if f == nil || f.model != t.model || f.Len() == 0 || e != nil && e.AtMost() == 0 || joins(joints, part) {
			continue
		}
		if l := open(part, f, e); t.hybrid() {
			l.bounds = t.query.Sparse.Bounds(part, rows.Granules(t.query.Rows[part]))
		}
	}
	lanes := t.spare[:n]
	t.meter.Summaries += n
	if limit := t.query.MaxParts; limit > 0 && t.meter.Parts+n > limit {
		slices.SortStableFunc(lanes, func(a, b *lane) int { return cmp.Compare(t.promise(b), t.promise(a)) })
		t.overBudget, lanes = true, lanes[:max(limit-t.meter.Parts, 0)]
	}
	return lanes
}

// promise rolls a part's region counts up into one figure: its rows, weighted by how near their branches are.
func (t *traversal) promise(l *lane) (sum float64) {
	if l.field.loose() {
		return 0
	}
	const sharpness = 30 // per unit of key; branches differ by tenths
	best := slices.Max(t.vector.AnchorKeys)
	for b, key := range t.vector.AnchorKeys {
		count := l.field.starts[t.model.firsts[b+1]] - l.field.starts[t.model.firsts[b]]
		sum += float64(count) * math.Exp(sharpness*float64(key-best))
	}
	return sum
}

func (t *traversal) search(lanes []*lane) {
	if len(lanes) == 0 || t.meter.Spent() {
		return
	}
	t.start(lanes)
	// Loose and stray parts, and all parts when there is nothing to gain by routing, are read whole.
	// Their rows come in no useful order, so those seen say nothing of the dense keys to come.
	for _, l := range lanes {
		if !l.routed {
			t.gather(l, 0, uint32(l.field.Len()), -lowest)
		}
	}
	if len(t.routed) > 0 {
		for goal := t.firstGoal(); t.round(goal) && !t.enough(); {
			t.reconsiderReading()
			goal = t.nextGoal()
		}
		if t.hybrid() && !t.meter.Cut {
			t.sweep()
		}
	}
	t.price()
	if t.settle(); t.rehearsal == nil {
		t.offerPool()
	}
	t.finish()
}

func (t *traversal) start(lanes []*lane) {
	t.lanes, t.routed = lanes, t.routed[:0]
	for i, l := range lanes {
		l.place = uint32(i)
		whole := l.field.loose() || l.field.stray() || t.report.Plan == Enumerate || t.report.Plan == Scan
		if l.routed = !whole; l.routed {
			t.routed = append(t.routed, l)
		}
	}
	t.clock, t.found, t.opened, t.expanded, t.fenced, t.filled, t.queued = 0, 0, 0, 0, 0, 0, 0
	t.pool, t.cut, t.filing = t.pool[:0], lowest, lowest
	t.best.reset(max(t.top.K(), minDepth))
	t.evidence = evidenceFor(t.best.size)
	if t.exact && !t.query.Apart {
		t.cut = t.thresholdKey()
	}
	t.resetMix(t.best.size)
	t.waiting.reset()
	t.ladder.reset()
	t.taken.reset()
	t.step, t.outdoneRows, t.candidates, t.remote = 0, 0, 0, false
	t.judgeDensity()
	if len(t.routed) > 0 {
		t.startFrontier()
		t.reconsiderPlan()
	}
	t.chooseWalkers()
	if !t.exact && t.rehearsal == nil && len(t.routed) > 0 {
		t.choosePatience()
	}
}

func (t *traversal) chooseWalkers() {
	plan, forced := t.report.Plan, t.query.Plan != ""
	t.pacing, t.reading = crowd{lanes: t.pacing.lanes[:0]}, crowd{lanes: t.reading.lanes[:0]}
	walks := (plan == Graph || plan == RegionGraph || plan == Postfilter)
	for _, l := range t.lanes {
		l.late = l.joint != nil || plan == Postfilter && forced
	}
	for _, l := range t.routed {
		if worth := t.worthWalking(l.field) || forced && l.field.graph.Exists(); !walks || !worth {
			t.reading.lanes = append(t.reading.lanes, l)
			continue
		}
		t.pacing.lanes = append(t.pacing.lanes, l)
		if l.startWalk(plan == RegionGraph); plan == Postfilter {
			l.late = true
		} else if l.eligible != nil {
			l.walk.Eligible = l
		}
	}
	t.walking, t.late = len(t.pacing.lanes) > 0, t.report.Eligible < t.rows || !t.report.Counted
	t.late = t.late && slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.late })
	if !t.walking {
		t.pacing, t.reading = t.reading, t.pacing
	}
	// Lanes with a small share of the rows hold as small a share of the misses, and can stop sooner.
	t.reading.lead = max(math.Sqrt(math.Sqrt(t.reading.share(&t.pacing)))/seedShare, 1)
}

// share is the part of the clock that the pacing crowd spends reading regions.
func (t *traversal) share() float64 {
	if t.walking {
		return seedShare
	}
	return 1
}

// round works until the clock reaches goal, and reports whether anything is left to do.
func (t *traversal) round(goal float64) bool {
	before := t.clock
	t.reach(before, goal)
	if t.walking = t.walking && !t.barren(); t.walking && before > 0 {
		t.chooseNodes(goal)
	}
	more := true
	for more && float64(t.pacing.eligible) < goal*t.share() && !t.meter.Cut {
		if more = t.advance(&t.pacing); t.pacing.next%32 == 0 {
			t.reconsiderFilter()
			t.meter.Spent()
		}
	}
	if !t.walking { // regions come whole, so the round may have overshot
		t.reach(before, float64(t.pacing.eligible))
	}
	behind := func() bool { return !more || float64(t.reading.next) < t.reading.lead*float64(t.pacing.next) }
	for left := len(t.reading.lanes) > 0; left && behind() && !t.meter.Cut; {
		left = t.advance(&t.reading)
	}
	if t.walking && more {
		if before == 0 { // a walk starts from the first regions' rows
			t.price()
			t.chooseNodes(goal)
		}
		t.walkUntil(goal)
		// Regions and steps come whole. The clock counts the effort made, so that every round makes some.
		t.clock = max(goal, min(float64(t.pacing.eligible)/seedShare, float64(t.expanded)/walkRate))
	}
	t.price()
	return more && !t.meter.Spent()
}

// reach sets the clock for a round.
func (t *traversal) reach(from, to float64) {
	middle := math.Sqrt(from * to)
	if from == 0 {
		middle = firstFound * to
	}
	t.clock, t.found = to, tick(middle)
}

// finish counts what the lanes touched, and clears the marks that a walk left.
func (t *traversal) finish() {
	for _, l := range t.lanes {
		granules := l.granulesTouched()
		if l.walks {
			granules = l.endWalk()
		}
		if granules > 0 {
			if t.meter.Parts++; l.joint != nil {
				t.meter.Parts += len(l.joint.Parts) - 1
			}
			t.meter.Granules += granules
		}
		if l.walks {
			t.meter.Adjacency += l.walk.Reads
			t.meter.Bytes += int64(l.walk.Reads) * 4 * hnsw.Degree
		}
	}
}

func (t *traversal) release() {
	for _, l := range t.spare {
		l.field, l.eligible, l.masks, l.bounds, l.joint, l.members = nil, nil, nil, nil, nil, nil
	}
	t.model = nil
}
