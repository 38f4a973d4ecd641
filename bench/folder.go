package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/formats"
)

// The names that a folder's files go by. Any other NAME.base.csr is a sparse workload too.
const (
	denseName    = "dense"
	lexicalName  = "bm25"
	hybridName   = "hybrid"
	textName     = "text"
	filterPrefix = "filter-"

	denseBase    = "dense.base.fbin"
	sparseSuffix = ".base.csr"
	textBase     = "corpus.jsonl"
	settingsFile = "workload.json"
)

// The two sets of queries: knobs are set on Tune, and figures come from Report.
const (
	Tune   = "tune"
	Report = "report"
)

// settings is what a folder's formats cannot say.
type settings struct {
	Metric winnow.Metric `json:"metric"`
	// HybridWeight multiplies the bm25 leg of a hybrid query.
	HybridWeight float64 `json:"hybrid_weight"`
	// Recipe records how a generated folder was made.
	Recipe *Recipe `json:"recipe,omitempty"`
}

var defaultSettings = settings{Metric: winnow.Cosine, HybridWeight: 0.02}

// Folder is a set of workloads over the same rows. docs/benchmarks.md lists its files.
type Folder struct {
	Dir, Name string

	settings settings
	files    []string
	attrs    map[string][]int64
}

// OpenFolder finds the workloads in dir.
func OpenFolder(dir string) (*Folder, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir, Name: filepath.Base(absolute), settings: defaultSettings}
	for _, entry := range entries {
		f.files = append(f.files, entry.Name())
	}
	if len(f.Workloads()) == 0 {
		return nil, fmt.Errorf("%s holds no workload: it needs %s, NAME%s or %s", dir, denseBase, sparseSuffix, textBase)
	}
	if f.has(settingsFile) {
		err = ReadJSON(f.Path(settingsFile), &f.settings)
	}
	return f, err
}

// Path gives the path of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

func (f *Folder) has(name string) bool { return slices.Contains(f.files, name) }

// stems gives the files that end in suffix, without it.
func (f *Folder) stems(suffix string) (stems []string) {
	for _, name := range f.files {
		if stem, ok := strings.CutSuffix(name, suffix); ok {
			stems = append(stems, stem)
		}
	}
	return stems
}

// Workloads names the folder's workloads. Each set of filters gives two: filter-NAME with the
// dense queries, and bm25-filter-NAME.
func (f *Folder) Workloads() []string {
	names := f.stems(sparseSuffix)
	filters := slices.DeleteFunc(f.stems("."+Report+".txt"), func(stem string) bool { return !strings.HasPrefix(stem, filterPrefix) })
	lexical := slices.Contains(names, lexicalName)
	if f.has(textBase) {
		names = append(names, textName)
	}
	if f.has(denseBase) {
		if names = append(names, denseName); lexical {
			names = append(names, hybridName)
		}
		names = append(names, filters...)
	}
	for _, filter := range filters {
		if lexical {
			names = append(names, lexicalName+"-"+filter)
		}
	}
	return names
}

// Workload loads one split of a workload, with its answers if the folder has them.
func (f *Folder) Workload(ctx context.Context, name, split string) (*Workload, error) {
	corpus, stratum, filtered := strings.Cut(name, filterPrefix)
	corpus = cmp.Or(strings.TrimSuffix(corpus, "-"), denseName)
	files := f.inputs(corpus, split)
	if filtered {
		files.Filters = f.Path(filterPrefix + stratum + "." + split + ".txt")
	}
	queries, err := formats.ReadQueries(files)
	if err != nil {
		return nil, err
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("%s has no %s queries in %s", name, split, f.Dir)
	}
	w := &Workload{Name: name, Split: split}
	for _, query := range queries {
		made := Query{Filter: query.Filter}
		for field, vector := range query.Dense {
			made.Legs = append(made.Legs, Leg{Field: field, Weight: 1, Dense: vector})
		}
		for _, file := range files.Sparse {
			leg := Leg{Field: file.Name, Weight: 1, Sparse: query.Sparse[file.Name]}
			if corpus == hybridName {
				leg.Weight = f.settings.HybridWeight
			}
			made.Legs = append(made.Legs, leg)
		}
		if corpus == textName {
			made.Legs = append(made.Legs, Leg{Field: textName, Weight: 1, Text: cmp.Or(query.Text[textName], " ")})
		}
		w.Queries = append(w.Queries, made)
	}
	if w.Corpus, err = f.corpus(ctx, corpus); err != nil {
		return nil, err
	}
	return w, w.readAnswers(f.Path(name + "." + split + ".gt"))
}

// inputs names the files that hold a corpus's rows, or one split of its queries.
func (f *Folder) inputs(corpus, part string) (files formats.Files) {
	sparse := func(name string) []formats.File {
		return []formats.File{{Name: name, Path: f.Path(name + "." + part + ".csr")}}
	}
	dense := []formats.File{{Name: denseName, Path: f.Path(denseName + "." + part + ".fbin")}}
	switch {
	case corpus == textName && part == "base":
		files.Docs = f.Path(textBase)
	case corpus == textName:
		files.Docs = f.Path("queries." + part + ".jsonl")
	case corpus == denseName:
		files.Dense = dense
	case corpus == hybridName:
		files.Dense, files.Sparse = dense, sparse(lexicalName)
	default:
		files.Sparse = sparse(corpus)
	}
	return files
}

func (f *Folder) corpus(ctx context.Context, name string) (*Corpus, error) {
	files := f.inputs(name, "base")
	c := &Corpus{Folder: f.Name, Name: name, Metric: f.settings.Metric, Stamp: string(f.settings.Metric)}
	c.Each = func(ctx context.Context, yield func(int, winnow.Document) error) error {
		return readRows(ctx, files, yield)
	}
	if files.Docs != "" {
		c.Files = []string{files.Docs}
	}
	for _, file := range slices.Concat(files.Dense, files.Sparse) {
		c.Files = append(c.Files, file.Path)
	}
	reader, err := formats.Open(ctx, files)
	if err != nil {
		return nil, err
	}
	c.Rows = reader.Len()
	if err := reader.Close(); err != nil {
		return nil, err
	}
	if slices.Contains([]string{denseName, lexicalName, hybridName}, name) {
		if c.Attrs, err = f.attributes(ctx, c.Rows); err != nil {
			return nil, err
		}
		for _, attr := range f.stems(".npy") {
			c.Files = append(c.Files, f.Path(attr+".npy"))
		}
	}
	for _, path := range c.Files {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		c.Stamp += fmt.Sprintf(" %d@%d", info.Size(), info.ModTime().UnixNano())
	}
	return c, nil
}

// attributes reads each NAME.npy, once.
func (f *Folder) attributes(ctx context.Context, rows int) (map[string][]int64, error) {
	if f.attrs == nil {
		f.attrs = map[string][]int64{}
	}
	for _, name := range f.stems(".npy") {
		file, values := formats.File{Name: name, Path: f.Path(name + ".npy")}, f.attrs[name]
		if values == nil {
			err := readRows(ctx, formats.Files{Attrs: []formats.File{file}}, func(_ int, doc winnow.Document) error {
				value, ok := doc.Attrs[name].Any().(int64)
				if values = append(values, value); !ok {
					return fmt.Errorf("%s: a workload's attributes must be integers", file.Path)
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		if f.attrs[name] = values; len(values) != rows {
			return nil, fmt.Errorf("%s has %d rows, and the vectors have %d", file.Path, len(values), rows)
		}
	}
	return f.attrs, nil
}

func readRows(ctx context.Context, files formats.Files, yield func(int, winnow.Document) error) error {
	reader, err := formats.Open(ctx, files)
	if err != nil {
		return err
	}
	for row := 0; err == nil; row++ {
		var doc *winnow.Document
		if doc, err = reader.Next(); err == nil {
			err = yield(row, *doc)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, reader.Close())
}

func (w *Workload) readAnswers(path string) error {
	answers, err := formats.ReadAnswers(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if len(answers) != len(w.Queries) {
		return fmt.Errorf("%s has %d answers for %d queries", path, len(answers), len(w.Queries))
	}
	w.Answers = make([][]Hit, len(answers))
	for q, answer := range answers {
		if len(answer.Scores) != len(answer.IDs) {
			return fmt.Errorf("%s has no scores, so ties cannot be told", path)
		}
		for i, row := range answer.IDs {
			w.Answers[q] = append(w.Answers[q], Hit{int(row), float64(answer.Scores[i])})
		}
		w.Depth = max(w.Depth, len(answer.IDs))
	}
	return nil
}
