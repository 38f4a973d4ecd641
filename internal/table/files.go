package table

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/partfile"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/vfs"
)

const (
	partSuffix  = ".part"
	modelSuffix = ".model"
	jointSuffix = ".joint"
	spillSuffix = ".spill"
	// fileDigits pads file numbers, so that names sort by age and are unlike a user's own files.
	fileDigits = 10
)

func (t *Table) newName(suffix string) string {
	return fmt.Sprintf("%0*d%s", fileDigits, t.nextFile.Add(1)-1, suffix)
}

// fileNumber undoes newName.
func fileNumber(name string) (number uint64, ours bool) {
	suffix := path.Ext(name)
	digits := strings.TrimSuffix(name, suffix)
	number, err := strconv.ParseUint(digits, 10, 63)
	return number, err == nil && len(digits) >= fileDigits &&
		slices.Contains([]string{partSuffix, modelSuffix, jointSuffix, spillSuffix}, suffix)
}

// sweep removes the files that an interrupted write left behind. No write may be under way.
func (t *Table) sweep(s *Snapshot) error {
	names, err := t.dir.List()
	for _, name := range names {
		number, ours := fileNumber(name)
		if ours {
			t.nextFile.Store(max(t.nextFile.Load(), number+1))
		}
		if name == manifest.NextName || ours && !slices.ContainsFunc(s.files, func(f *file) bool { return f.entry.Name == name }) {
			t.janitor.discard(name)
		}
	}
	t.janitor.tidy()
	return err
}

// file is a mapped part, model or joint, which lives as long as a snapshot, batch or merge holds it.
type file struct {
	*partfile.File
	entry manifest.File
	table *Table
	refs  atomic.Int32
	// unlisted is set while the manifest does not name the file, which then goes with its last holder.
	unlisted atomic.Bool
	// needs is the files that this one points into, and so holds.
	needs []*file
}

// openFile returns the file with one reference.
func (t *Table) openFile(entry manifest.File) (*file, error) {
	access := vfs.Whole
	if t.config.OnDemand {
		access = vfs.Scattered
	}
	opened, err := partfile.Open(t.dir, entry.Name, access)
	if err != nil {
		return nil, err
	}
	if opened.Sum != entry.Sum {
		_ = opened.Close() // the damage matters more
		return nil, fmt.Errorf("%s: %w", opened.Path, section.Damaged("it is not the file that the manifest names"))
	}
	f := &file{File: opened, entry: entry, table: t}
	f.refs.Store(1)
	return f, nil
}

// writeFile writes a new file with fill, and opens it.
func (t *Table) writeFile(suffix string, fill func(w *partfile.Writer) error) (*file, error) {
	name := t.newName(suffix)
	w := partfile.Create(t.dir, name)
	defer w.Abort()
	if err := fill(w); err != nil {
		return nil, err
	}
	sum, err := w.Close()
	if err != nil {
		return nil, err
	}
	f, err := t.openFile(manifest.File{Name: name, Sum: sum})
	if err != nil {
		t.janitor.discard(name)
		return nil, err
	}
	f.unlisted.Store(true)
	f.Trust()
	if !t.config.OnDemand {
		f.Populate(0, len(f.Bytes()))
	}
	t.Counters.BytesWritten.Add(int64(len(f.Bytes())))
	if t.config.Lock {
		if err := f.lock(); err != nil {
			f.release()
			return nil, err
		}
	}
	return f, nil
}

func (f *file) lock() error {
	if err := f.Lock(); err != nil {
		return fmt.Errorf("locking %s in memory: %w", f.Path, err)
	}
	return nil
}

func (f *file) hold() *file {
	f.refs.Add(1)
	return f
}

func (f *file) release() {
	if f.refs.Add(-1) == 0 {
		for _, needed := range f.needs {
			needed.release()
		}
		f.table.janitor.bury(f)
	}
}

// janitor unmaps and removes files, which can take too long for the search that last let go of them.
type janitor struct {
	table *Table
	wake  chan struct{}
	// doubtful is set while the manifest on disk may be one whose commit failed. Nothing is
	// removed then, since that manifest's files must stay whole.
	doubtful atomic.Bool

	working sync.Mutex // held through tidy
	mu      sync.Mutex // guards the rest
	dead    []*file
	garbage []string
	stopped bool
}

func (j *janitor) init(t *Table) { j.table, j.wake = t, make(chan struct{}, 1) }

func (j *janitor) run() {
	for {
		select {
		case <-j.table.closing.Done():
			return
		case <-j.wake:
			j.tidy()
		}
	}
}

func (j *janitor) bury(f *file) {
	j.mu.Lock()
	j.dead = append(j.dead, f)
	stopped := j.stopped
	j.mu.Unlock()
	if stopped {
		j.tidy()
	}
	poke(j.wake)
}

func (j *janitor) discard(name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.garbage = append(j.garbage, name)
	poke(j.wake)
}

// stop gives up the directory. Files are from then on unmapped by whoever last holds them.
func (j *janitor) stop() {
	j.tidy()
	j.mu.Lock()
	j.stopped = true
	j.mu.Unlock()
	j.tidy()
}

func (j *janitor) tidy() {
	j.working.Lock()
	defer j.working.Unlock()
	j.mu.Lock()
	dead, garbage, stopped := j.dead, j.garbage, j.stopped
	j.dead, j.garbage = nil, nil
	j.mu.Unlock()
	for _, f := range dead {
		if err := f.Close(); err != nil {
			j.table.config.Logger.Error("winnow: unmapping failed", "file", f.Path, "error", err)
		}
		if f.unlisted.Load() {
			garbage = append(garbage, f.entry.Name)
		}
	}
	if !stopped && !j.doubtful.Load() {
		garbage = slices.DeleteFunc(garbage, func(name string) bool {
			err := j.table.dir.Remove(name)
			return err == nil || errors.Is(err, fs.ErrNotExist)
		})
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.garbage = append(j.garbage, garbage...)
}
