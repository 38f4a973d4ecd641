// Package study measures how the cost of a correct answer grows with the corpus.
//
// It runs four systems over workload folders of nested sizes, each cut into equal parts, and fits
// cost = a N^alpha. docs/study.md gives the method.
package study

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow/bench"
)

// The systems compared.
const (
	scan   = "scan"   // prunes nothing
	base   = "base"   // searches each part on its own, with no routing
	route  = "route"  // the engine as users run it
	oracle = "oracle" // opens only what holds the true answers
)

// parts is how many equal parts every corpus is cut into.
const parts = 8

// Options says what to study.
type Options struct {
	K int
	// Target is the recall at which costs are compared.
	Target float64
	// Workloads holds patterns that select workloads. Empty means all.
	Workloads []string
	// Redo holds patterns for FOLDER/WORKLOAD. The samples that an earlier run kept beside the
	// indexes are used for whatever does not match. Empty means that everything is measured.
	Redo []string
	// BuildOnly builds the indexes and measures nothing.
	BuildOnly bool
}

// Study is everything that the report is made from.
type Study struct {
	Machine string  `json:"machine"`
	K       int     `json:"k"`
	Target  float64 `json:"target"`
	Sizes   []Size  `json:"sizes"`
	// Fits are of the mean cost per correct answer, over all queries.
	Fits []Fit `json:"fits"`
	// OtherFits are of raw costs and of the 99th percentile.
	OtherFits []Fit     `json:"other_fits"`
	Strata    []Stratum `json:"strata"`
	Points    []Point   `json:"points"`
	// Curves sweep the recall asked for, at the largest size.
	Curves []Point `json:"curves"`
	// Dimensions and SmallParts are the sweeps of those two predicted failures.
	Dimensions []Point `json:"dimensions"`
	SmallParts []Point `json:"small_parts"`
}

// Size describes one folder.
type Size struct {
	Folder string `json:"folder"`
	Rows   int    `json:"rows"`
	// Digest is the SHA-256 of the files that hold the rows, in order of name.
	Digest string `json:"digest"`
	// AnswerSeconds is the time spent computing exact answers that the folder did not have.
	AnswerSeconds float64 `json:"answer_seconds"`
}

// session is one call of Run.
type session struct {
	Options
	runner *bench.Runner
}

// size is a folder and what was measured on it.
type size struct {
	Size
	folder *bench.Folder
	cells  []cell
}

// Run measures the folders, which must differ in size and share their queries.
func Run(ctx context.Context, runner *bench.Runner, folders []*bench.Folder, options Options) (*Study, error) {
	s := session{options, runner}
	sizes, err := order(ctx, folders)
	if err != nil {
		return nil, err
	}
	for i, size := range sizes {
		if err := s.measureSize(ctx, size, i == len(sizes)-1); err != nil {
			return nil, fmt.Errorf("%s: %w", size.folder.Dir, err)
		}
	}
	study := &Study{Machine: bench.Machine(), K: s.K, Target: s.Target, Fits: []Fit{}}
	if err := s.measureFailures(ctx, sizes, study); err != nil || s.BuildOnly {
		return nil, err
	}
	study.summarise(sizes)
	if len(study.Points)+len(study.Dimensions)+len(study.SmallParts) == 0 {
		return nil, fmt.Errorf("no workload matches %q", s.Workloads)
	}
	return study, nil
}

// studied names the folder's workloads that have exact answers and no stand-in among the others.
func studied(folder *bench.Folder) []string {
	return slices.DeleteFunc(folder.Workloads(), func(name string) bool { return name == "text" || strings.Contains(name, "-filter-") })
}

func order(ctx context.Context, folders []*bench.Folder) (sizes []*size, err error) {
	for _, folder := range folders {
		names := studied(folder)
		if len(names) == 0 {
			return nil, fmt.Errorf("%s has no dense or sparse workload", folder.Dir)
		}
		w, err := folder.Workload(ctx, names[0], bench.Report)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sizes, func(s *size) bool { return s.Rows == w.Corpus.Rows }) {
			return nil, fmt.Errorf("two folders have %d rows: each must be of another size", w.Corpus.Rows)
		}
		sizes = append(sizes, &size{Size: Size{Folder: folder.Name, Rows: w.Corpus.Rows}, folder: folder})
	}
	slices.SortFunc(sizes, func(a, b *size) int { return cmp.Compare(a.Rows, b.Rows) })
	return sizes, nil
}

func (s session) measureSize(ctx context.Context, size *size, largest bool) error {
	jobs, err := s.jobs(ctx, size.folder)
	if err != nil {
		return err
	}
	var files []string
	for _, job := range jobs {
		corpus := job.report.Corpus
		files = append(files, corpus.Files...)
		job.curves = largest && job.main
		cell, err := kept(s, size.Folder, job.report.Name, fmt.Sprint(corpus.Stamp, job.curves), func() (cell, error) { return s.measure(ctx, job) })
		if err != nil {
			return fmt.Errorf("%s: %w", job.report.Name, err)
		}
		size.cells, size.AnswerSeconds = append(size.cells, cell), size.AnswerSeconds+cell.AnswerSeconds
	}
	if !s.BuildOnly {
		size.Digest, err = digest(files)
	}
	return err
}

// kept returns what an earlier run measured if the options allow, and else measures and keeps it.
func kept[T any](s session, folder, name, stamp string, measure func() (T, error)) (T, error) {
	var saved struct {
		Stamp   string
		Samples T
	}
	stamp = fmt.Sprint(stamp, s.K, s.Target, bench.Machine())
	path := filepath.Join(s.runner.Indexes, folder+"-"+name+".study.json")
	if !bench.Matches(s.Redo, folder+"/"+name) && bench.ReadJSON(path, &saved) == nil && saved.Stamp == stamp {
		return saved.Samples, nil
	}
	samples, err := measure()
	if err != nil || s.BuildOnly {
		return samples, err
	}
	saved.Stamp, saved.Samples = stamp, samples
	return samples, bench.WriteJSON(path, saved)
}

func digest(paths []string) (string, error) {
	slices.Sort(paths)
	hash := sha256.New()
	for _, path := range slices.Compact(paths) {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(hash, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
