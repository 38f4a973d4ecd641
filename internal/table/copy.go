package table

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/winnow/winnow/internal/manifest"
	"github.com/winnow/winnow/internal/vfs"
)

const mebibyte = 1 << 20

// Verify checks every byte of the commit that is on disk, from fresh mappings, and opens every
// structure. It reports each damaged file.
func (t *Table) Verify(ctx context.Context) error {
	return t.do(ctx, func(ctx context.Context) error {
		return t.withManifest(func(data []byte) error {
			if err := t.verifyFiles(ctx, data); err != nil {
				return err
			}
			s, err := t.read(data, nil)
			if err != nil {
				return err
			}
			defer s.Release()
			for _, f := range s.files {
				f.Trust()
			}
			return s.warm(ctx, nil, everything)
		})
	})
}

func (t *Table) verifyFiles(ctx context.Context, data []byte) error {
	listed, err := manifest.Parse(t.dir.Path(manifest.Name), data)
	if err != nil {
		return err
	}
	var (
		files       []*file
		faults      []error
		done, total int64
	)
	defer func() { releaseAll(files) }()
	for _, entry := range listed.Files() {
		if f, err := t.openFile(entry); err != nil {
			faults = append(faults, err)
		} else {
			files, total = append(files, f), total+int64(len(f.Bytes()))
		}
	}
	report := func(bytes int) {
		done += int64(bytes)
		if progress := t.config.Crew.Progress; progress != nil {
			progress("verifying (MiB)", int((done+mebibyte-1)/mebibyte), int((total+mebibyte-1)/mebibyte))
		}
	}
	for _, f := range files {
		faults = append(faults, f.Verify(ctx, report))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return errors.Join(faults...)
}

// Backup copies the latest commit to an empty directory. The manifest goes last, so a backup
// that was interrupted is never taken for a whole one.
func (t *Table) Backup(ctx context.Context, to vfs.FS) error {
	return t.do(ctx, func(ctx context.Context) (err error) {
		if names, err := to.List(); err != nil {
			return err
		} else if len(names) > 0 {
			return Invalid("backup", "%s is not empty", to.Path("."))
		}
		s, err := t.Pin()
		if err != nil {
			return err
		}
		defer s.Release()
		var created []string
		defer func() {
			for _, name := range created {
				_ = to.Remove(name) // err already tells of the failure
			}
		}()
		for _, f := range s.files {
			if err := f.Verify(ctx, func(int) {}); err != nil {
				return err
			}
			out, err := to.Create(f.entry.Name)
			if err != nil {
				return err
			}
			created = append(created, f.entry.Name)
			if err := errors.Join(f.copyTo(ctx, out), out.Close()); err != nil {
				return fmt.Errorf("copying %s: %w", f.Path, err)
			}
		}
		created = append(created, manifest.NextName, manifest.Name)
		if err = s.manifest().Write(to); err == nil {
			created = nil
		}
		return err
	})
}

func (f *file) copyTo(ctx context.Context, out vfs.File) (err error) {
	defer f.Recover(debug.SetPanicOnFault(true), &err)
	for piece := range slices.Chunk(f.Bytes(), vfs.HugePage) {
		if _, err := out.Write(piece); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return out.Sync()
}
