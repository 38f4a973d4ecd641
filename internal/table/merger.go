package table

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/winnow/winnow/internal/mergeplan"
	"github.com/winnow/winnow/internal/work"
)

const (
	// idleAfter is the pause in commits after which the idle policy takes over.
	idleAfter = time.Second
	// retryAfter is the pause after a merge has failed, as on a full disk.
	retryAfter = 5 * time.Second
	// stallParts is how many mergeable parts make commits wait. More lets a burst of writes run
	// further ahead, at the cost of the searches meanwhile.
	stallParts = 40
	// nesting is how many times smaller a merge must be to interrupt another.
	nesting = 4
)

// merger runs background merges. They form a stack: a long merge must not let small parts pile
// up, so a much smaller one may start, and the long one pauses meanwhile. One merge thus runs at
// a time, and the memory of all is within a third more than that of the largest.
type merger struct {
	table *Table
	wake  chan struct{}
	// compacting lets one Compact run at a time.
	compacting gate

	mu   sync.Mutex // guards the rest
	jobs []*job
	// changed is closed and replaced whenever a job ends.
	changed    chan struct{}
	lastCommit time.Time
	// settling counts the callers of Settle; suspended is set while Compact clears the stack.
	settling  int
	suspended bool
	// joined is the last commit whose joints were seen to. Groups too small for one stay wanted.
	joined   uint64
	failure  error
	failedAt time.Time
}

type job struct {
	members []*member
	rows    int
	cancel  context.CancelFunc
}

func (m *merger) init(t *Table) {
	m.table, m.wake, m.compacting = t, make(chan struct{}, 1), newGate()
	m.changed, m.lastCommit = make(chan struct{}), time.Now()
}

func (m *merger) run() {
	timer := time.NewTimer(idleAfter)
	defer timer.Stop()
	for {
		select {
		case <-m.table.closing.Done():
			return
		case <-m.wake:
			timer.Reset(idleAfter)
		case <-timer.C:
		}
		m.mu.Lock()
		m.schedule()
		if m.failure != nil {
			timer.Reset(idleAfter)
		}
		m.mu.Unlock()
	}
}

func (m *merger) committed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastCommit = time.Now()
	poke(m.wake)
}

// schedule starts the next job, if one is due. The caller holds mu, and is one of table.active.
func (m *merger) schedule() {
	t := m.table
	if m.suspended || t.config.NoMerges || t.closing.Err() != nil || m.failure != nil && time.Since(m.failedAt) < retryAfter {
		return
	}
	m.failure = nil
	s, err := t.Pin()
	if err != nil {
		return
	}
	policy, maxRows := mergeplan.Busy, math.MaxInt
	if len(m.jobs) > 0 {
		maxRows = m.jobs[len(m.jobs)-1].rows / nesting
	} else if field, err := s.misfit(t.closing); field != "" {
		m.start(s, &job{rows: s.Rows}, func(ctx context.Context, crew work.Crew) error { return t.retrain(ctx, crew, s, field) })
		return
	} else if err != nil {
		m.failed(err)
	} else if m.settling > 0 || time.Since(m.lastCommit) >= idleAfter {
		policy = mergeplan.Idle
	}
	free := slices.DeleteFunc(s.describe(), func(p mergeplan.Part) bool {
		held := s.members[p.Index]
		return held.damaged.Load() || slices.ContainsFunc(m.jobs, func(j *job) bool { return indexOfPart(j.members, held.part) >= 0 })
	})
	group := policy.Next(free, maxRows)
	if group == nil && policy == mergeplan.Idle && m.joined != s.Commit {
		if groups := t.wantedJoints(&s.state); groups != nil {
			m.joined = s.Commit
			j := &job{rows: s.Rows}
			for _, group := range groups {
				j.members = append(j.members, group.members...)
			}
			m.start(s, j, func(ctx context.Context, crew work.Crew) error { return t.rejoin(ctx, crew, s, groups) })
			return
		}
	}
	if group == nil {
		s.Release()
		return
	}
	j := &job{members: s.pick(group)}
	for _, p := range group {
		j.rows += p.Live
	}
	m.start(s, j, func(ctx context.Context, crew work.Crew) error {
		return t.merge(ctx, crew, s, j.members, group[0].Pinned)
	})
}

// start runs a job, and then releases s. The caller holds mu.
func (m *merger) start(s *Snapshot, j *job, run func(context.Context, work.Crew) error) {
	t := m.table
	ctx, cancel := context.WithCancel(t.closing)
	j.cancel = cancel
	m.jobs = append(m.jobs, j)
	crew := work.Crew{Workers: t.config.MergeWorkers, Progress: func(stage string, done, total int) {
		if awaited := m.giveWay(ctx, j); awaited && t.config.Crew.Progress != nil {
			t.config.Crew.Progress(stage, done, total)
		}
	}}
	t.active.Go(func() {
		defer cancel()
		err := run(ctx, crew)
		s.Release()
		t.janitor.tidy()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.failed(err)
		m.end(j)
	})
}

func (m *merger) failed(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		m.failure, m.failedAt, m.joined = err, time.Now(), 0
		m.table.Counters.FailedMerges.Add(1)
		m.table.config.Logger.Error("winnow: merge failed", "error", err)
	}
}

func (m *merger) end(j *job) {
	m.jobs = slices.DeleteFunc(m.jobs, func(other *job) bool { return other == j })
	close(m.changed)
	m.changed = make(chan struct{})
	poke(m.wake)
}

// await lets go of mu until a job ends.
func (m *merger) await(ctx context.Context) error {
	changed := m.changed
	m.mu.Unlock()
	defer m.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// giveWay is called between a job's steps. It lets the host's goroutines run, and waits while a
// smaller job does. It reports whether a caller of Settle is waiting.
func (m *merger) giveWay(ctx context.Context, j *job) (awaited bool) {
	runtime.Gosched()
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.jobs[len(m.jobs)-1] != j {
		if m.await(ctx) != nil {
			return false
		}
	}
	return m.settling > 0
}

// throttle makes a commit wait while it has outrun merges.
func (m *merger) throttle(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for stalled := false; ; stalled = true {
		s := m.table.current.Load()
		if len(s.members) < stallParts {
			return nil
		}
		mergeable := slices.DeleteFunc(s.describe(), func(p mergeplan.Part) bool { return p.Pinned || p.Full() })
		if m.schedule(); len(mergeable) < stallParts || len(m.jobs) == 0 || m.table.config.NoMerges {
			return nil
		}
		if !stalled {
			m.table.Counters.WriteStalls.Add(1)
		}
		if err := m.await(ctx); err != nil {
			return err
		}
	}
}

// Settle waits until no merge is due, and returns the error of one that failed.
func (t *Table) Settle(ctx context.Context) error {
	m := &t.merger
	return t.write(ctx, func(ctx context.Context) error {
		defer t.janitor.tidy()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.settling++
		defer func() { m.settling-- }()
		m.failure = nil
		for m.schedule(); len(m.jobs) > 0; m.schedule() {
			if err := m.await(ctx); err != nil {
				return err
			}
		}
		return errors.Join(m.failure, ctx.Err())
	})
}

// exclusive cancels background jobs and calls run, whose claim pins the latest snapshot and
// keeps background merges off its parts. Merges of newer parts go on beside it.
func (m *merger) exclusive(ctx context.Context, run func(claim func() *Snapshot) error) error {
	if err := m.compacting.enter(ctx); err != nil {
		return err
	}
	defer m.compacting.leave()
	j := &job{}
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.end(j)
	}()
	return run(func() *Snapshot {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.suspended = true
		if !slices.Contains(m.jobs, j) {
			m.jobs = slices.Insert(m.jobs, 0, j)
		}
		for _, other := range m.jobs[1:] {
			other.cancel()
		}
		for len(m.jobs) > 1 {
			_ = m.await(context.Background()) // cancelled jobs end soon
		}
		s, _ := m.table.Pin() // Close waits for Compact
		j.members, j.rows, m.suspended = s.members, s.Rows, false
		return s
	})
}
