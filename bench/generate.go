package bench

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/winnow/winnow"
)

// answerDepth is how many exact answers a generated folder keeps for each query.
const answerDepth = 100

// Write makes a workload folder in dir, which must be empty or absent. It streams the rows, so
// its memory does not grow with their number unless the recipe has attributes.
func (r Recipe) Write(ctx context.Context, dir string) error {
	if err := r.Check(); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // any other fault shows when writing
		return fmt.Errorf("%s is not empty", dir)
	}
	if err := WriteJSON(filepath.Join(dir, settingsFile), settings{r.Metric, defaultSettings.HybridWeight, &r}); err != nil {
		return err
	}
	files := &fileWriter{ctx: ctx, dir: dir}
	dense := r.corpus(denseName)
	files.fbin(denseBase, r.Rows, r.Dimension, dense.Each)
	if r.Terms > 0 {
		files.csr(lexicalName+sparseSuffix, r.Rows, r.Terms, r.corpus(lexicalName).Each)
	}
	for name, values := range dense.Attrs {
		files.npy(name+".npy", values)
	}
	for _, split := range []string{Tune, Report} {
		w := r.Workload(hybridName, split)
		queries := func(_ context.Context, yield func(int, winnow.Document) error) (err error) {
			for q, query := range w.Queries {
				err = errors.Join(err, yield(q, winnow.Document{
					Dense:  map[string][]float32{denseName: query.Legs[0].Dense},
					Sparse: map[string]winnow.Sparse{lexicalName: query.Legs[1].Sparse},
				}))
			}
			return err
		}
		files.fbin(denseName+"."+split+".fbin", len(w.Queries), r.Dimension, queries)
		if r.Terms > 0 {
			files.csr(lexicalName+"."+split+".csr", len(w.Queries), queryTerms, queries)
			files.lines(filterPrefix+"scattered100."+split+".txt", len(w.Queries), func(int) string { return "bucket < 100" })
			files.lines(filterPrefix+"topics."+split+".txt", len(w.Queries), func(q int) string {
				return fmt.Sprintf("topic IN (%d, %d) AND bucket >= 500", q%topics, (q+topics/2)%topics)
			})
		}
	}
	if files.err != nil {
		return files.err
	}
	return files.answers()
}

// fileWriter writes a folder's files, and does nothing more after its first error.
type fileWriter struct {
	ctx context.Context
	dir string
	err error
}

type rowSource = func(ctx context.Context, yield func(row int, doc winnow.Document) error) error

// create writes a file with fill, whose put appends fixed-size values in little-endian order.
func (f *fileWriter) create(name string, fill func(put func(values ...any) error) error) {
	if f.err != nil {
		return
	}
	file, err := os.Create(filepath.Join(f.dir, name))
	if f.err = err; err != nil {
		return
	}
	w, buf := bufio.NewWriterSize(file, 1<<20), []byte(nil)
	err = fill(func(values ...any) error {
		for _, value := range values {
			if f.err == nil {
				buf, f.err = binary.Append(buf[:0], binary.LittleEndian, value)
			}
			if f.err == nil {
				_, f.err = w.Write(buf)
			}
		}
		return f.err
	})
	if closing := errors.Join(w.Flush(), file.Close()); f.err == nil {
		f.err = errors.Join(err, closing)
	}
}

func (f *fileWriter) fbin(name string, rows, dimension int, each rowSource) {
	f.create(name, func(put func(...any) error) error {
		return errors.Join(put(uint32(rows), uint32(dimension)), each(f.ctx, func(_ int, doc winnow.Document) error { return put(doc.Dense[denseName]) }))
	})
}

// csr writes rows that all have the same number of elements.
func (f *fileWriter) csr(name string, rows, terms int, each rowSource) {
	starts := make([]int64, rows+1)
	for row := range starts {
		starts[row] = int64(row) * int64(terms)
	}
	f.create(name, func(put func(...any) error) error {
		return errors.Join(put(int64(rows), int64(vocabulary), starts[rows], starts),
			each(f.ctx, func(_ int, doc winnow.Document) error { return put(doc.Sparse[lexicalName].IDs) }),
			each(f.ctx, func(_ int, doc winnow.Document) error { return put(doc.Sparse[lexicalName].Weights) }))
	})
}

func (f *fileWriter) npy(name string, values []int64) {
	const headerBytes = 118 // pads the data's start to a multiple of 64
	header := fmt.Sprintf("%-*s\n", headerBytes-1, fmt.Sprintf("{'descr': '<i8', 'fortran_order': False, 'shape': (%d,), }", len(values)))
	f.create(name, func(put func(...any) error) error {
		return put([]byte("\x93NUMPY\x01\x00"), uint16(headerBytes), []byte(header), values)
	})
}

func (f *fileWriter) lines(name string, n int, line func(i int) string) {
	var text []byte
	for i := range n {
		text = fmt.Appendln(text, line(i))
	}
	f.create(name, func(put func(...any) error) error { return put(text) })
}

// answers solves every workload from the files as they were written.
func (f *fileWriter) answers() error {
	folder, err := OpenFolder(f.dir)
	if err != nil {
		return err
	}
	for _, split := range []string{Tune, Report} {
		err := Selection{Split: split, Ks: []int{answerDepth}}.each(f.ctx, folder, func(w *Workload) error {
			var rows []int32
			var scores []float32
			for _, answer := range w.Answers {
				for len(answer) < answerDepth {
					answer = append(answer, Hit{Row: -1, Score: math.Inf(-1)})
				}
				for _, hit := range answer {
					rows, scores = append(rows, int32(hit.Row)), append(scores, float32(hit.Score))
				}
			}
			f.create(w.Name+"."+split+".gt", func(put func(...any) error) error {
				return put(uint32(len(w.Answers)), uint32(answerDepth), rows, scores)
			})
			return f.err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
