package table

import (
	"context"
	"runtime/debug"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/internal/partfile"
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/work"
	"github.com/winnow/winnow/route"
)

const (
	// driftAge is the share of a field's vectors that must have been put since its model was trained
	// before drift counts. It stops retraining over and over on data that no model fits.
	driftAge = 0.2
	// shrinkLimit is how many times smaller than its trained size a field may get before its
	// regions are too many for its rows.
	shrinkLimit = 4
)

// train writes a model of a field's vectors in members and staged, and returns it with one reference.
func (t *Table) train(ctx context.Context, crew work.Crew, field string, spec dense.Spec, members []*member, staged []source) (*model, error) {
	var (
		sources []route.Source
		refs    []rows.Ref
	)
	for _, m := range members {
		vectors, err := m.openDense(ctx, field)
		if err != nil {
			return nil, err
		}
		if vectors != nil {
			refs, sources = m.appendRefs(refs, len(sources)), append(sources, vectors)
		}
	}
	for _, src := range staged {
		if vectors := src.dense[field]; vectors != nil {
			for row := range src.ids.Len() {
				refs = append(refs, rows.Ref{Part: uint32(len(sources)), Row: uint32(row)})
			}
			sources = append(sources, vectors)
		}
	}
	centres, err := route.Train(ctx, crew, spec, sources, refs)
	if err != nil {
		return nil, err
	}
	f, err := t.writeFile(modelSuffix, func(w *partfile.Writer) error {
		centres.Write(w)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &model{file: f, field: field}, nil
}

// misfit returns a dense field whose model no longer fits the table, if there is one.
func (s *Snapshot) misfit(ctx context.Context) (field string, err error) {
	defer s.Recover(debug.SetPanicOnFault(true), &err)
	for _, m := range s.models {
		if m != newest(s.models, m.field) {
			continue
		}
		if fits, err := s.fits(ctx, m); err != nil {
			return "", err
		} else if !fits {
			return m.field, nil
		}
	}
	return "", nil
}

func (s *Snapshot) fits(ctx context.Context, current *model) (bool, error) {
	centres, err := current.open(ctx)
	if err != nil {
		return false, err
	}
	vectors := 0
	var fitted []*route.Field
	for _, m := range s.members {
		n, err := m.liveVectors(ctx, current.field)
		if err != nil {
			return false, err
		}
		vectors += n
		// Only parts already in memory are asked about drift, so that this look reads nothing in.
		if held := m.dense[current.field]; held != nil && (held.opened.Load() != nil || m.Trusted()) {
			opened, err := m.openDense(ctx, current.field)
			if err != nil {
				return false, err
			}
			fitted = append(fitted, opened)
		}
	}
	shrunk := centres.Regions() > 1 && uint64(vectors)*shrinkLimit < centres.TrainedRows
	drifted := float64(s.puts-current.puts) >= driftAge*float64(vectors) && centres.Drifted(fitted)
	return vectors == 0 || !centres.Outgrown(vectors) && !shrunk && !drifted, nil
}

// liveVectors counts the live rows that have a vector.
func (m *member) liveVectors(ctx context.Context, field string) (int, error) {
	n := m.Dense[field].Vectors
	if n == m.Rows {
		return m.liveRows(), nil
	}
	if n == 0 || m.deleted == nil {
		return n, nil
	}
	vectors, err := m.openDense(ctx, field)
	if err != nil {
		return 0, err
	}
	m.deleted.Iterate(func(row uint32) bool {
		if vectors.Has(row) {
			n--
		}
		return true
	})
	return n, nil
}

// retrain gives a field a new model, which leaves its parts stale.
func (t *Table) retrain(ctx context.Context, crew work.Crew, s *Snapshot, field string) (err error) {
	defer s.Recover(debug.SetPanicOnFault(true), &err)
	m, err := t.train(ctx, crew, field, s.Schema.Fields[field].Spec, s.members, nil)
	if err != nil {
		return err
	}
	defer m.release()
	m.puts = s.puts
	t.config.Logger.Info("winnow: retrained", "field", field, "file", m.entry.Name)
	return t.publish(ctx, func(next *state) (bool, error) {
		overtaken := newest(next.models, field) != newest(s.models, field)
		next.models = append(next.models, m)
		return !overtaken, nil
	})
}

// refit retrains the fields that need it.
func (t *Table) refit(ctx context.Context, claim func() *Snapshot) error {
	for {
		s := claim()
		field, err := s.misfit(ctx)
		if field != "" {
			err = t.retrain(ctx, t.config.Crew, s, field)
		}
		if s.Release(); field == "" || err != nil {
			return err
		}
	}
}
